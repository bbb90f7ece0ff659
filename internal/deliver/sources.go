package deliver

import (
	"context"
	"sync"

	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// sourceCache holds the objects that routes copy, so that a change costs one read however
// many copies there are. An object is kept for as long as a route names it.
type sourceCache struct {
	cluster *kube.Cluster

	mu      sync.Mutex
	users   tracker.Tracker[owned.Owner, kube.Ref]
	entries map[kube.Ref]*cachedSource
}

type cachedSource struct {
	// mu is held during a read, so that the jobs of a fan-out wait for one and do not each make their own.
	mu     sync.Mutex
	object *kube.Object
}

func newSourceCache(cluster *kube.Cluster) *sourceCache {
	return &sourceCache{cluster: cluster, entries: map[kube.Ref]*cachedSource{}}
}

// setUsedBy replaces the sources that an owner's route names.
func (c *sourceCache) setUsedBy(owner owned.Owner, sources ...kube.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	former := c.users.Dependencies(owner)
	c.users.Set(owner, sources...)
	for _, ref := range sources {
		if c.entries[ref] == nil {
			c.entries[ref] = &cachedSource{}
		}
	}
	for _, ref := range former {
		if !c.users.IsDependedOn(ref) {
			delete(c.entries, ref)
		}
	}
}

// read returns a route's sources, none older than the cluster's cache. One that does not exist is nil.
func (c *sourceCache) read(ctx context.Context, route *Route) plan.Read[[]*kube.Object] {
	var objects []*kube.Object
	for _, ref := range route.Sources() {
		object, err := c.readOne(ctx, ref)
		if err != nil {
			return plan.Got[[]*kube.Object](nil, err)
		}
		objects = append(objects, object)
	}
	return plan.Got(objects, nil)
}

func (c *sourceCache) readOne(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	c.mu.Lock()
	entry := c.entries[ref]
	c.mu.Unlock()
	if entry == nil {
		// The route has been replaced while its job was running.
		entry = &cachedSource{}
	}

	entry.mu.Lock()
	defer entry.mu.Unlock()
	meta, err := c.cluster.Known(ref)
	switch {
	case meta == nil:
		entry.object = nil
	case entry.object == nil || entry.object.Version != meta.Version:
		entry.object, err = c.cluster.Read(ctx, ref)
	}
	return entry.object, err
}

// supplyOf returns what a route that has one source delivers, where no token is minted.
func (e *Engine) supplyOf(ctx context.Context, route *Route) plan.Supply {
	return e.rules().SupplyOf(route, e.sources.read(ctx, route), false)
}

// ownSupplyOf is the supply as far as the route's owner may be told of it. It is
// zero for a route whose source is someone else's, or that has no single source.
func (e *Engine) ownSupplyOf(ctx context.Context, route *Route) plan.Supply {
	if !route.OwnsSource() {
		return plan.Supply{}
	}
	return e.rules().SupplyOf(route, e.sources.read(ctx, route), route.OnlyMints())
}
