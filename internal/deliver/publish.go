package deliver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Publication is a remote secret that a route keeps current, or is to delete.
type Publication struct {
	Remote pool.RemoteSecret
	// Raw, unless empty, is the one key whose bytes are published, in place of a JSON object of all.
	Raw   string
	Adopt bool
	// Keep and Destroy are store.Publication's.
	Keep    int
	Destroy bool
	// Interval is about how often it is checked for drift.
	Interval time.Duration
	// Last is the version that an earlier process published, if any.
	Last string
	// Withdraw deletes the remote secret, if it is this route's.
	Withdraw bool
	// Unrecorded says that the owner has yet to store that it must delete the remote
	// secret one day. Until then none is created or taken over, as a crash would orphan it.
	Unrecorded bool
}

var (
	errUnrecorded = problem.Wait(problem.Progressing, "the first write waits for the finalizer that deletes it again")
	errSpokenFor  = problem.Wait(problem.Conflict, "an older delivery is about to write it; choose another key")
)

// Ref is the publication's target.
func (p Publication) Ref() kube.Ref { return p.Remote.Ref() }

// receipt is what a remote secret was last seen to hold for one route.
type receipt struct {
	route   *Route
	payload sensitive.Digest
	version string
	// until is when it is to be checked again.
	until time.Time
	// missingSince is when a remote secret that is to be deleted was first not found to be the owner's.
	missingSince time.Time
}

// servePublication is the job for one remote secret. Its record says whose it is,
// so rivals need no other referee.
func (e *Engine) servePublication(ctx context.Context, ref kube.Ref) error {
	p := e.board.begin(e.home, ref)
	var retry error
	spokenFor := false
	for _, c := range p.claims {
		publication := c.route.publicationAt(ref)
		// A younger rival does not get in while an older one waits for its record.
		publication.Unrecorded = publication.Unrecorded || spokenFor
		result, served := e.publish(ctx, p, c, publication)
		if !served || errors.Is(ctx.Err(), context.Canceled) {
			e.publications.AddAfter(pool.LaneWait, ref)
			return nil
		}
		if result.imminent && spokenFor {
			result = failure(publication.Remote.Explain(errSpokenFor))
		}
		spokenFor = spokenFor || result.imminent
		if p.outcomes[c.route.Owner] = result; result.problem != nil && result.problem.Class == problem.Transient {
			retry = result.problem
		}
	}
	p.memo.retrying = retry != nil && len(p.claims) > 0
	e.schedule(e.board.finish(p))
	return retry
}

// publish returns false if the store has no lane free.
func (e *Engine) publish(ctx context.Context, p *pass, c claim, publication Publication) (result outcome, served bool) {
	route, place, last, now := c.route, publication.Remote, &p.memo.receipt, e.Clock.Now()
	switch {
	case place.Refusal != nil:
		return failure(place.Refusal), true
	case publication.Withdraw:
		return e.unpublish(ctx, route, publication, last)
	}
	payload, result := e.payloadFor(ctx, c, publication)
	if payload == nil {
		return result, true
	}
	mine := last.route != nil && last.route.Owner == route.Owner
	unchanged := mine && last.payload == payload.Bytes.Digest()
	if unchanged && (route.Suspended || last.route == route && now.Before(last.until)) {
		if result.version = last.version; !route.Suspended {
			e.publications.AddAfter(last.until.Sub(now), p.ref) // this job has used up the timer
		}
		return result, true
	}

	if mine {
		publication.Last = last.version
	}
	if mine && !unchanged || route.Unobserved && last.route != route {
		e.behind(route.Owner)
	}
	leave, free := e.lanes.Enter(place.Store)
	if !free {
		return result, false
	}
	defer leave()
	published, err := e.send(ctx, route, publication, *payload)
	interval := wait.Jitter(publication.Interval*4/5, 0.5)
	e.publications.AddAfter(interval, p.ref)
	if err != nil {
		result = outcome{state: failed, problem: place.Explain(err), version: published.Version, imminent: errors.Is(err, errUnrecorded)}
		if last.until = (time.Time{}); result.imminent {
			e.behind(route.Owner) // so that a slow target does not hold back the report
		}
		return result, true
	}
	*last = receipt{route: route, payload: payload.Bytes.Digest(), version: published.Version, until: now.Add(interval)}
	if published.Added {
		p.measure(unchanged)
		e.Log.Info("Published a version", "target", place.String(), "version", published.Version, "owner", route.String())
	}
	result.version, result.repaired = published.Version, published.Added && unchanged
	return result, true
}

// payloadFor returns what to publish, or nil, and the outcome that goes with either.
func (e *Engine) payloadFor(ctx context.Context, c claim, publication Publication) (*store.Payload, outcome) {
	s := e.supplyOf(ctx, c.route, c.sources[0], false)
	result := outcome{state: current, problem: s.problem, from: s.version}
	if s.problem != nil {
		result.state = unsupplied
	}
	if s.content == nil {
		return nil, result
	}
	if err := e.Lineage.Check(ctx, publication.Ref(), c.route.sources()); err != nil {
		return nil, failure(err)
	}
	payload, p := payloadOf(c.route, publication, s.content.Data)
	if p != nil {
		return nil, failure(p)
	}
	return &payload, result
}

