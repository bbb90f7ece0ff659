package inspect

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube/owned"
)

// addPrepared adds the remote secrets of a route whose dialect prepares them. Only the
// controller calls stores, so their state comes from the owner's status.
func (t *tracer) addPrepared(ctx context.Context, n *Node, route *deliver.Route) error {
	if route.Preparation == nil {
		return nil
	}
	objects, err := t.objects(ctx, []string{route.Namespace}, func(api owned.API) bool { return api == route.API })
	i := slices.IndexFunc(objects, func(o object) bool { return o.owner == route.Owner })
	if i < 0 {
		return err
	}
	entry := t.entryOf(ctx, objects[i])
	if len(route.Publications) == 0 {
		n.note("is the source of " + route.String() + ", which reports: " + entry.Message)
	}
	for _, publication := range route.Publications {
		if publication.Withdraw {
			continue
		}
		child := n.add(Copy, publication.Ref())
		child.By = &route.Owner
		child.State = string(deliver.CopyCurrent)
		if entry.State != Ready || publication.Prepared.IfAbsent {
			child.State = string(deliver.CopyUnknown)
			child.note(entry.Message)
		}
	}
	return nil
}
