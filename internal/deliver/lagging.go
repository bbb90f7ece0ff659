package deliver

import (
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// CaughtUp reports whether every route that was there at the start has been translated.
func (e *Engine) CaughtUp() bool { return e.owners.CaughtUp() }

// Lagging returns the copies that do not hold a source as it is now, each with the
// reason. known is false while some have yet to be looked at.
func (e *Engine) Lagging(source kube.Ref) (lagging map[kube.Ref]string, known bool) {
	b, version := e.board, e.Cluster.Meta(source).GetVersion()
	b.mu.Lock()
	defer b.mu.Unlock()
	lagging, known = map[kube.Ref]string{}, true
	for owner := range b.routesFrom[source] {
		p := b.routes[owner]
		for member, leg := range p.route.Legs {
			switch s := b.sites[member]; {
			case leg.Refusal != nil, s != nil && s.open:
			case s != nil && s.trouble != nil:
				lagging[kube.Ref{Member: member}] = "cannot be reached"
			default:
				known = false
			}
		}
		for _, ref := range b.following(p) {
			switch result, served := p.outcomes[ref]; {
			case slices.Contains(strings.Fields(result.from), version):
			case served && result.problem != nil && (result.from == "" || !p.pending.Has(ref)):
				lagging[ref] = "is not current (" + string(result.problem.Reason) + ")"
			case p.route.Invalid != nil:
				lagging[ref] = "is not current (" + string(p.route.Invalid.Reason) + ")"
			case result.from != "":
				lagging[ref] = "is being written"
			case p.pending.Has(ref):
				known = false
			}
		}
	}
	return lagging, known
}

// LocalCopies returns the objects of this cluster that follow a source, or may have.
func (e *Engine) LocalCopies(source kube.Ref) (copies []kube.Ref) {
	b := e.board
	b.mu.Lock()
	defer b.mu.Unlock()
	for owner := range b.routesFrom[source] {
		p := b.routes[owner]
		copies = append(copies, b.following(p)...)
		// Pods keep what they read from one that has gone since, whatever keeps it away.
		// One that is back still counts as gone until a pass has judged it.
		for ref := range p.claims {
			if ref.Kind == source.Kind && ref.Member == "" && (p.outcomes[ref].absent || e.Cluster.Meta(ref) == nil) {
				copies = append(copies, ref)
			}
		}
	}
	return slices.DeleteFunc(copies, func(ref kube.Ref) bool { return ref.Member != "" || ref.Kind == pool.Kind })
}

// KeyInCopies returns what a key of an owner's source is called in its copies.
func (e *Engine) KeyInCopies(owner owned.Owner, key string) (name string, copied bool) {
	e.board.mu.Lock()
	defer e.board.mu.Unlock()
	if p := e.board.routes[owner]; p != nil {
		return p.route.Projection.nameOf(key)
	}
	return "", false
}

// following returns the places that hold a route's source, or will as soon as they can
// be written. One that was refused, or whose name is taken, has nothing that could be stale.
func (b *board) following(p *progress) (refs []kube.Ref) {
	copies := b.copiesOf[p.route.Owner]
	for ref := range p.claims {
		result := p.outcomes[ref]
		refused := result.state == skipped || result.problem != nil && result.problem.Class != problem.Transient && result.from == "" && !result.imminent
		switch {
		case ref.Kind == pool.Kind:
			if publication := p.route.publicationAt(ref); publication.Withdraw || refused && publication.Last == "" && b.targets[ref].memo.receipt.version == "" {
				continue
			}
		case p.route.implies(ref), refused && !copies.Has(ref):
			continue
		}
		refs = append(refs, ref)
	}
	for ref := range copies {
		if p.route.Invalid != nil && b.sites[ref.Member].open && !p.route.implies(ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}
