package dialect

import (
	"maps"
	"slices"
	"sync"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// RequestFunc reports whether an object asks something of a dialect. The summary must cover all that the
// object's route depends on, apart from its data, which the engine follows by itself. It must not block.
type RequestFunc func(*kube.Meta) (summary string, isOwner bool)

// AnnotatedOwners tracks the plain objects, such as Secrets, that are owners in one dialect
// because of their annotations or labels. It refreshes an owner's route when its request changes.
type AnnotatedOwners struct {
	host    *Host
	dialect string
	kinds   []kube.Kind
	request RequestFunc

	mu sync.Mutex
	// requests has the UID and the summary of each owner.
	requests    map[kube.Ref]string
	byNamespace index.Index[string, kube.Ref]
	byName      index.Index[kindAndName, kube.Ref]
	isOpen      bool
}

type kindAndName struct {
	kind kube.Kind
	name string
}

// NewAnnotatedOwners starts to track the objects of some kinds. It refreshes no route until Open.
func NewAnnotatedOwners(h *Host, dialect string, kinds []kube.Kind, request RequestFunc) *AnnotatedOwners {
	a := &AnnotatedOwners{
		host:        h,
		dialect:     dialect,
		kinds:       kinds,
		request:     request,
		requests:    map[kube.Ref]string{},
		byNamespace: index.Index[string, kube.Ref]{},
		byName:      index.Index[kindAndName, kube.Ref]{},
	}
	h.Cluster.Subscribe(a.evaluate)
	return a
}

// Open starts to serve the owners. All of them are known by now, so one's route may depend on the others.
func (a *AnnotatedOwners) Open() {
	for _, kind := range a.kinds {
		a.host.Deliver.Open(KindAPI(a.dialect, kind))
	}
	a.mu.Lock()
	a.isOpen = true
	a.mu.Unlock()
	a.RefreshAll()
}

// Reevaluate works out the request of each object in a namespace again, or in all if it is empty. It is for
// requests that depend on other objects. A namespace can be large, so call it from a job and not from an event handler.
func (a *AnnotatedOwners) Reevaluate(namespace string) {
	for meta := range a.host.Cluster.InNamespace(namespace) {
		a.evaluate(meta.Ref)
	}
}

// Named returns the owners of one kind and name, in any namespace.
func (a *AnnotatedOwners) Named(kind kube.Kind, name string) (metas []*kube.Meta) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ref := range a.byName[kindAndName{kind, name}] {
		if meta := a.host.Cluster.Meta(ref); meta != nil {
			metas = append(metas, meta)
		}
	}
	return metas
}

// RefreshAll refreshes every route, each in its own namespace's share of the workers.
// It is for a change that only an administrator can make.
func (a *AnnotatedOwners) RefreshAll() {
	for _, ref := range a.all() {
		a.host.Deliver.Refresh(a.ownerOf(ref))
	}
}

// RefreshAllFor refreshes every route after a change by one tenant. The jobs count
// towards that tenant's share, so that its edits cannot fill every other tenant's line.
func (a *AnnotatedOwners) RefreshAllFor(tenant string) {
	for _, ref := range a.all() {
		a.host.Deliver.RefreshFor(tenant, a.ownerOf(ref))
	}
}

// RefreshIn refreshes the routes of the owners in one namespace.
func (a *AnnotatedOwners) RefreshIn(namespace string) {
	for _, ref := range a.in(namespace) {
		a.host.Deliver.Refresh(a.ownerOf(ref))
	}
}

// RefreshInFor is RefreshAllFor for the owners in one namespace.
func (a *AnnotatedOwners) RefreshInFor(tenant, namespace string) {
	for _, ref := range a.in(namespace) {
		a.host.Deliver.RefreshFor(tenant, a.ownerOf(ref))
	}
}

// all returns a copy, so that the watch of all Secrets does not wait for the caller's loop. It is empty until Open.
func (a *AnnotatedOwners) all() []kube.Ref {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isOpen {
		return nil
	}
	return slices.Collect(maps.Keys(a.requests))
}

// in is all for one namespace.
func (a *AnnotatedOwners) in(namespace string) []kube.Ref {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isOpen {
		return nil
	}
	return a.byNamespace[namespace].UnsortedList()
}

// evaluate records an object's present request, and refreshes its route if that has changed.
// It reads the object under the lock, so that an older request cannot overwrite a newer one.
func (a *AnnotatedOwners) evaluate(ref kube.Ref) {
	if !slices.Contains(a.kinds, ref.Kind) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	request := a.requestOf(ref)
	switch request {
	case a.requests[ref]:
		return
	case "":
		delete(a.requests, ref)
		a.byNamespace.Remove(ref.Namespace, ref)
		a.byName.Remove(kindAndName{ref.Kind, ref.Name}, ref)
	default:
		a.requests[ref] = request
		a.byNamespace.Add(ref.Namespace, ref)
		a.byName.Add(kindAndName{ref.Kind, ref.Name}, ref)
	}
	if a.isOpen {
		a.host.Deliver.Refresh(a.ownerOf(ref))
	}
}

// requestOf is empty for an object that is gone, or is not an owner.
func (a *AnnotatedOwners) requestOf(ref kube.Ref) string {
	meta := a.host.Cluster.Meta(ref)
	if meta == nil {
		return ""
	}
	summary, isOwner := a.request(meta)
	if !isOwner {
		return ""
	}
	return string(meta.UID) + summary
}

func (a *AnnotatedOwners) ownerOf(ref kube.Ref) owned.Owner {
	return KindAPI(a.dialect, ref.Kind).Owner(ref.Namespace, ref.Name)
}
