package inspect

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
	"keyward.dev/keyward/internal/store/pool"
)

// Holders is what may still have a Secret's former value, as far as the caller can see.
type Holders struct {
	// Copies is by location.
	Copies map[string]StaleCopy
	// Workloads has the reason for each, by its name.
	Workloads map[string]string
	// Stores has the remote secrets that it is published to, whose older versions cannot be seen.
	Stores []string
	Unseen []string
	// SecondHand says that some of this is only what the controller last reported.
	SecondHand bool
}

// StaleCopy says why a copy does not have the current value.
type StaleCopy struct {
	Why string
	// Stuck says that waiting will not help.
	Stuck bool
}

// Holders compares the content of the objects that the caller may read. For the rest it relies on what the controller reports.
func (v *Inventory) Holders(ctx context.Context, secret kube.Ref) Holders {
	search := &holderSearch{view: v, vacant: sets.New[string]()}
	search.Copies = map[string]StaleCopy{}
	search.Workloads = map[string]string{}
	current := []kube.Ref{secret}
	if root, err := v.Trace(ctx, secret); err == nil {
		search.Unseen = v.Unseen()
		current = search.addTree(ctx, root, nil, nil)
	} else {
		search.Unseen = []string{"the copies and workloads, as " + err.Error()}
	}
	search.SecondHand = search.SecondHand || len(search.Unseen) > 0
	for _, source := range current {
		search.addReported(ctx, source)
	}
	return search.Holders
}

// holderSearch collects the result of one call of Holders.
type holderSearch struct {
	Holders
	view *Inventory
	// vacant has the locations that are known to have no copy.
	vacant sets.Set[string]
}

// addTree adds n and what lies below it. staleAbove is the stale Secret that n comes
// from, if any. It returns the Secrets of this cluster that have the new value.
func (h *holderSearch) addTree(ctx context.Context, n, parent, staleAbove *Node) (current []kube.Ref) {
	switch state := deliver.CopyState(n.State); {
	case n.Relation == Input:
		return nil
	case n.Relation == User:
		h.addUser(n)
	case n.Kind == pool.Kind:
		h.SecondHand = true
		h.Stores = append(h.Stores, n.Title())
	case state == deliver.CopyMissing || state == deliver.CopySkipped:
		h.vacant.Insert(n.Location())
	case staleAbove != nil:
		h.Copies[n.Location()] = StaleCopy{"is made from " + staleAbove.Location(), h.Copies[staleAbove.Location()].Stuck}
	case state == deliver.CopyUnknown:
		h.Unseen = append(h.Unseen, "the content of "+n.Title())
	case n.Differs():
		h.Copies[n.Location()] = StaleCopy{fmt.Sprintf("is %s (%s)", state, n.Note), n.stuck}
		staleAbove = n
	case n.Relation == Derived && h.addDerived(ctx, n, parent):
		staleAbove = n
	case n.Member == "":
		current = append(current, n.Ref)
	}
	for _, child := range n.Children {
		current = append(current, h.addTree(ctx, child, n, staleAbove)...)
	}
	return current
}

// addDerived adds a Secret that has not been written since its input was, if its owner is failing or gone.
func (h *holderSearch) addDerived(ctx context.Context, n, input *Node) (added bool) {
	h.SecondHand = true
	traits := h.view.Traits.Of(n.By.Kind)
	if !traits.Renders || kube.Newer(h.view.Host.Cluster.Meta(n.Ref).GetVersion(), h.view.Host.Cluster.Meta(input.Ref).GetVersion()) {
		return false
	}
	owner := &unstructured.Unstructured{}
	owner.SetGroupVersionKind(traits.GroupVersionKind)
	err := h.view.Host.Views.Live.Get(ctx, client.ObjectKey{Namespace: n.By.Namespace, Name: n.By.Name}, owner)
	switch {
	case apierrors.IsNotFound(err):
		h.Copies[n.Location()] = StaleCopy{"was made from " + input.Location() + " by an object that is gone", true}
	case err != nil:
		h.Unseen = append(h.Unseen, fmt.Sprintf("whether %s has been made again, as %v", n.Title(), err))
	default:
		if entry := h.view.reportedEntry(object{Object: owner, owner: *n.By}); entry.State == NotReady {
			h.Copies[n.Location()] = StaleCopy{"cannot be made again (" + entry.Message + ")", true}
		}
	}
	_, added = h.Copies[n.Location()]
	return added
}

func (h *holderSearch) addUser(n *Node) {
	switch {
	case n.holding != "":
		h.Workloads[n.String()] = n.holding
	case n.notRestarted:
		h.Workloads[n.String()] = "is not restarted on a change; restart it"
	case n.State != "" && n.State != string(workload.Current):
		h.Workloads[n.String()] = "is " + n.State
	}
}

// addReported adds the copies that the deliveries of a Secret report as behind.
func (h *holderSearch) addReported(ctx context.Context, source kube.Ref) {
	var deliveries v1alpha1.SecretDeliveryList
	if err := h.view.Host.Views.Live.List(ctx, &deliveries, client.InNamespace(source.Namespace)); err != nil {
		h.Unseen = append(h.Unseen, fmt.Sprintf("what the deliveries of %s report, as %v", source, err))
		return
	}
	for _, delivery := range deliveries.Items {
		if string(delivery.Spec.Source.Name) != source.Name || delivery.Spec.Source.Kind == string(kube.ConfigMap) {
			continue
		}
		for _, p := range delivery.Status.Problems {
			if _, seen := h.Copies[p.Target]; !seen && !h.vacant.Has(p.Target) && leavesFormerValue(problem.Reason(p.Reason)) {
				h.Copies[p.Target] = StaleCopy{"is not current (" + p.Message + ")", p.Reason == string(problem.Suspended)}
			}
		}
	}
}

// leavesFormerValue is false for the problems of a target that has no copy.
func leavesFormerValue(reason problem.Reason) bool {
	return !slices.Contains([]problem.Reason{problem.NoConsent, problem.NamespaceMissing, problem.MemberMissing, problem.Conflict, problem.NotWatched}, reason)
}
