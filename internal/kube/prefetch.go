package kube

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
)

// A process starts with no digest in its cache. This file reads many with a few lists, in place of a call for each.

// PrefetchDigests has Digest answer for refs without a call for each. Whatever it leaves
// out or cannot list, Digest still reads by itself and reports any failure for, so there is no error to return.
func (c *Cluster) PrefetchDigests(ctx context.Context, refs []Ref) {
	c.PrefetchEach(ctx, refs, func(Ref) {})
}

// PrefetchEach is PrefetchDigests. It calls done for each of refs as soon as a list has brought it, or none will.
func (c *Cluster) PrefetchEach(ctx context.Context, refs []Ref, done func(Ref)) {
	unread := map[*kindCache]sets.Set[*Meta]{}
	for _, ref := range refs {
		s, err := c.cacheOf(ref)
		if err != nil {
			done(ref)
			continue
		}
		switch cached := s.get(ref); {
		case cached.meta == nil, cached.digest != nil:
			done(ref)
		case unread[s] == nil:
			unread[s] = sets.New(cached.meta)
		default:
			unread[s].Insert(cached.meta)
		}
	}
	// What no list will bring is done with first, so that it waits for none.
	lists := map[*kindCache]chosenLists{}
	for s, metas := range unread {
		lists[s] = chooseLists(maps.Keys(metas), s.countByNamespace())
		for meta := range metas {
			if !lists[s].cover(meta.Ref) {
				metas.Delete(meta)
				done(meta.Ref)
			}
		}
	}
	p := &prefetch{cluster: c, done: done, allowance: firstAllowance}
	for within, s := range c.caches {
		p.list(ctx, within, lists[s], unread[s])
		for meta := range unread[s] {
			done(meta.Ref)
		}
	}
}

// Lists go through the objects of all tenants in one order, so one tenant's large objects would keep the others' waiting.
// They therefore end once they have brought too many bytes for the calls that they have saved.
const (
	firstAllowance     = 64 << 20
	allowancePerObject = 64 << 10
)

// prefetch is the lists of one call of PrefetchEach.
type prefetch struct {
	cluster *Cluster
	done    func(Ref)
	// allowance is how many more bytes they may bring.
	allowance int
}

// list makes the lists of one watch's scope, and takes what they bring out of unread.
func (p *prefetch) list(ctx context.Context, within scope, lists chosenLists, unread sets.Set[*Meta]) {
	isWorthwhile := func() bool { return len(unread) > 0 && p.allowance > 0 }
	if !isWorthwhile() {
		return
	}
	for namespace, selector := range lists.all(within.namespace) {
		for page, err := range p.cluster.pages(ctx, scope{within.kind, namespace}, selector) {
			if errors.Is(err, context.DeadlineExceeded) {
				// The lists of other scopes would probably hang too, each for as long.
				p.allowance = 0
			}
			if err != nil {
				// The other lists of this scope would probably fail too.
				return
			}
			p.take(page, p.cluster.caches[within], unread)
			if !isWorthwhile() {
				return
			}
		}
	}
}

// take keeps the digests of those objects of a page that are unread, and charges the page to the allowance.
func (p *prefetch) take(page page, cache *kindCache, unread sets.Set[*Meta]) {
	p.allowance -= page.size
	for _, object := range page.objects {
		// A page can be older than the cache. Only the very version that is wanted is taken from it.
		if meta := cache.get(object.Ref).meta; unread.Has(meta) && meta.Version == object.Version {
			p.cluster.remember(object)
			p.allowance += allowancePerObject
			unread.Delete(meta)
			p.done(meta.Ref)
		}
	}
}

const (
	// fewestListed is how many wanted objects make it worth while to list others along with them.
	fewestListed = 20
	// fewestOfOneName is the same for a list by name, which brings next to no others.
	fewestOfOneName = 3
)

// chosenLists says which lists to make, within the scope of one watch.
type chosenLists struct {
	everything        bool
	namespaces, names sets.Set[string]
}

// chooseLists weighs the calls that a list saves against its cost. A list of everything, or of a namespace, brings
// objects that nobody wants. A list by name has the API server go through all objects of the kind.
// sizes has the number of objects in each namespace, wanted or not.
func chooseLists(wanted iter.Seq[*Meta], sizes map[string]int) chosenLists {
	total, totalWanted, wantedIn := 0, 0, map[string]int{}
	for _, size := range sizes {
		total += size
	}
	for meta := range wanted {
		totalWanted++
		wantedIn[meta.Namespace]++
	}
	if totalWanted >= max(fewestListed, total/2) {
		return chosenLists{everything: true}
	}

	lists := chosenLists{namespaces: sets.New[string](), names: sets.New[string]()}
	for namespace, count := range wantedIn {
		if count >= max(fewestListed, sizes[namespace]/5) {
			lists.namespaces.Insert(namespace)
		}
	}
	called := map[string]int{}
	for meta := range wanted {
		if !lists.namespaces.Has(meta.Namespace) {
			called[meta.Name]++
		}
	}
	for name, count := range called {
		if count >= max(fewestOfOneName, total/200) {
			lists.names.Insert(name)
		}
	}
	return lists
}

func (l chosenLists) cover(ref Ref) bool {
	return l.everything || l.namespaces.Has(ref.Namespace) || l.names.Has(ref.Name)
}

// all yields the namespace and the selector of each list. watched is the namespace of the watch, if it has one.
func (l chosenLists) all(watched string) iter.Seq2[string, fields.Selector] {
	return func(yield func(string, fields.Selector) bool) {
		namespaces := sets.List(l.namespaces)
		if l.everything {
			namespaces = []string{watched}
		}
		for _, namespace := range namespaces {
			if !yield(namespace, fields.Everything()) {
				return
			}
		}
		for _, name := range slices.Sorted(maps.Keys(l.names)) {
			if !yield(watched, fields.OneTermEqualSelector("metadata.name", name)) {
				return
			}
		}
	}
}
