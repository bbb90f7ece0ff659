package member

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

const workers = 8

// Registry is one kind of object that registers members.
type Registry interface {
	// Find returns what owner registers, or nil if it is gone.
	Find(ctx context.Context, owner owned.Owner) (*Registration, error)
	// Report shows a member's health. It returns false if that was shown already.
	Report(ctx context.Context, instance owned.Instance, health Health) (news bool, err error)
}

// Registration is one member.
type Registration struct {
	owned.Instance
	// Member is its name in routes and marks.
	Member string
	// Credential is the Secret that Access is made from.
	Credential kube.Ref
	Access     func(credential *kube.Object) (Access, error)
	// Invalid, unless nil, says why it cannot be used.
	Invalid *problem.Problem
}

// Config is what a Fleet works with.
type Config struct {
	Settings
	// AnnotationPrefixes is the annotations to keep in members' caches.
	AnnotationPrefixes []string
	Cluster            *kube.Cluster
	Deliver            *deliver.Engine
	Events             *event.Recorder
	Log                logr.Logger
}

// Fleet is all members, of every registry.
type Fleet struct {
	Config
	registries map[owned.API]Registry
	queue      *queue.Queue[owned.Owner]
	// life is the context of Run, which links outlive their job in.
	life context.Context
	// surveying keeps the members' targets from being served.
	surveying bool

	mu      sync.Mutex
	members map[owned.Owner]*state
	users   index.Index[kube.Ref, owned.Owner]
	// credentials has each member's, also on a replica that does not lead.
	credentials map[owned.Owner]kube.Ref
	// up says whether each member, by name, could be used when last tried.
	up map[string]bool
}

// state is one member. Only its own job uses it.
type state struct {
	*Registration
	// Either link is running, or trouble says why not.
	link      *link
	trouble   *problem.Problem
	announced event.Announced
}

// NewFleet returns a fleet that connects to nothing until Run.
func NewFleet(config Config) *Fleet {
	f := &Fleet{Config: config, registries: map[owned.API]Registry{}, members: map[owned.Owner]*state{}, credentials: map[owned.Owner]kube.Ref{}, up: map[string]bool{}, users: index.Index[kube.Ref, owned.Owner]{}}
	f.queue = queue.New(queue.Config[owned.Owner]{Name: "members", Log: f.Log, Job: f.job, Workers: workers, Tenant: owned.Owner.Tenant})
	f.Cluster.Subscribe(func(ref kube.Ref) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if len(f.users[ref]) > 0 {
			f.queue.Add(queue.Prompt, f.users[ref].UnsortedList()...)
		}
	})
	return f
}

// Register adds a registry, before Run.
func (f *Fleet) Register(api owned.API, registry Registry) { f.registries[api] = registry }

// Registers reports whether api is a registry's.
func (f *Fleet) Registers(api owned.API) bool { return f.registries[api] != nil }

// CollectMetrics says which members can be used.
func (f *Fleet) CollectMetrics(c metrics.Scrape) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for member, up := range f.up {
		c.Count(metrics.MemberUp, up, member)
	}
}

// Refresh says that owner has come, changed or gone.
func (f *Fleet) Refresh(owner owned.Owner) { f.queue.Add(queue.Prompt, owner) }

// NoteCredential has IsCredential follow owner as it is now.
func (f *Fleet) NoteCredential(ctx context.Context, owner owned.Owner) {
	registration, err := f.registries[owner.API].Find(ctx, owner)
	f.mu.Lock()
	defer f.mu.Unlock()
	if registration != nil {
		f.credentials[owner] = registration.Credential
	} else if err == nil {
		delete(f.credentials, owner)
	}
}

// IsCredential reports whether some member is reached with the Secret ref.
func (f *Fleet) IsCredential(_ context.Context, ref kube.Ref) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, credential := range f.credentials {
		if credential == ref {
			return true
		}
	}
	return false
}

