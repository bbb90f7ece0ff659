package plan

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"keyward.dev/keyward/internal/app/plan/overlay"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
)

// This file tells what would become of values, from the ledgers before and after.

// ledgerChange has an empty ledger where there is none.
type ledgerChange struct {
	owner         kube.Ref
	before, after *ledger.Ledger
}

func isLedger(object *unstructured.Unstructured) bool {
	return object != nil && object.Object["type"] == string(kube.LedgerType)
}

func secretData(object *unstructured.Unstructured) sensitive.Data {
	data := sensitive.Data{}
	for key, text := range overlay.Data(object) {
		content, _ := base64.StdEncoding.DecodeString(text) // It has been encoded by an API server or by client-go.
		data[key] = sensitive.New(content)
	}
	return data
}

func decodeLedger(object *unstructured.Unstructured) (*ledger.Ledger, error) {
	if !isLedger(object) {
		return &ledger.Ledger{}, nil
	}
	return ledger.Decode(secretData(object))
}

func (c *comparison) describeValues(plan *Plan) {
	var all []ledgerChange
	for _, change := range c.net {
		if !isLedger(change.Before) && !isLedger(change.After) {
			continue
		}
		before, beforeErr := decodeLedger(change.Before)
		after, afterErr := decodeLedger(change.After)
		if cmp.Or(beforeErr, afterErr) != nil {
			plan.notSeen("the ledger %s would change and cannot be decoded, so any of its values may be lost", c.refOf(change).Path())
			continue
		}
		all = append(all, ledgerChange{cmp.Or(ownerOf(change.After), ownerOf(change.Before), c.refOf(change)), before, after})
	}
	for _, l := range all {
		plan.Changes = append(plan.Changes, retiredLogins(l)...)
		names := map[string]bool{}
		for _, entries := range []map[string]*ledger.Entry{l.before.Entries, l.after.Entries} {
			for name := range entries {
				names[name] = true
			}
		}
		for name := range names {
			if change := c.valueChange(l, name, all); change.Action != "" {
				change.Step, change.Object, change.Value = Values, l.owner, name
				plan.add(change)
			}
		}
	}
}

func isInUse(entry *ledger.Entry) bool { return entry != nil && entry.Retired.IsZero() }

// valueChange has no Action if the value stays as it is.
func (c *comparison) valueChange(l ledgerChange, name string, all []ledgerChange) Change {
	before, after := l.before.Entries[name], l.after.Entries[name]
	switch {
	case before == nil:
		return c.arrival(l, name, all)
	case !isInUse(after) && slices.ContainsFunc(all, func(other ledgerChange) bool { return carriesOn(other.after, before.Current) }):
		return Change{} // It goes on under another name, where it is described.
	case after == nil:
		return loss(l, name)
	case !ledger.IsSameValue(before.Current, after.Current):
		return c.rotation(l, name)
	case after.Current.Staging.Queued && !before.Current.Staging.Queued:
		return Change{Action: Rotate, Detail: "it begins once the staged rotation that is under way is done, and then changes the Secret and its certificates"}
	case isInUse(before) && !isInUse(after):
		return Change{Action: Retire, Destructive: true, Detail: "it leaves the Secret; the ledger keeps it, in case its name returns"}
	case !isInUse(before) && isInUse(after):
		return Change{Action: Keep, Detail: "it returns from the ledger, as it was"}
	}
	return Change{}
}

// carriesOn reports whether a value in use has this version, as its current one or as one that a rollback can bring back.
func carriesOn(l *ledger.Ledger, version ledger.Version) bool {
	for _, entry := range l.Entries {
		if isInUse(entry) && slices.ContainsFunc(entry.Versions(), func(other ledger.Version) bool { return ledger.IsSameValue(other, version) }) {
			return true
		}
	}
	return false
}

// nameOf returns the name of the value in use that has this version, or "".
func nameOf(l *ledger.Ledger, version ledger.Version) string {
	for name, entry := range l.Entries {
		if isInUse(entry) && ledger.IsSameValue(entry.Current, version) {
			return name
		}
	}
	return ""
}

func (c *comparison) arrival(l ledgerChange, name string, all []ledgerChange) Change {
	version := l.after.Entries[name].Current
	for _, other := range all {
		if former := nameOf(other.before, version); former != "" {
			return Change{Action: Keep, Detail: "it was " + former + " of " + other.owner.String()}
		}
	}
	for _, replaced := range l.after.Entries[name].History {
		for _, other := range all {
			if former := nameOf(other.before, replaced); former != "" {
				return Change{Action: Rotate, Detail: "it was " + former + " of " + other.owner.String() + ", and also gets a new version"}
			}
		}
	}
	if c.noticeOf(l.owner, name, "Generated", "Regenerated") == "" && c.wasInASecret(l.owner.Namespace, version) {
		return Change{Action: Keep, Detail: "it is taken from the Secret that exists"}
	}
	return Change{Action: Generate, Detail: strings.Join(accountDetail(l.after, name), "; ")}
}

func (c *comparison) wasInASecret(namespace string, version ledger.Version) bool {
	for _, change := range c.written {
		if change.Namespace != namespace || change.Resource != "secrets" {
			continue
		}
		for _, content := range secretData(change.Before) {
			for _, part := range version.Parts {
				if part.Len() > 0 && bytes.Contains(content.Reveal(), part.Reveal()) {
					return true
				}
			}
		}
	}
	return false
}

func loss(l ledgerChange, name string) Change {
	change := Change{Action: Lose, Destructive: true, Detail: "its ledger no longer has it"}
	if l.before.Accounts[name].Removal.Len() > 0 {
		change.Detail += ", and Keyward removes the account from its server, unless the namespace goes too"
	}
	return change
}

func (c *comparison) rotation(l ledgerChange, name string) Change {
	before, after := l.before.Entries[name], l.after.Entries[name]
	change := Change{Action: Rotate}
	var details []string
	if notice := c.noticeOf(l.owner, name); notice != "" {
		details = append(details, notice)
	}
	if !slices.ContainsFunc(after.History, func(former ledger.Version) bool { return ledger.IsSameValue(former, before.Current) }) {
		change.Destructive = true
		details = append(details, "the former value is not kept, so there is no rolling back")
	}
	switch {
	case after.Current.Staging.IsUnderWay():
		details = append(details, "this is the stage "+string(after.Current.Staging.Stage)+", and later stages change the Secret and its certificates again")
	case !after.Current.OverlapFrom.IsZero():
		details = append(details, "the former value stays valid until the overlap ends")
	}
	change.Detail = strings.Join(append(details, accountDetail(l.after, name)...), "; ")
	return change
}

func accountDetail(l *ledger.Ledger, name string) []string {
	if _, isAccount := l.Accounts[name]; isAccount {
		return []string{"this and what follows assume that its server accepts the new password"}
	}
	return nil
}

// noticeOf returns the engine's own words on a value, from the first Event that names it. With reasons, only those count.
func (c *comparison) noticeOf(owner kube.Ref, name string, reasons ...string) string {
	for _, event := range c.events {
		about := kube.Ref{Kind: kube.Kind(event.InvolvedObject.Kind), Namespace: event.InvolvedObject.Namespace, Name: event.InvolvedObject.Name}
		words := strings.FieldsFunc(event.Message, func(r rune) bool { return r == ' ' || r == ',' })
		if about == owner && slices.Contains(words, name) && (len(reasons) == 0 || slices.Contains(reasons, event.Reason)) {
			return event.Message
		}
	}
	return ""
}
