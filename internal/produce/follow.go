package produce

import (
	"context"
	"maps"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// spreadPoll is how often a rollout is looked at. That calls no server.
const spreadPoll = 500 * time.Millisecond

// Spread is all that lies downstream of a Secret.
type Spread interface {
	// Stragglers names what does not have the Secret, as the cache has it, yet.
	// known is false while some of it has yet to be looked at.
	Stragglers(secret kube.Ref) (names []string, known bool)
	// Foretold says that the engine's Fading has news of the Secret.
	Foretold(secret kube.Ref)
}

// made is what others may know of an owner's last pass. The engine's lock guards it.
type made struct {
	owner owned.Owner
	// seen is the versions that the Secret was made from. It is nil if it could not be made.
	seen    map[kube.Ref]string
	sources []kube.Ref
	fading  sensitive.Successors
	// stragglers is nil unless a value waits for them.
	stragglers *stragglers
}

// CaughtUp reports whether every recipe that was there at the start has had a pass.
func (e *Engine) CaughtUp() bool { return e.queue.CaughtUp() }

// Fading says what the end of its overlaps will make of a Secret's values.
func (e *Engine) Fading(secret kube.Ref) sensitive.Successors {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.made[secret].fading
}

// MadeFrom returns the Secrets that have an object as an input.
func (e *Engine) MadeFrom(input kube.Ref) []kube.Ref {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.madeFrom[input].UnsortedList()
}

// Lagging returns those of them that were not made from the object as it is now.
func (e *Engine) Lagging(input kube.Ref) (lagging map[kube.Ref]string, known bool) {
	version := e.Cluster.Meta(input).GetVersion()
	e.mu.Lock()
	defer e.mu.Unlock()
	lagging = map[kube.Ref]string{}
	for secret := range e.madeFrom[input] {
		if e.made[secret].seen[input] != version {
			lagging[secret] = "has not been made from it yet"
		}
	}
	return lagging, true
}

// share publishes what a pass has found. One that failed leaves the Secret as it was.
func (e *Engine) share(p *pass, published bool) {
	ref, next := p.recipe.Ref(), made{owner: p.recipe.Owner, seen: p.seen, sources: p.sources}
	if published {
		next.fading = p.foretell()
	}
	if p.awaiting {
		next.stragglers = new(p.stragglers)
	}
	e.mu.Lock()
	last, known := e.made[ref]
	if !published && p.mark != nil {
		next.seen, next.sources, next.fading = nil, p.mark.Sources, last.fading
	}
	if published || p.mark != nil || known && last.owner == next.owner {
		e.setMade(ref, &next)
	}
	e.mu.Unlock()
	if len(next.fading) > 0 && !maps.EqualFunc(last.fading, next.fading, func(a, b sensitive.Succession) bool { return a.Now == b.Now && len(a.Next) == len(b.Next) }) {
		e.Spread.Foretold(ref)
	}
}

// setMade needs the engine's lock. A nil next forgets the Secret.
func (e *Engine) setMade(secret kube.Ref, next *made) {
	for _, input := range e.made[secret].sources {
		e.madeFrom.Remove(input, secret)
	}
	delete(e.made, secret)
	e.following.Delete(secret)
	if next == nil || len(next.sources)+len(next.fading) == 0 && next.stragglers == nil {
		return
	}
	e.made[secret] = *next
	for _, input := range next.sources {
		e.madeFrom.Add(input, secret)
	}
	if next.stragglers != nil {
		e.following.Insert(secret)
	}
}

// followRollouts has an owner visited whenever what it waits for has changed.
func (e *Engine) followRollouts(ctx context.Context) {
	for tick := time.NewTicker(spreadPoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		e.mu.Lock()
		waiting := map[kube.Ref]made{}
		for secret := range e.following {
			waiting[secret] = e.made[secret]
		}
		e.mu.Unlock()
		for secret, last := range waiting {
			if now := e.stragglersOf(secret); now.known && !now.equal(*last.stragglers) {
				e.Refresh(last.owner)
			}
		}
	}
}

// stragglersOf has no names unless it has all, so that a restart changes no status.
func (e *Engine) stragglersOf(secret kube.Ref) stragglers {
	names, known := e.Spread.Stragglers(secret)
	if !known {
		return stragglers{}
	}
	return stragglers{names, true}
}
