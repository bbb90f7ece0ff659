package deliver

import (
	"context"
	"fmt"
	"slices"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/owned"
)

// Refresh says that owner's route may have changed, or that owner has come or gone.
func (e *Engine) Refresh(owner owned.Owner) { e.translations.Add(queue.Prompt, owner) }

// RefreshFor is Refresh for a change that another tenant has made. The job counts towards that tenant's share.
func (e *Engine) RefreshFor(tenant string, owner owned.Owner) {
	e.translations.AddFor(tenant, queue.Bulk, owner)
}

// Gone says that owner has been deleted, and whether its last spec asked to keep
// the copies. Their marks may not have caught up with that.
func (e *Engine) Gone(owner owned.Owner, keep bool) {
	e.retention.NoteDeletion(owner, keep)
	e.index.NoteDeletion(owner, keep)
	e.Refresh(owner)
}

// translate is the job that brings one owner's route up to date.
func (e *Engine) translate(ctx context.Context, owner owned.Owner) error {
	route, err := e.routeOf(ctx, owner)
	if err != nil {
		return err
	}
	// A new policy is stored before status can say that its spec has been observed.
	e.retention.NoteRoute(ctx, owner, route)
	e.install(owner, route)
	if recorder, records := e.dialects[owner.API].Dialect.(RouteRecorder); records && route != nil {
		return recorder.RecordRoute(ctx, route)
	}
	return nil
}

// routeOf translates an owner from the caches. The route is nil if it asks for nothing, or is gone.
func (e *Engine) routeOf(ctx context.Context, owner owned.Owner) (*Route, error) {
	route, err := e.dialects[owner.API].Translate(ctx, e.Views.Cached, owner)
	if err != nil {
		return nil, fmt.Errorf("translating %s: %w", owner, err)
	}
	return route, nil
}

// install puts an owner's route in force, or removes it if route is nil.
func (e *Engine) install(owner owned.Owner, route *Route) {
	if route == nil {
		e.schedule(e.index.RemoveRoute(owner))
		e.sources.setUsedBy(owner)
		e.histories.delete(owner)
		return
	}
	if e.histories.get(owner) == nil {
		e.histories.set(owner, &history{})
	}
	e.sources.setUsedBy(owner, route.Sources()...)
	work := e.index.SetRoute(route)
	if route.Unobserved {
		e.noteChange(route)
	}
	if slices.ContainsFunc(route.Publications, func(p Publication) bool { return p.Withdraw }) {
		e.noteBehind(owner)
	}
	e.schedule(work)
}
