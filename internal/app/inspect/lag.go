package inspect

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// lag says that a copy is behind its source. Pods can then be up to date with the
// copy, and still lack the source's value. The zero value means that it is not behind.
type lag struct {
	// state is Behind or Unknown.
	state workload.State
	cause string
}

// lagOf returns the lag that one copy causes. differing is the keys that differ from the source,
// and read is the keys that the pods read. In both, an empty list stands for all keys.
func lagOf(ref kube.Ref, state deliver.CopyState, differing, read []string) lag {
	readsOnlyOthers := len(differing) > 0 && len(read) > 0 && !sets.New(differing...).HasAny(read...)
	switch {
	case readsOnlyOthers:
		return lag{}
	case state == deliver.CopyStale:
		return lag{workload.Behind, ref.String() + " is stale"}
	case state == deliver.CopyDetached && len(differing) > 0:
		return lag{workload.Behind, ref.String() + " no longer follows its source"}
	case state == deliver.CopyUnknown:
		return lag{workload.Unknown, "there is no telling whether " + ref.String() + " is current"}
	}
	return lag{}
}

func worse(a, b lag) lag {
	if a.state == workload.Behind || b.state == "" {
		return a
	}
	return b
}

// over combines the lag with own, which says whether the workload is up to date with the copy itself.
func (l lag) over(own workload.State) workload.State {
	switch {
	case own == workload.Current && l.state != "":
		return l.state
	case own == workload.Unknown && l.state == workload.Behind:
		return l.state
	}
	return own
}

// keysRead is empty if the pods read the whole object.
func keysRead(w *workload.Workload, object kube.Ref) (keys []string) {
	for use := range w.Uses() {
		if use.Object == object {
			keys = append(keys, use.Key)
		}
	}
	if slices.Contains(keys, "") {
		return nil
	}
	return keys
}

// lagsAbove returns, for each node, the worst lag of the copies that it is made from.
// Keys can be renamed on the way, so a difference in any key there counts.
func lagsAbove(root *Node) map[*Node]lag {
	above := map[*Node]lag{}
	root.Walk(func(n *Node) {
		inherited := worse(lagOf(n.Ref, deliver.CopyState(n.State), n.differing, nil), above[n])
		for _, child := range n.Children {
			above[child] = inherited
		}
	})
	return above
}

// stateWithCopies returns the state of a workload that has opted in, taking into account the copies that it reads.
func (v *Inventory) stateWithCopies(ctx context.Context, w *workload.Workload, own plan.Status) (workload.State, string, error) {
	objects := sets.New[kube.Ref]()
	for use := range w.Uses() {
		objects.Insert(use.Object)
	}
	var worst lag
	for _, object := range slices.SortedFunc(slices.Values(objects.UnsortedList()), byName) {
		chain, err := v.lagOfChain(ctx, object, keysRead(w, object))
		if err != nil {
			return own.State, own.Message, err
		}
		worst = worse(worst, chain)
	}
	if with := worst.over(own.State); with != own.State {
		return with, worst.cause, nil
	}
	return own.State, own.Message, nil
}

// isLocalCopy reports whether a mark, which may be nil, names exactly one source, on the hub.
func isLocalCopy(mark *owned.Mark) bool {
	return mark != nil && len(mark.Sources) == 1 && mark.Sources[0].Member == ""
}

func byName(a, b kube.Ref) int { return strings.Compare(a.String(), b.String()) }

// lagOfChain follows a copy up to its first source. It ends at a copy that nothing keeps
// current any more, since its user may have retained it on purpose.
func (v *Inventory) lagOfChain(ctx context.Context, ref kube.Ref, read []string) (worst lag, err error) {
	for seen := sets.New[kube.Ref](); !seen.Has(ref); {
		seen.Insert(ref)
		mark := v.Host.Deliver.Lineage.Delivery(v.Host.Cluster.Meta(ref))
		if !isLocalCopy(mark) || !v.Host.Deliver.Serves(mark.Owner.API) {
			break
		}
		if err := v.load(ctx, []owned.Owner{mark.Owner}); err != nil {
			return worst, err
		}
		c := v.inspectCopy(ctx, ref, mark)
		worst = worse(worst, lagOf(ref, c.State, c.Keys, read))
		if v.routes[mark.Owner] == nil {
			break
		}
		ref, read = mark.Sources[0], nil
	}
	return worst, nil
}

// inspectCopy returns the state of one marked copy. The mark's owner must have been loaded.
func (v *Inventory) inspectCopy(ctx context.Context, ref kube.Ref, mark *owned.Mark) deliver.Copy {
	route := v.routes[mark.Owner]
	switch {
	case v.unreadable[mark.Owner] != nil || v.hiddenByRights(mark.Sources[0]) != nil:
		return deliver.Copy{State: deliver.CopyUnknown}
	case route == nil:
		return deliver.Copy{}
	}
	if c, wanted := v.Host.Deliver.InspectCopy(ctx, route, ref); wanted {
		return c
	}
	// The route is invalid, or has let the copy go.
	for _, c := range v.Host.Deliver.Compare(ctx, mark.Sources[0], []kube.Ref{ref}) {
		return c
	}
	return deliver.Copy{}
}
