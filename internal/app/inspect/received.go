package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// ReceivedCopy is a copy whose owner is in another namespace or cluster.
type ReceivedCopy struct {
	kube.Ref
	Labels map[string]string `json:"-"`
	Source kube.Ref          `json:"source"`
	By     owned.Owner       `json:"by"`
	// Hub is set if the source and the owner are in that other cluster.
	Hub   string            `json:"hub,omitempty"`
	State deliver.CopyState `json:"state"`
	// Changed is when its content last changed, at the latest.
	Changed time.Time `json:"changed,omitzero"`
	Message string    `json:"message,omitempty"`
}

// Received returns the copies in a namespace whose owners Status does not show there. For the
// whole cluster, those are the copies from a hub and from namespaces that the caller cannot see.
// It needs no right outside the namespace, but without those it cannot compare a copy with its source.
func (v *Inventory) Received(ctx context.Context, namespace string) (copies []ReceivedCopy, err error) {
	marks := map[kube.Ref]*owned.Mark{}
	for meta := range v.Host.Cluster.InNamespace(namespace) {
		mark := cmp.Or(v.Host.Deliver.Lineage.Delivery(meta), owned.Sent.Read(meta))
		if mark == nil || len(mark.Sources) == 0 || mark.Hub == "" && v.showsOwner(namespace, mark.Owner) {
			continue
		}
		marks[meta.Ref] = mark
	}
	v.Host.Cluster.PrefetchDigests(ctx, slices.Collect(maps.Keys(marks)))
	for ref, mark := range marks {
		received := ReceivedCopy{Ref: ref, Source: mark.Sources[0], By: mark.Owner, Hub: mark.Hub}
		received.Labels = cmp.Or(v.Host.Cluster.Meta(ref), &kube.Meta{}).Labels
		var why string
		received.State, why, err = v.stateOfCopy(ctx, ref, mark)
		if err != nil {
			return nil, err
		}
		received.Message = problem.Printable(why)
		// Without the right to read it, the time stays unknown.
		if digest, _ := v.Host.Cluster.Digest(ctx, ref); digest != nil {
			received.Changed = lastChangeOf(digest)
		}
		copies = append(copies, received)
	}
	slices.SortFunc(copies, func(a, b ReceivedCopy) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), byName(a.Ref, b.Ref))
	})
	return copies, nil
}

// showsOwner reports whether Status looks where an owner is.
func (v *Inventory) showsOwner(namespace string, owner owned.Owner) bool {
	if namespace != "" {
		return owner.Namespace == namespace
	}
	return isAmong(v.Scope, owner.Namespace)
}

// stateOfCopy judges one marked copy of this cluster, and says why it is not current.
func (v *Inventory) stateOfCopy(ctx context.Context, ref kube.Ref, mark *owned.Mark) (state deliver.CopyState, why string, err error) {
	if mark.Hub != "" {
		return deliver.CopyUnknown, "its source is in the hub; ask there whether it is current", nil
	}
	if hidden := v.hiddenByRights(mark.Sources[0]); hidden != nil {
		return deliver.CopyUnknown, hidden.Message + " whether it is current", nil //nolint:nilerr // A missing right is an answer here, and no failure.
	}
	if !v.Host.Deliver.Serves(mark.Owner.API) {
		return deliver.CopyUnknown, "the dialect " + mark.Owner.Dialect + " is off, so Keyward does not keep it current", nil
	}
	if err := v.load(ctx, []owned.Owner{mark.Owner}); err != nil {
		return "", "", err
	}
	c := v.inspectCopy(ctx, ref, mark)
	if v.routes[mark.Owner] == nil && v.unreadable[mark.Owner] == nil {
		// Its owner has gone, and so there is only the source to compare it with.
		for _, compared := range v.Host.Deliver.Compare(ctx, mark.Sources[0], []kube.Ref{ref}) {
			c = compared
		}
	}
	switch {
	case v.unreadable[mark.Owner] != nil:
		why = problem.From(v.unreadable[mark.Owner]).Message
	case c.Cause != nil:
		why = c.Cause.Message
	case len(c.Keys) > 0:
		why = "differs in " + shortList(c.Keys)
	case c.State == deliver.CopyDetached:
		why = "no longer follows its source"
	}
	return cmp.Or(c.State, deliver.CopyUnknown), why, nil
}

func lastChangeOf(object *kube.Digest) (last time.Time) {
	changes := owned.ChangesOf(object)
	for key := range object.Data {
		if changed := changes.Of(key).Time; changed.After(last) {
			last = changed.UTC()
		}
	}
	return last
}
