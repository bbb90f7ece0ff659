package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/rollout"
)

// maxSteps ends a start in which a job keeps retrying, as one does that waits for a watch to show its own write.
const maxSteps = 40

// Overlay stands between a simulation and the API servers, and keeps every write in memory.
type Overlay interface {
	Wrap(http.RoundTripper) http.RoundTripper
	// Revision rises with each write that a job could react to.
	Revision() int
}

// Simulation is the state in which one start of the controller has come to rest.
type Simulation struct {
	// IsSettled says that no job had anything to write. Otherwise only Members is set.
	IsSettled bool
	// Members has the config of each connected member, by its name.
	Members map[string]*rest.Config

	// Findings has the failures and warnings of deliver, and all that the dialects' own jobs would do.
	Findings   []owned.Finding
	Remainders map[owned.Owner]produce.Remainder
	Links      []deliver.Link
	Workloads  []rollout.Forecast
	// Failures has the jobs that have ended in an error, by their owner or target.
	Failures map[kube.Ref]error
	// Unseen says which kinds could not be served.
	Unseen []string
}

// Scope returns those of the watched namespaces whose Secrets the caller may list, or else fallback. An empty list stands for all.
func Scope(ctx context.Context, live client.Reader, options Options, fallback string) ([]string, error) {
	return scopeOf(ctx, live, options.WatchNamespaces, fallback)
}

// Simulate starts the controller on an overlay, and runs its jobs until none is due. It writes to no store, and calls no issuer or database.
// The watches of an overlay show no change, so a caller repeats this until the result IsSettled.
func Simulate(ctx context.Context, config *rest.Config, options Options, overlay Overlay) (*Simulation, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := assembleOn(overlay, config, options)
	if err != nil {
		return nil, err
	}
	s := &Simulation{Members: map[string]*rest.Config{}, Remainders: map[owned.Owner]produce.Remainder{}, Failures: map[kube.Ref]error{}}
	members := c.noteMembers()
	if s.Unseen, err = c.startForSteps(ctx); err != nil {
		return nil, err
	}
	before := overlay.Revision()
	if s.Findings, err = c.host.Members.DryRun(ctx); err != nil {
		return nil, err
	}
	s.Members = members()
	err = c.stepUntilIdle(ctx, s)
	if overlay.Revision() != before {
		return &Simulation{Members: s.Members}, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	s.IsSettled = true
	return s, c.describe(ctx, s)
}

func assembleOn(overlay Overlay, config *rest.Config, options Options) (*controller, error) {
	options, err := options.forCluster(config)
	if err != nil {
		return nil, err
	}
	options.LeaderElect = false
	options.BackupStore = ""
	config = rest.CopyConfig(config)
	config.Wrap(overlay.Wrap)
	mgr, err := newManager(config, options, nil)
	if err != nil {
		return nil, err
	}
	events, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return assemble(options, clients{manager: mgr, cached: mgr.GetCache(), events: events, waitForKind: dialect.RequireKind, wrapMembers: overlay.Wrap})
}

// noteMembers returns a function that tells which members have been connected.
func (c *controller) noteMembers() func() map[string]*rest.Config {
	var mu sync.Mutex
	configs := map[string]*rest.Config{}
	c.host.Members.Subscribe(member.Subscriber{
		Connected: func(name string, connection *member.Connection) func(context.Context) {
			mu.Lock()
			defer mu.Unlock()
			configs[name] = connection.Config()
			return nil
		},
		Disconnected: func(string, *problem.Problem) {},
		Removed:      func(string) {},
	})
	return func() map[string]*rest.Config {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(configs)
	}
}

// startForSteps differs from fillCaches in that it goes through Startup, which the jobs ask whether all owners are known.
func (c *controller) startForSteps(ctx context.Context) (unseen []string, err error) {
	starters := c.starters
	c.starters = nil
	if _, err := c.fillCaches(ctx); err != nil {
		return nil, err
	}
	unavailable := make([]string, len(starters))
	for i, start := range starters {
		starters[i] = func(ctx context.Context) error {
			err := start(ctx)
			if errors.Is(err, dialect.ErrUnavailable) {
				unavailable[i] = err.Error()
				return nil
			}
			return err
		}
	}
	if err := c.host.Startup.Run(ctx, starters); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(unavailable, func(text string) bool { return text == "" }), nil
}

// stepUntilIdle lets produce finish before each step of deliver, so that a source which is about to be made does not count as missing.
func (c *controller) stepUntilIdle(ctx context.Context, s *Simulation) error {
	h := c.host
	for _, step := range h.Steps {
		if err := step(ctx); err != nil {
			s.Unseen = append(s.Unseen, err.Error())
		}
	}
	var last kube.Ref
	for step := range maxSteps {
		produced := h.Produce.Step(ctx)
		for owner, err := range produced {
			s.Remainders[owner] = produce.Remainder{}
			s.Failures[owner.Self()] = err
			last = owner.Self()
		}
		if step == 0 {
			h.Produce.CompleteClaims()
		}
		if len(produced) > 0 {
			continue
		}
		delivered := h.Deliver.Step(ctx)
		for ref, err := range delivered {
			s.Failures[ref] = err
			last = ref
		}
		if len(delivered) == 0 || ctx.Err() != nil {
			maps.DeleteFunc(s.Failures, func(_ kube.Ref, err error) bool { return err == nil })
			return ctx.Err()
		}
	}
	return fmt.Errorf("the job for %s does not come to rest; check that the cluster is not changing fast, and try again", last)
}

func (c *controller) describe(ctx context.Context, s *Simulation) (err error) {
	for owner := range s.Remainders {
		s.Remainders[owner], err = c.host.Produce.RemainderOf(ctx, owner)
		if err != nil {
			s.Failures[owner.Self()] = err
		}
	}
	for _, dryRun := range c.host.DryRuns {
		findings, err := dryRun(ctx)
		if err != nil {
			s.Unseen = append(s.Unseen, err.Error())
		}
		s.Findings = append(s.Findings, findings...)
	}
	findings, err := c.host.Deliver.DryRun(ctx)
	if err != nil {
		return err
	}
	isOfACopy := func(f owned.Finding) bool {
		return f.Verdict != owned.WouldRefuse && f.Verdict != owned.WouldWarn && f.Verdict != owned.WouldOrphan
	}
	s.Findings = append(s.Findings, slices.DeleteFunc(findings, isOfACopy)...)
	s.Links = c.host.Deliver.Links()
	if c.restarts != nil {
		s.Workloads, err = c.restarts.Forecasts(ctx)
	}
	return err
}
