// Package publish keeps remote secrets current, and deletes those that a route gives up.
//
// It has a queue of its own, because a store can hang. The record on each remote secret
// says whose it is, so the store itself settles between routes that want the same one.
package publish

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

var (
	errUnrecorded = problem.Wait(problem.Progressing, "the first write waits for the finalizer that deletes it again")
	errPromised   = problem.Wait(problem.Conflict, "an older delivery is about to write it; choose another key")
)

// Config is what a Publisher works with.
type Config struct {
	Index   *targets.Index
	Lineage *owned.Lineage
	Clock   clock.PassiveClock
	Log     logr.Logger
	Events  *event.Recorder
	// ClusterID tells this cluster from others.
	ClusterID func() string
	// Supply returns what a route has to deliver.
	Supply func(context.Context, *spec.Route) plan.Supply
	// NoteBehind is called before a write that an owner's status should show if it takes long.
	NoteBehind func(owned.Owner)
	// Finish is called at the end of each job.
	Finish func(*targets.Job, targets.Ending)
}

// Publisher runs the jobs of remote secrets.
type Publisher struct {
	Config
	Queue *queue.Queue[kube.Ref]

	mu       sync.Mutex
	receipts map[kube.Ref]map[owned.Owner]receipt
}

// New returns a publisher, which calls no store until its Queue runs.
func New(config Config) *Publisher {
	p := &Publisher{Config: config, receipts: map[kube.Ref]map[owned.Owner]receipt{}}
	// The Ref of a remote secret has its store in the place of a namespace.
	storeOf := func(remote kube.Ref) string { return remote.Namespace }
	p.Queue = queue.New(queue.Config[kube.Ref]{
		Name: "publications", Log: config.Log, Job: p.reconcile, Workers: pool.Workers,
		Tenant: storeOf, TenantLimit: pool.CallsPerTenant, Group: storeOf, GroupLimit: pool.CallsPerStore,
	})
	return p
}

// HasWritten reports whether this process knows a version of ours in a remote secret.
func (p *Publisher) HasWritten(remote kube.Ref) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, last := range p.receipts[remote] {
		if last.version != "" {
			return true
		}
	}
	return false
}

func (p *Publisher) receiptOf(remote kube.Ref, owner owned.Owner) receipt {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.receipts[remote][owner]
}

func (p *Publisher) setReceipt(s snapshot, last receipt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	remote := s.publication.Ref()
	if p.receipts[remote] == nil {
		p.receipts[remote] = map[owned.Owner]receipt{}
	}
	p.receipts[remote][s.route.Owner] = last
}

// keepReceipts forgets the owners that no longer want a remote secret. Those that do have an outcome.
func (p *Publisher) keepReceipts(remote kube.Ref, outcomes plan.Outcomes) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.receipts[remote], func(owner owned.Owner, _ receipt) bool {
		_, wantsIt := outcomes[owner]
		return !wantsIt
	})
	if len(p.receipts[remote]) == 0 {
		delete(p.receipts, remote)
	}
}

// reconcile is the job for one remote secret.
func (p *Publisher) reconcile(ctx context.Context, remote kube.Ref) error {
	job := p.Index.Begin(p.Index.Hub(), remote)
	outcomes := plan.Outcomes{}
	// A younger route does not get in while an older one only waits for its record, unless it shares the secret.
	isPromised := false
	for _, claim := range job.Snapshot.Claims {
		s := p.gather(ctx, claim.Route, remote)
		hasToWait := isPromised && !s.publication.SetsProperties()
		s.publication.Unrecorded = s.publication.Unrecorded || hasToWait
		outcome := p.apply(ctx, job, s, decide(s))
		if errors.Is(ctx.Err(), context.Canceled) {
			return ctx.Err()
		}
		if outcome.IsImminent && hasToWait {
			outcome = plan.Failure(s.publication.Remote.Explain(errPromised))
		}
		isPromised = isPromised || outcome.IsImminent
		outcomes[claim.Route.Owner] = outcome
	}
	p.keepReceipts(remote, outcomes)
	retry := outcomes.Transient()
	p.Finish(job, targets.Ending{Outcomes: outcomes, IsFailing: retry != nil})
	return retry
}

func (p *Publisher) gather(ctx context.Context, route *spec.Route, remote kube.Ref) snapshot {
	s := snapshot{now: p.Clock.Now(), route: route, publication: route.PublicationAt(remote), last: p.receiptOf(remote, route.Owner)}
	switch {
	case s.publication.Remote.Refusal != nil:
	case s.publication.Withdraw:
		s.successors = p.successorsOf(route, s.publication)
	case s.publication.Prepared != nil:
	default:
		s.supply = p.Supply(ctx, route)
		s.cycle = p.Lineage.Check(ctx, remote, route.Sources())
	}
	return s
}

func (p *Publisher) successorsOf(route *spec.Route, withdrawn spec.Publication) (successors []successor) {
	for _, other := range route.Publications {
		if keepsSameKey(other, withdrawn) {
			link := p.Index.Link(route.Owner, other.Ref())
			isWritten := link.Outcome.RemoteVersion != "" || other.Prepared != nil && link.Outcome.State == plan.Current
			successors = append(successors, successor{other, !link.IsPending && isWritten})
		}
	}
	return successors
}
