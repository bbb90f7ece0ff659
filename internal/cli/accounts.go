package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
)

// This file has what rotate and rollback do for values that are accounts.

func (f *objectRequest) concerns(name string) bool {
	return slices.Contains(f.values, name)
}

// accounts returns the status of the accounts that the request is for.
func (f *objectRequest) accounts(object *generating) []v1alpha1.ValueStatus {
	managed, _ := object.managed()
	return slices.DeleteFunc(managed.Status.Values, func(v v1alpha1.ValueStatus) bool { return v.Account == nil || !f.concerns(v.Name) })
}

// prepareForAccounts adds the options that only accounts have. A request for other values
// stays without them, so that the controller of an earlier release can read it.
func (f *objectRequest) prepareForAccounts(object *generating) error {
	managed, _ := object.managed()
	hasAccount := false
	for name, v := range managed.Spec.Values {
		hasAccount = hasAccount || v.Account != nil && f.concerns(name)
	}
	if f.request.EndSessions && !hasAccount {
		return fmt.Errorf("--end-sessions is for accounts, and this request names none of %s", object)
	}
	f.request.Force = f.force && hasAccount
	for _, v := range f.accounts(object) {
		if v.ChangePending {
			f.editedAccounts = append(f.editedAccounts, v.Name)
		}
	}
	if f.force || f.request.Purge || f.request.Rollback {
		return nil
	}
	for _, v := range f.accounts(object) {
		isUnused := v.Rollout != nil && v.Rollout.State == v1alpha1.RolloutFinished
		keepsFormer := v.Account.Phase == v1alpha1.AccountOverlap || v.Account.Phase == v1alpha1.AccountTimedOut
		if !keepsFormer || isUnused {
			continue
		}
		why := v.Account.Message
		if v.Rollout != nil && len(v.Rollout.WaitingFor) > 0 {
			why = waitingFor(v.Rollout)
		}
		if why == "" {
			why = "its overlap has not ended"
		}
		return fmt.Errorf("%s still keeps the former login of value %s, and another rotation would take that away; wait, or use --force. It is kept because: %s", object, v.Name, oneLine(why))
	}
	return nil
}

// awaitRetirement returns once no login whose overlap has ended may still work.
func (f *objectRequest) awaitRetirement(ctx context.Context, out io.Writer, c client.Client, object *generating, deadline <-chan time.Time) error {
	isRetiring := func(v v1alpha1.ValueStatus) bool {
		return v.Account.Phase == v1alpha1.AccountRetiring || v.Account.Phase == v1alpha1.AccountRepairing
	}
	for slices.ContainsFunc(f.accounts(object), isRetiring) {
		select {
		case <-time.After(answerPoll):
		case <-deadline:
			return fmt.Errorf("%s has not retired the former login in %v, which may still work%s", object, f.timeout, object.trouble())
		case <-ctx.Done():
			return errors.New("stopped waiting; the former login may still work")
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return fmt.Errorf("the former login is being retired, but that cannot be read: %w", err)
		}
	}
	for _, v := range f.accounts(object) {
		if v.Account.Phase == v1alpha1.AccountSettled && !slices.Contains(f.editedAccounts, v.Name) {
			_, _ = fmt.Fprintf(out, "%s: the former login of value %s is retired\n", object, v.Name)
		}
	}
	return nil
}

// accountMessage says what an account of the object waits for, if one does.
func (g *generating) accountMessage() string {
	managed, _ := g.managed()
	for _, v := range managed.Status.Values {
		if v.Account != nil && v.Account.Message != "" {
			return oneLine(fmt.Sprintf("value %s: %s", v.Name, v.Account.Message))
		}
	}
	return ""
}
