package deliver

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// These expand routes into claims on targets, and keep the board's indexes. They need its lock.

// claimOn claims all of a route's targets on one site.
func (b *board) claimOn(p *progress, s *site) {
	route, names := p.views[s.name], sets.New[string]()
	if route.hasPatterns() {
		names = sets.KeySet(s.namespaces)
	}
	for _, destination := range route.Destinations {
		names.Insert(destination.Named...)
	}
	for name := range names {
		b.claimIn(p, s, name)
	}
}

func (b *board) claimIn(p *progress, s *site, namespace string) (claimed []kube.Ref) {
	for ref, named := range p.views[s.name].targetsIn(namespace, s.namespaces[namespace]) {
		if named || s.cluster.Watches(namespace) {
			b.claim(p, ref, named)
			claimed = append(claimed, ref)
		}
	}
	return claimed
}

func (b *board) claim(p *progress, ref kube.Ref, named bool) {
	p.claims[ref] = named
	t := b.target(ref)
	t.claimants = append(t.claimants, p.route.Owner)
}

func (b *board) unclaim(p *progress, ref kube.Ref) {
	delete(p.claims, ref)
	t := b.targets[ref]
	t.claimants = slices.DeleteFunc(t.claimants, func(owner owned.Owner) bool { return owner == p.route.Owner })
}

func (b *board) index(p *progress) {
	route, from := p.route, b.home.cluster.Meta(p.route.Source)
	p.views, p.account = map[string]*Route{"": route}, accountOf(from)
	for member := range route.Legs {
		p.views[member] = route.on(member, from)
		b.routesTo.Add(member, route.Owner)
	}
	for _, ref := range route.sources() {
		if b.routesFrom.Add(ref, route.Owner); b.sources[ref] == nil {
			b.sources[ref] = &source{ref: ref}
		}
	}
	for member, there := range p.views {
		if there.hasPatterns() {
			b.patterned.Add(member, route.Owner)
		}
		for _, destination := range there.Destinations {
			for _, name := range destination.Named {
				b.routesNaming.Add(place{member, name}, route.Owner)
			}
		}
	}
}

func (b *board) unindex(p *progress) {
	owner := p.route.Owner
	for _, ref := range p.route.sources() {
		b.routesFrom.Remove(ref, owner)
	}
	for member, there := range p.views {
		b.routesTo.Remove(member, owner)
		b.patterned.Remove(member, owner)
		for _, destination := range there.Destinations {
			for _, name := range destination.Named {
				b.routesNaming.Remove(place{member, name}, owner)
			}
		}
	}
}

func (b *board) releaseSources(route *Route) {
	for _, ref := range route.sources() {
		if len(b.routesFrom[ref]) == 0 {
			delete(b.sources, ref)
		}
	}
}

func (b *board) sourcesOf(route *Route) []*source {
	var sources []*source
	for _, ref := range route.sources() {
		sources = append(sources, b.sources[ref])
	}
	return sources
}

// bySeniority orders rivals: the oldest owner goes first.
func bySeniority(a, b claim) int {
	return cmp.Or(a.route.Created.Compare(b.route.Created), cmp.Compare(a.route.String(), b.route.String()))
}
