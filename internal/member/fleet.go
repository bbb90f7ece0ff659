// Package member keeps one connection to each registered member cluster. Engines
// and dialects subscribe to the Fleet, and use each connection for as long as it works.
package member

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/go-logr/logr"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// workers is enough for the status writes or Events of many members to hang at once.
const workers = 256

// Registry is one kind of object that registers members.
type Registry interface {
	// Find returns what owner registers, or nil if owner is gone.
	Find(ctx context.Context, owner owned.Owner) (*Registration, error)
	// Report writes a member's health to the status of its object. It returns false if that said so already.
	Report(ctx context.Context, instance owned.Instance, health Health) (changed bool, err error)
}

// Registration describes one member.
type Registration struct {
	owned.Instance
	// Member is the cluster's name in routes and marks.
	Member string
	// Credential is the Secret that Access reads.
	Credential kube.Ref
	Access     func(credential *kube.Object) (Access, error)
	// Invalid, unless nil, says why the member cannot be used.
	Invalid *problem.Problem
}

// Config is what a Fleet works with.
type Config struct {
	Settings
	// AnnotationPrefixes selects the annotations to keep in members' caches.
	AnnotationPrefixes []string
	// Predecessors is kube.Options.Predecessors, for members.
	Predecessors []string
	// Cluster is the hub, which has the members' credentials.
	Cluster *kube.Cluster
	// Hub returns the hub's name in the marks on members.
	Hub    func() string
	Events *event.Recorder
	Log    logr.Logger
}

// Fleet keeps the members of every registry connected.
type Fleet struct {
	Config
	registries  map[owned.API]Registry
	subscribers subscribers
	queue       *queue.Queue[owned.Owner]
	// credentials has the Secret of each member, also on a replica that does not lead.
	credentials tracker.Tracker[owned.Owner, kube.Ref]
	// life is the context of Run. A connector outlives the reconcile that starts it, and ends with this.
	life context.Context

	mu      sync.Mutex
	members map[owned.Owner]*state
	// usable says whether each member, by name, could be used when it was last tried.
	usable map[string]bool
}

// state is what the fleet remembers of one member. Only that member's reconcile uses it.
type state struct {
	*Registration
	// Either connector is running, or problem says why it cannot.
	connector *connector
	problem   *problem.Problem
	announced event.Announced
}

// NewFleet returns a fleet that connects to nothing until Run or DryRun.
func NewFleet(config Config) *Fleet {
	f := &Fleet{
		Config:     config,
		registries: map[owned.API]Registry{},
		members:    map[owned.Owner]*state{},
		usable:     map[string]bool{},
	}
	f.queue = queue.New(queue.Config[owned.Owner]{
		Name:    "members",
		Log:     f.Log,
		Job:     f.reconcile,
		Workers: workers,
		// A member has no namespace, so each is a tenant of its own.
		Tenant: owned.Owner.String,
	})
	f.Cluster.Subscribe(func(ref kube.Ref) { f.queue.Add(queue.Prompt, f.credentials.Dependents(ref)...) })
	return f
}

// Register adds a registry. Call it before Run.
func (f *Fleet) Register(api owned.API, registry Registry) { f.registries[api] = registry }

// Registers reports whether the objects of api register members.
func (f *Fleet) Registers(api owned.API) bool { return f.registries[api] != nil }

// Subscribe tells subscriber of every member's connections. Call it before Run.
func (f *Fleet) Subscribe(subscriber Subscriber) { f.subscribers = append(f.subscribers, subscriber) }

// Changed says that owner has been created, edited or deleted. From then on, the fleet follows the credential that it names.
func (f *Fleet) Changed(ctx context.Context, owner owned.Owner) {
	registration, err := f.registries[owner.API].Find(ctx, owner)
	switch {
	case registration != nil:
		f.credentials.Set(owner, registration.Credential)
	case err == nil:
		f.credentials.Forget(owner)
	}
	f.Refresh(owner)
}

// Refresh has owner reconciled again.
func (f *Fleet) Refresh(owner owned.Owner) { f.queue.Add(queue.Prompt, owner) }

// IsCredential reports whether some member is reached with the Secret ref.
func (f *Fleet) IsCredential(_ context.Context, ref kube.Ref) bool {
	return f.credentials.IsDependedOn(ref)
}

// CollectMetrics says which members can be used.
func (f *Fleet) CollectMetrics(scrape metrics.Scrape) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for member, usable := range f.usable {
		scrape.Count(metrics.MemberUp, usable, member)
	}
}

// Run keeps the members connected, and the subscribers' jobs running, until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	f.life = ctx
	f.queue.Run(ctx)
	for _, s := range f.members {
		s.stopConnector()
	}
}

