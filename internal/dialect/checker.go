package dialect

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	// checkDelay lets the objects that were applied together arrive before one of them is checked.
	checkDelay   = 200 * time.Millisecond
	checkWorkers = 4
)

// ErrTooEarly is from a check that depends on routes which have yet to be read.
var ErrTooEarly = errors.New("the controller is still starting")

// RoutesKnown is false while a running controller has yet to read some of the routes that there are.
func (h *Host) RoutesKnown() bool {
	if h.SeesOnlyFiles {
		return false
	}
	if !h.Startup.hasBegun() {
		return true // The command line runs no Starters, and loads the routes that it needs.
	}
	return h.Startup.Done() && h.Deliver.CaughtUp()
}

// Checker warns of a dialect's annotations that do not do what they say, on kinds that
// have no status. It has a queue of its own, so writing a warning never delays a copy.
type Checker struct {
	Dialect string
	// Kinds are kinds of the cluster's cache, or NamespaceKind.
	Kinds []kube.Kind
	// Concerns is a quick test for the objects that Check could warn of.
	Concerns func(*kube.Meta) bool
	Check    func(context.Context, *kube.Meta) ([]*problem.Problem, error)
}

// runningChecker is a Checker that has been installed.
type runningChecker struct {
	Checker
	host   *Host
	lookUp func(kube.Ref) *kube.Meta
	queue  *queue.Queue[kube.Ref]
	// announced has an *announcedOn for each object that has warnings.
	announced sync.Map
}

// Install has the warnings written as Events, and shown by `keyward status` and `keyward takeover`.
func (c Checker) Install(h *Host) Starter {
	running := c.lead(h, h.Cluster.Meta)
	h.DryRuns = append(h.DryRuns, running.dryRun)
	CheckManifests(h, c.checkManifest)
	for _, kind := range c.Kinds {
		h.Validators[KindAPI(c.Dialect, kind)] = running.validate
	}
	return running.follow
}

func (c Checker) checkManifest(ctx context.Context, meta *kube.Meta) (review problem.Review, err error) {
	if slices.Contains(c.Kinds, meta.Kind) && c.Concerns(meta) {
		review.Warnings, err = c.Check(ctx, meta)
	}
	if errors.Is(err, ErrTooEarly) {
		return review, nil
	}
	return review, err
}

// lead has the leader write the Events.
func (c Checker) lead(h *Host, lookUp func(kube.Ref) *kube.Meta) *runningChecker {
	running := &runningChecker{Checker: c, host: h, lookUp: lookUp}
	running.queue = queue.New(queue.Config[kube.Ref]{
		Name:    c.Dialect + "-annotations",
		Log:     h.Log,
		Job:     running.announce,
		Workers: checkWorkers,
		Tenant:  kube.Ref.Tenant,
	})
	h.Lead(running.queue.Run)
	return running
}

func (c *runningChecker) follow(ctx context.Context) error {
	c.host.Cluster.Subscribe(func(ref kube.Ref) { c.consider(ref, c.host.Cluster.Meta(ref)) })
	if !slices.Contains(c.Kinds, NamespaceKind) {
		return nil
	}
	return Follow(ctx, c.host, &corev1.Namespace{}, func(namespace *corev1.Namespace) {
		meta := metaOfNamespace(namespace)
		c.consider(meta.Ref, meta)
	})
}

// consider queues an object that may need a warning, or may have had one. meta is nil if it has gone.
func (c *runningChecker) consider(ref kube.Ref, meta *kube.Meta) {
	if !slices.Contains(c.Kinds, ref.Kind) {
		return
	}
	_, hadWarnings := c.announced.Load(ref)
	if hadWarnings || meta != nil && c.Concerns(meta) {
		c.queue.AddAfter(checkDelay, ref)
	}
}

// metaOfNamespace treats a Namespace as an object inside itself, because its users look for its Events there.
func metaOfNamespace(namespace *corev1.Namespace) *kube.Meta {
	return &kube.Meta{
		Ref: kube.Ref{Kind: NamespaceKind, Namespace: namespace.Name, Name: namespace.Name},
		UID: namespace.UID, Labels: namespace.Labels, Annotations: namespace.Annotations,
	}
}

