package dialect

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube/owned"
)

// Engine is the methods by which the producing and the delivering engine are told of owners.
type Engine interface {
	Open(owned.API)
	Refresh(owned.Owner)
	RefreshStatus(owned.Owner)
	Gone(owner owned.Owner, keep bool)
}

// Serve returns the Starter for a kind whose objects are the owners of api.
// keeps, unless nil, says whether an object wants what it wrote to outlive it.
func Serve[T client.Object](h *Host, engine Engine, api owned.API, kind T, keeps func(T) bool) Starter {
	ownerOf := func(object T) owned.Owner { return api.Owner(object.GetNamespace(), object.GetName()) }
	return func(ctx context.Context) error {
		if err := h.Await(ctx, kind); err != nil {
			return err
		}
		engine.Open(api)
		return Watch(ctx, h, kind, Handlers[T]{
			Changed:        func(object T) { engine.Refresh(ownerOf(object)) },
			StatusChanged:  func(object T) { engine.RefreshStatus(ownerOf(object)) },
			CountsAsStatus: onlyNotesFirstPublication,
			Deleted:        func(object T) { engine.Gone(ownerOf(object), keeps != nil && keeps(object)) },
		})
	}
}

// ServeMembers returns the Starter for a kind whose objects register members as api.
// It calls changed after the fleet has heard of a change, unless only the status has changed.
func ServeMembers[T client.Object](h *Host, api owned.API, kind T, changed func(owned.Owner)) Starter {
	ownerOf := func(object T) owned.Owner { return api.Owner("", object.GetName()) }
	return func(ctx context.Context) error {
		notify := func(object T) {
			h.Members.Changed(ctx, ownerOf(object))
			changed(ownerOf(object))
		}
		refresh := func(object T) { h.Members.Refresh(ownerOf(object)) }
		return Watch(ctx, h, kind, Handlers[T]{Changed: notify, StatusChanged: refresh, Deleted: notify})
	}
}
