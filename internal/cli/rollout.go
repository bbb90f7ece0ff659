package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
)

// rollouts returns the status of the values that the request is for, and that have a rollout.
func (f *requestFlags) rollouts(object *generating) []v1alpha1.ValueStatus {
	managed, _ := object.managed()
	return slices.DeleteFunc(managed.Status.Values, func(v v1alpha1.ValueStatus) bool {
		return v.Rollout == nil || len(f.request.Values) > 0 && !slices.Contains(f.request.Values, v.Name)
	})
}

// awaitRollout shows the progress of a change that has been made, for the values whose keepPrevious waits for that.
func (f *requestFlags) awaitRollout(ctx context.Context, out io.Writer, c client.Client, object *generating, deadline <-chan time.Time) error {
	revision, shown := int64(0), ""
	for {
		values := slices.DeleteFunc(f.rollouts(object), func(v v1alpha1.ValueStatus) bool { return v.Revision <= f.before })
		if len(values) == 0 {
			return nil
		}
		latest := slices.MaxFunc(values, func(a, b v1alpha1.ValueStatus) int { return int(a.Revision - b.Revision) })
		switch rollout := latest.Rollout; {
		case revision != 0 && latest.Revision != revision:
			return fmt.Errorf("%s has changed again, to revision %d, before it had rolled out", object, latest.Revision)
		case rollout.State == v1alpha1.RolloutFinished:
			return printFinished(out, object, latest)
		case rollout.State == v1alpha1.RolloutTimedOut:
			return fmt.Errorf("%s reached its maximum, and dropped the former value; last behind: %s", object, shown)
		case rollout.Behind > 0 && stragglersOf(rollout) != shown:
			shown = stragglersOf(rollout)
			_, _ = fmt.Fprintf(out, "waiting for %d: %s\n", rollout.Behind, shown)
		}
		revision = latest.Revision

		select {
		case <-time.After(answerPoll):
		case <-deadline:
			if shown == "" {
				return fmt.Errorf("%s has not rolled out in %v%s", object, f.timeout, object.trouble())
			}
			return fmt.Errorf("%s has not rolled out in %v, and goes on waiting: %s", object, f.timeout, shown)
		case <-ctx.Done():
			return errors.New("stopped waiting; the rollout goes on")
		}
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object.Unstructured); err != nil {
			return fmt.Errorf("the rollout goes on, but cannot be read: %w", err)
		}
	}
}

func stragglersOf(rollout *v1alpha1.RolloutStatus) string {
	text := strings.Join(rollout.WaitingFor, "; ")
	if more := int(rollout.Behind) - len(rollout.WaitingFor); more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return oneLine(text)
}

func printFinished(out io.Writer, object *generating, value v1alpha1.ValueStatus) error {
	former := "the former value is gone"
	if !value.PreviousUntil.IsZero() {
		former = "the former value stays until " + value.PreviousUntil.UTC().Format(time.RFC3339)
	}
	_, err := fmt.Fprintf(out, "%s rolled out; %s\n", object, former)
	return err
}