// find returns nil for an object that is gone, or is not ours to look at.
func (c *runningChecker) find(ctx context.Context, ref kube.Ref) (*kube.Meta, error) {
	if ref.Kind != NamespaceKind || !c.host.Cluster.Watches(ref.Name) {
		return c.lookUp(ref), nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, c.host.Views.Cached, "", ref.Name)
	if namespace == nil {
		return nil, err
	}
	return metaOfNamespace(namespace), nil
}

func (c *runningChecker) warningsOf(ctx context.Context, ref kube.Ref) (*kube.Meta, []*problem.Problem, error) {
	meta, err := c.find(ctx, ref)
	if meta == nil || !c.Concerns(meta) {
		return nil, nil, err
	}
	warnings, err := c.Check(ctx, meta)
	return meta, warnings, err
}

// announce is the job for one object.
func (c *runningChecker) announce(ctx context.Context, ref kube.Ref) error {
	meta, warnings, err := c.warningsOf(ctx, ref)
	switch {
	case errors.Is(err, ErrTooEarly):
		c.queue.AddAfter(checkDelay, ref)
		return nil
	case err != nil:
		return err
	case len(warnings) == 0:
		c.announced.Delete(ref)
		return nil
	}
	about := corev1.ObjectReference{APIVersion: apiVersionOf(ref.Kind), Kind: string(ref.Kind), Namespace: ref.Namespace, Name: ref.Name, UID: meta.UID}
	c.host.Events.Announce(ctx, about, c.announcedFor(meta), true, warnings...)
	// If the object was deleted during the check, that event found no entry to clean up, so it is done here.
	if now, _ := c.find(ctx, ref); now == nil {
		c.announced.Delete(ref)
	}
	return nil
}

// announcedOn is what one instance of an object has been told.
type announcedOn struct {
	uid types.UID
	event.Announced
}

// announcedFor starts afresh for an object that has been re-created, as its Events went with the former one.
func (c *runningChecker) announcedFor(meta *kube.Meta) *event.Announced {
	if stored, found := c.announced.Load(meta.Ref); found && stored.(*announcedOn).uid == meta.UID {
		return &stored.(*announcedOn).Announced
	}
	fresh := &announcedOn{uid: meta.UID}
	c.announced.Store(meta.Ref, fresh)
	return &fresh.Announced
}

func apiVersionOf(kind kube.Kind) string {
	switch {
	case kind == NamespaceKind:
		return "v1"
	case slices.Contains(workload.Kinds, kind):
		return workload.Resources[kind].GroupVersion().String()
	}
	return kind.APIVersion()
}

func (c *runningChecker) validate(ctx context.Context, owner owned.Owner) (refusal *problem.Problem, warnings []*problem.Problem, err error) {
	_, warnings, err = c.warningsOf(ctx, owner.Self())
	return nil, warnings, err
}

func (c *runningChecker) dryRun(ctx context.Context) (findings []owned.Finding, err error) {
	var refs []kube.Ref
	for meta := range c.host.Cluster.All() {
		refs = append(refs, meta.Ref)
	}
	var namespaces corev1.NamespaceList
	if err := c.host.Views.Cached.List(ctx, &namespaces); err != nil {
		return nil, err
	}
	for _, namespace := range namespaces.Items {
		refs = append(refs, metaOfNamespace(&namespace).Ref)
	}
	for _, ref := range refs {
		if !slices.Contains(c.Kinds, ref.Kind) {
			continue
		}
		_, warnings, err := c.warningsOf(ctx, ref)
		if err != nil {
			return nil, err
		}
		for _, warning := range warnings {
			findings = append(findings, owned.Warning(KindAPI(c.Dialect, ref.Kind).Owner(ref.Namespace, ref.Name), ref, warning))
		}
	}
	return findings, nil
}
