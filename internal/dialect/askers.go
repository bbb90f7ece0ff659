package dialect

import (
	"slices"
	"sync"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/kube"
)

// Askers is the objects that ask something of one dialect by annotation.
type Askers struct {
	host    *Host
	dialect string
	kinds   []kube.Kind
	request func(*kube.Meta) (summary string, asks bool)

	mu       sync.Mutex
	requests map[kube.Ref]string
	in       index.Index[string, kube.Ref]
	// named is by kind and name alone.
	named index.Index[kube.Ref, kube.Ref]
	open  bool
}

// NewAskers follows a dialect's objects of some kinds. After Open, an object's
// route is refreshed when its request changes. request sums up all that the route
// depends on, so that a change of data alone, which the engine follows, costs nothing here.
func NewAskers(h *Host, dialect string, kinds []kube.Kind, request func(*kube.Meta) (summary string, asks bool)) *Askers {
	a := &Askers{
		host: h, dialect: dialect, kinds: kinds, request: request,
		requests: map[kube.Ref]string{}, in: index.Index[string, kube.Ref]{}, named: index.Index[kube.Ref, kube.Ref]{},
	}
	h.Cluster.Subscribe(a.consider)
	return a
}

func (a *Askers) consider(ref kube.Ref) {
	if !slices.Contains(a.kinds, ref.Kind) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	now := ""
	if meta := a.host.Cluster.Meta(ref); meta != nil {
		if summary, asks := a.request(meta); asks {
			now = string(meta.UID) + summary
		}
	}
	switch now {
	case a.requests[ref]:
		return
	case "":
		delete(a.requests, ref)
		a.in.Remove(ref.Namespace, ref)
		a.named.Remove(kube.Ref{Kind: ref.Kind, Name: ref.Name}, ref)
	default:
		a.requests[ref] = now
		a.in.Add(ref.Namespace, ref)
		a.named.Add(kube.Ref{Kind: ref.Kind, Name: ref.Name}, ref)
	}
	a.refresh(ref)
}

// Reconsider asks again of each object in a namespace, or in all if it is empty.
// It is for requests that depend on other objects.
func (a *Askers) Reconsider(namespace string) {
	for meta := range a.host.Cluster.All() {
		if namespace == "" || meta.Namespace == namespace {
			a.consider(meta.Ref)
		}
	}
}

// Open starts serving them. By now all that exist are known, so a route may depend on others.
func (a *Askers) Open() {
	for _, kind := range a.kinds {
		a.host.Deliver.Open(KindAPI(a.dialect, kind))
	}
	a.mu.Lock()
	a.open = true
	a.mu.Unlock()
	a.RefreshAll()
}

func (a *Askers) refresh(ref kube.Ref) {
	if a.open {
		a.host.Deliver.Refresh(KindAPI(a.dialect, ref.Kind).Owner(ref.Namespace, ref.Name))
	}
}

// Named returns the askers of one kind and name, in any namespace.
func (a *Askers) Named(kind kube.Kind, name string) (metas []*kube.Meta) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ref := range a.named[kube.Ref{Kind: kind, Name: name}] {
		if meta := a.host.Cluster.Meta(ref); meta != nil {
			metas = append(metas, meta)
		}
	}
	return metas
}

// RefreshAll refreshes every asker's route.
func (a *Askers) RefreshAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ref := range a.requests {
		a.refresh(ref)
	}
}

// RefreshIn refreshes the routes of those in one namespace.
func (a *Askers) RefreshIn(namespace string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for ref := range a.in[namespace] {
		a.refresh(ref)
	}
}
