package deliver

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// source holds the one object that any number of routes copy, so that a change
// costs one read. It lives for as long as a route names it.
type source struct {
	ref    kube.Ref
	mu     sync.Mutex
	object *kube.Object
}

// load returns the source, no older than the cache, or nil if there is none.
func (s *source) load(ctx context.Context, cluster *kube.Cluster) (*kube.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	meta := cluster.Meta(s.ref)
	switch {
	case meta == nil:
		s.object = nil
	case s.object == nil || s.object.Version != meta.Version:
		object, err := cluster.Read(ctx, s.ref)
		if err != nil {
			return nil, err
		}
		s.object = object
	}
	return s.object, nil
}

// supply is what a route has to deliver now: content, or the reason for none.
type supply struct {
	source  *kube.Object
	content *owned.Content
	// version changes whenever a source does.
	version string
	former  sensitive.Data
	// account is set if the content is a token Secret for a member to fill.
	account string
	// problem may accompany content that is incomplete.
	problem *problem.Problem
}

// ownSupplyOf is the supply as far as the route's owner may be told of it. It is
// zero for a route whose source is someone else's, or that has no single source.
func (e *Engine) ownSupplyOf(ctx context.Context, route *Route, sources []*source) supply {
	if route.Invalid != nil || route.Policy.Conceal != nil || route.Blend != nil {
		return supply{}
	}
	return e.supplyOf(ctx, route, sources[0], route.onlyMints())
}

func (e *Engine) supplyOf(ctx context.Context, route *Route, from *source, mint bool) supply {
	if _, err := e.Views.Cached.Meta(ctx, route.Source); err != nil {
		return supply{problem: problem.From(err)}
	}
	object, err := from.load(ctx, e.Cluster)
	switch {
	case err != nil:
		return supply{problem: problem.From(err)}
	case object == nil:
		return supply{problem: route.concealed(problem.Wait(problem.SourceMissing, "%s does not exist; create it, or name another source", route.Source))}
	case object.Type == kube.LedgerType:
		return supply{source: object, problem: kube.NotAnInput(route.Source)}
	case object.Type == corev1.SecretTypeServiceAccountToken && mint:
		return e.blankToken(route, object)
	case object.Type == corev1.SecretTypeServiceAccountToken && object.Data[corev1.ServiceAccountTokenKey].Len() == 0:
		return supply{source: object, problem: problem.Wait(problem.TokenPending, "Kubernetes has not put a token in %s yet", route.Source)}
	}
	content, p := route.Projection.apply(object, e.NeverCopied)
	if p != nil {
		return supply{source: object, problem: p}
	}
	if kube.GrantsCredential(content.Type) && !e.Trusted.Match(route.Source.Namespace) {
		return supply{source: object, problem: problem.Stall(problem.ForbiddenType,
			"%s has type %s, which can grant access to the cluster; an administrator must add %s to --trusted-namespaces",
			route.Source, content.Type, route.Source.Namespace)}
	}
	if content.Whole = route.Policy.Whole; route.Policy.Collected {
		content.Controller = route.ControllerReference()
	}
	return supply{source: object, content: content, version: object.Version, problem: route.Projection.missingKeys(object)}
}

func (e *Engine) blendOf(ctx context.Context, c claim, target kube.Ref) (s supply) {
	var objects []*kube.Object
	for _, from := range c.sources {
		object, err := from.load(ctx, e.Cluster)
		if err != nil {
			return supply{problem: problem.From(err)}
		}
		if object != nil && object.Type != kube.LedgerType {
			objects, s.version = append(objects, object), s.version+" "+object.Version
		}
	}
	digest, err := e.Cluster.Digest(ctx, target)
	if err != nil {
		return supply{problem: problem.From(err)}
	}
	mixture, p := c.route.Blend.Mix(objects, digest)
	s.content, s.former, s.problem = &mixture.Content, mixture.Former, p
	return s
}
