package deliver

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/remote"
	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/store"
)

// remoteKind is the Kind of the Ref by which the board knows a remote secret.
const remoteKind kube.Kind = "remote secret"

// Publication is a remote secret that a route keeps current, or is to delete.
type Publication struct {
	Place remote.Place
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
}

// Ref is the publication's target.
func (p Publication) Ref() kube.Ref {
	return kube.Ref{Kind: remoteKind, Namespace: p.Place.Store.String(), Name: p.Place.Key}
}

// receipt is what a remote secret was last seen to hold for one route.
type receipt struct {
	route   *Route
	payload sensitive.Digest
	version string
	// until is when it is to be checked again.
	until time.Time
}

// servePublication is the job for one remote secret. Its record says whose it is,
// so rivals need no other referee.
func (e *Engine) servePublication(ctx context.Context, ref kube.Ref) error {
	p := e.board.begin(ref)
	var retry error
	for _, c := range p.claims {
		result, served := e.publish(ctx, p, c)
		if !served || errors.Is(ctx.Err(), context.Canceled) {
			e.publications.AddAfter(remote.LaneWait, ref)
			return nil
		}
		if p.outcomes[c.route.Owner] = result; result.problem != nil && result.problem.Class == problem.Transient {
			retry = result.problem
		}
	}
	for _, owner := range e.board.finish(p) {
		e.reports.AddAfter(reportDebounce, owner)
	}
	return retry
}

// publish returns false if the store has no lane free.
func (e *Engine) publish(ctx context.Context, p *pass, c claim) (result outcome, served bool) {
	route, publication := c.route, c.route.publicationAt(p.ref)
	place, last := publication.Place, &p.memo.receipt
	if place.Refusal != nil {
		return failure(place.Refusal), true
	}
	var payload store.Payload
	if !publication.Withdraw {
		s := e.supplyOf(ctx, route, c.sources[0])
		if s.content == nil {
			return outcome{state: unsupplied, problem: s.problem}, true
		}
		if payload, result.problem = payloadOf(route, publication, s.content.Data); result.problem != nil {
			return result, true
		}
		if result = (outcome{state: current, problem: s.problem}); s.problem != nil {
			result.state = unsupplied
		}
	}
	mine := last.route != nil && last.route.Owner == route.Owner
	unchanged := mine && last.payload == payload.Bytes.Digest()
	if unchanged && (route.Suspended || last.route == route && e.Clock.Now().Before(last.until)) {
		result.version = last.version
		return result, true
	}

	leave, free := e.lanes.Enter(place.Store)
	if !free {
		return result, false
	}
	defer leave()
	if mine {
		publication.Last = last.version
	}
	if mine && !unchanged {
		e.board.behind(route.Owner, e.Clock.Now())
	}
	published, err := e.send(ctx, route, publication, payload)
	if err != nil {
		last.until = time.Time{}
		return outcome{state: failed, problem: place.Explain(err), version: published.Version}, true
	}
	if publication.Withdraw {
		*last = receipt{}
		return outcome{state: withdrawn}, true
	}

	interval := wait.Jitter(publication.Interval*4/5, 0.5)
	*last = receipt{route, payload.Bytes.Digest(), published.Version, e.Clock.Now().Add(interval)}
	e.publications.AddAfter(interval, p.ref)
	if published.Added {
		e.Log.Info("Published a version", "target", place.String(), "version", published.Version, "owner", route.String())
	}
	result.version, result.repaired = published.Version, published.Added && unchanged
	return result, true
}

func payloadOf(route *Route, publication Publication, data sensitive.Data) (store.Payload, *problem.Problem) {
	if publication.Raw == "" {
		return store.ObjectOf(data), nil
	}
	content, present := data[publication.Raw]
	if !present {
		return store.Payload{}, problem.Wait(problem.KeyMissing, "%s gives no key %s to publish as %s; add it there", route.Source, publication.Raw, publication.Place)
	}
	return store.Payload{Bytes: content}, nil
}

func (e *Engine) send(ctx context.Context, route *Route, p Publication, payload store.Payload) (store.Published, error) {
	client, err := p.Place.Connect(ctx)
	if err != nil {
		return store.Published{}, err
	}
	// The cluster is part of it, or two that have the same manifests would overwrite each other for ever.
	name := "/" + store.OwnerName(route.Namespace+"/"+route.Name)
	owner := string(e.board.clusterID()) + name
	switch {
	case p.Withdraw:
		return store.Published{}, store.Unpublish(ctx, client, p.Place.Key, owner)
	case route.Suspended:
		return store.Holds(ctx, client, p.Place.Key, payload, problem.Stall(problem.Suspended, "%s is not current, and delivery is suspended; resume it", p.Place.Key))
	}
	return store.Publish(ctx, client, store.Publication{
		Key: p.Place.Key, Payload: payload, Owner: owner, Adopt: p.Adopt, Last: p.Last, Keep: p.Keep, Destroy: p.Destroy,
		// That is this very delivery, from before the cluster was rebuilt.
		Predecessor: func(other string) bool { return strings.HasSuffix(other, name) },
	})
}

func (r *Route) publicationAt(ref kube.Ref) Publication {
	for _, publication := range r.Publications {
		if publication.Ref() == ref {
			return publication
		}
	}
	panic("a claim on a remote secret that its route does not have")
}