// unpublish deletes a remote secret, once. The route may have moved it to another
// store that is the same service, so that one first has its chance to take it over.
func (e *Engine) unpublish(ctx context.Context, route *Route, publication Publication, last *receipt) (result outcome, served bool) {
	place := publication.Remote
	if last.route == route {
		return outcome{state: withdrawn}, true
	}
	moved := false
	for _, heir := range route.Publications {
		if heir.Withdraw || heir.Remote.Key != place.Key {
			continue
		}
		moved = true
		if !e.board.holdsVersion(route.Owner, heir.Ref()) {
			return failure(problem.Retry(problem.Progressing, "%s is deleted once %s has been written", place, heir.Remote)), true
		}
	}
	e.behind(route.Owner)
	leave, free := e.lanes.Enter(place.Store)
	if !free {
		return result, false
	}
	defer leave()
	client, err := place.Connect(ctx)
	if err != nil {
		return failure(place.Explain(err)), true
	}
	found, err := store.Withdraw(ctx, client, place.Key, e.signerOf(route, publication).String())
	if err != nil {
		return failure(place.Explain(err)), true
	}
	expected := !publication.Unrecorded && !moved
	if expected && !found && !e.staysMissing(publication, last) {
		return failure(problem.Retry(problem.Progressing, "%s seems to be gone already; Keyward looks again for %s, in case a replica of the store lags", place, store.MaxLag)), true
	}
	*last = receipt{route: route}
	return outcome{state: withdrawn}, true
}

// staysMissing reports whether a remote secret has been missing for longer than a
// replica lags. Until then, to call it deleted could leave its value there for ever.
func (e *Engine) staysMissing(publication Publication, last *receipt) bool {
	if last.missingSince.IsZero() {
		last.missingSince = e.Clock.Now()
	}
	left := store.MaxLag - e.Clock.Since(last.missingSince)
	if left > 0 {
		e.publications.AddAfter(left, publication.Ref())
	}
	return left <= 0
}

func (b *board) holdsVersion(owner owned.Owner, ref kube.Ref) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := b.routes[owner]
	return p != nil && !p.pending.Has(ref) && p.outcomes[ref].version != ""
}

// signer is who a remote secret's record names. Two clusters with the same
// manifests, or two stores that are one service, would otherwise overwrite each other for ever.
type signer struct{ cluster, owner, store string }

func (e *Engine) signerOf(route *Route, p Publication) signer {
	sum := sha256.Sum256([]byte(p.Remote.Store.String()))
	return signer{string(e.board.clusterID()), store.OwnerName(route.Namespace + "/" + route.Name), hex.EncodeToString(sum[:4])}
}

func (s signer) String() string { return s.cluster + ":" + s.owner + ":" + s.store }

// succeeds reports whether a publication takes over from the signer of a record:
// the same owner, through a store that it has left or from a cluster that it replaces.
func (e *Engine) succeeds(route *Route, p Publication, record string) bool {
	self, fields := e.signerOf(route, p), strings.Split(record, ":")
	if len(fields) != 3 || fields[1] != self.owner {
		return false
	}
	if fields[0] != self.cluster {
		return p.Adopt && p.Last == "" // only once, or two live clusters would take turns
	}
	return !slices.ContainsFunc(route.Publications, func(other Publication) bool {
		return !other.Withdraw && other.Remote.Key == p.Remote.Key && e.signerOf(route, other).String() == record
	})
}

func payloadOf(route *Route, publication Publication, data sensitive.Data) (store.Payload, *problem.Problem) {
	if publication.Raw == "" {
		return store.ObjectOf(data), nil
	}
	content, present := data[publication.Raw]
	if !present {
		return store.Payload{}, problem.Wait(problem.KeyMissing, "%s gives no key %s to publish as %s; add it there", route.Source, publication.Raw, publication.Remote)
	}
	return store.Payload{Bytes: content}, nil
}

func (e *Engine) send(ctx context.Context, route *Route, p Publication, payload store.Payload) (store.Published, error) {
	client, err := p.Remote.Connect(ctx)
	if err != nil {
		return store.Published{}, err
	}
	if route.Suspended {
		return store.Holds(ctx, client, p.Remote.Key, payload, problem.Stall(problem.Suspended, "%s is not current, and delivery is suspended; resume it", p.Remote.Key))
	}
	publication := store.Publication{
		Key: p.Remote.Key, Payload: payload, Owner: e.signerOf(route, p).String(), Adopt: p.Adopt, Last: p.Last, Keep: p.Keep, Destroy: p.Destroy,
		Predecessor: func(record string) bool { return e.succeeds(route, p, record) },
	}
	if p.Unrecorded {
		publication.Hold = errUnrecorded
	}
	return store.Publish(ctx, client, publication)
}

func (r *Route) publicationAt(ref kube.Ref) Publication {
	for _, publication := range r.Publications {
		if publication.Ref() == ref {
			return publication
		}
	}
	panic("a claim on a remote secret that its route does not have")
}