// DryRun takes the place of Run. It connects to the members and tells the subscribers,
// but runs none of their jobs and writes no status. It returns a finding for each
// member that cannot be used. The others stay connected until ctx ends.
func (f *Fleet) DryRun(ctx context.Context) (findings []owned.Finding, err error) {
	f.life = ctx
	withoutJobs := func(c *Connection) { f.subscribers.connected(c) }
	for _, owner := range f.queue.Drain() {
		s, err := f.ensureConnector(ctx, owner, withoutJobs)
		if s == nil && err != nil {
			return nil, err
		}
	}
	f.mu.Lock()
	members := maps.Clone(f.members)
	f.mu.Unlock()
	for owner, s := range members {
		if err := s.awaitHealth(ctx); err != nil {
			return findings, err
		}
		if cause := s.health().Problem; cause != nil {
			findings = append(findings, owned.Refusal(owner, owner.Self(), cause))
		}
	}
	return findings, ctx.Err()
}

// reconcile is the job for one member. It runs again whenever the member's health changes.
func (f *Fleet) reconcile(ctx context.Context, owner owned.Owner) error {
	s, err := f.ensureConnector(ctx, owner, f.subscribers.serve)
	if s == nil {
		return err
	}
	return errors.Join(err, f.report(ctx, s))
}

// ensureConnector gives a member the connector that its registration and its credential
// call for. That calls use with each connection. The state is nil if the member is not known.
func (f *Fleet) ensureConnector(ctx context.Context, owner owned.Owner, use func(*Connection)) (*state, error) {
	registration, err := f.registries[owner.API].Find(ctx, owner)
	if err != nil {
		return nil, err
	}
	if registration == nil {
		f.remove(owner)
		return nil, nil
	}
	s := f.stateOf(owner)
	s.Registration = registration

	access, err := f.accessOf(ctx, registration)
	switch {
	case problem.IsTransient(err) && s.connector != nil:
		// A failed read says nothing about the credential, so the connection stays.
		return s, err
	case err != nil:
		s.stopConnector()
		s.problem = problem.From(err)
		f.subscribers.disconnected(s.Member, s.problem)
		if problem.IsTransient(err) {
			return s, err
		}
	case s.connector == nil || !s.connector.access.equal(access):
		s.stopConnector()
		f.subscribers.disconnected(s.Member, nil)
		s.problem = nil
		s.connector = &connector{
			fleet: f, member: s.Member, access: access,
			use: use, healthChanged: func() { f.Refresh(owner) },
		}
		s.connector.start(f.life)
	}
	return s, nil
}

// report writes a member's health to its metric, its status and its Events.
func (f *Fleet) report(ctx context.Context, s *state) error {
	latest := s.health()
	if latest == nil {
		return nil
	}
	health := *latest
	health.Hub = f.Hub()
	f.mu.Lock()
	f.usable[s.Member] = health.Problem == nil
	f.mu.Unlock()

	changed, err := f.registries[s.API].Report(ctx, s.Instance, health)
	if err != nil {
		return err
	}
	f.Events.Announce(ctx, s.Reference(), &s.announced, changed, health.Problem)
	return nil
}

func (f *Fleet) stateOf(owner owned.Owner) *state {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.members[owner] == nil {
		f.members[owner] = &state{}
	}
	return f.members[owner]
}

// remove disconnects a member that is no longer registered.
func (f *Fleet) remove(owner owned.Owner) {
	f.mu.Lock()
	s := f.members[owner]
	if s != nil {
		delete(f.members, owner)
		delete(f.usable, s.Member)
	}
	f.mu.Unlock()
	if s != nil {
		s.stopConnector()
		f.subscribers.removed(s.Member)
	}
}

func (f *Fleet) accessOf(ctx context.Context, r *Registration) (Access, error) {
	if r.Invalid != nil {
		return Access{}, r.Invalid
	}
	secret, err := f.Cluster.Read(ctx, r.Credential)
	switch {
	case err != nil:
		return Access{}, err
	case secret == nil:
		return Access{}, problem.Wait(problem.CredentialMissing, "%s does not exist; create it", r.Credential)
	case secret.Type == kube.LedgerType:
		return Access{}, kube.NotAnInput(r.Credential)
	}
	return r.Access(secret)
}

func (s *state) stopConnector() {
	if s.connector != nil {
		s.connector.stop()
		s.connector = nil
	}
}

// awaitHealth returns when the first attempt to connect has ended.
func (s *state) awaitHealth(ctx context.Context) error {
	if s.connector == nil {
		return nil
	}
	select {
	case <-s.connector.tried:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// health is nil until the first attempt to connect has ended.
func (s *state) health() *Health {
	if s.connector != nil {
		return s.connector.health.Load()
	}
	return &Health{Problem: s.problem}
}