// Run keeps the members connected until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	f.life = ctx
	f.queue.Run(ctx)
	for _, s := range f.members {
		s.unlink()
	}
}

func (f *Fleet) job(ctx context.Context, owner owned.Owner) error {
	s, err := f.attend(ctx, owner)
	if s == nil || s.health() == nil {
		return err
	}
	health := *s.health()
	health.Hub = f.Deliver.Hub()
	f.mu.Lock()
	f.up[s.Member] = health.Problem == nil
	f.mu.Unlock()
	news, reportErr := f.registries[owner.API].Report(ctx, s.Instance, health)
	if reportErr == nil {
		f.Events.Announce(ctx, s.Reference(), &s.announced, news, health.Problem)
	}
	return errors.Join(err, reportErr)
}

// attend gives a member the link that it should have. A failed read leaves a running one alone.
func (f *Fleet) attend(ctx context.Context, owner owned.Owner) (*state, error) {
	registration, err := f.registries[owner.API].Find(ctx, owner)
	if err != nil {
		return nil, err
	}
	s := f.track(owner, registration)
	if registration == nil {
		if s != nil {
			s.unlink()
			f.Deliver.Forget(s.Member)
		}
		return nil, nil
	}
	access, err := f.accessOf(ctx, registration)
	switch {
	case problem.IsTransient(err) && s.link != nil:
		return s, err
	case err != nil:
		s.unlink()
		s.trouble = problem.From(err)
		if f.Deliver.Disconnect(s.Member, about(s.Member, s.trouble)); s.trouble.Class == problem.Transient {
			return s, err
		}
	case s.link == nil || !s.link.access.equal(access):
		s.unlink()
		f.Deliver.Disconnect(s.Member, nil)
		s.trouble, s.link = nil, f.startLink(f.life, s.Member, access, func() { f.Refresh(owner) })
	}
	return s, nil
}

// track follows a member's credential, and returns its state. If it has gone, that is the last time.
func (f *Fleet) track(owner owned.Owner, registration *Registration) *state {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.members[owner]
	if s != nil {
		f.users.Remove(s.Credential, owner)
	}
	if registration == nil {
		if delete(f.members, owner); s != nil {
			delete(f.up, s.Member)
		}
		return s
	}
	if s == nil {
		s = &state{}
	}
	s.Registration, f.members[owner] = registration, s
	f.users.Add(s.Credential, owner)
	return s
}

func (f *Fleet) accessOf(ctx context.Context, r *Registration) (Access, error) {
	if r.Invalid != nil {
		return Access{}, r.Invalid
	}
	switch secret, err := f.Cluster.Read(ctx, r.Credential); {
	case err != nil:
		return Access{}, err
	case secret == nil:
		return Access{}, problem.Wait(problem.CredentialMissing, "%s does not exist; create it", r.Credential)
	case secret.Type == kube.LedgerType:
		return Access{}, kube.NotAnInput(r.Credential)
	default:
		return r.Access(secret)
	}
}

func (s *state) unlink() {
	if s.link != nil {
		s.link.stop()
		s.link = nil
	}
}

// health is nil while the first attempt lasts.
func (s *state) health() *Health {
	if s.link != nil {
		return s.link.last()
	}
	return &Health{Problem: s.trouble}
}

// Survey takes the place of Run. It tries each member, and stays connected until ctx ends.
func (f *Fleet) Survey(ctx context.Context) (findings []owned.Finding, err error) {
	f.life, f.surveying = ctx, true
	for _, owner := range f.queue.Drain() {
		if s, err := f.attend(ctx, owner); s == nil && err != nil {
			return nil, err
		}
	}
	for owner, s := range f.members {
		for s.health() == nil && ctx.Err() == nil {
			pause(ctx, 20*time.Millisecond)
		}
		if health := s.health(); health != nil && health.Problem != nil {
			findings = append(findings, owned.Refusal(owner, owner.Self(), health.Problem))
		}
	}
	return findings, ctx.Err()
}
