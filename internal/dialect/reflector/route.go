package reflector

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

func (r *reflector) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	meta, err := view.Meta(ctx, owner.Self())
	if meta == nil || requestOf(meta) == "" || markOf(meta) != nil {
		return nil, err
	}
	route := &deliver.Route{
		Instance: dialect.InstanceOf(name, meta), Source: meta.Ref,
		Projection: deliver.Projection{RefusedTypes: glob.List{"helm.sh*"}},
		Policy:     deliver.Policy{Whole: true, OnUnselected: deliver.Remove},
		Stamper:    stamper{},
	}
	if r.excludes(meta.Namespace) {
		// It still gets a route, because without one its mirrors would be deleted.
		route.Invalid = dialect.Withdrawn
		return route, nil
	}
	source, invalid := dialect.ParseSource(meta.Kind, reflects, meta.Annotations[reflects])
	switch {
	case invalid == nil:
		r.direct(route, meta, source)
	case isTrue(meta, allowed) && isTrue(meta, autoEnabled):
		automatic(route, meta)
	default:
		return nil, nil
	}
	return route, nil
}

// stamper writes the annotations by which Reflector knows that a mirror is current.
type stamper struct{}

func (stamper) Stamp(now time.Time, source *kube.Meta) map[string]string {
	return map[string]string{reflectedAt: now.UTC().Format("2006-01-02T15:04:05.9999999-07:00"), reflectedVersion: source.Version}
}

func (stamper) Bookkeeping() []string { return []string{reflectedAt, reflectedVersion} }

// direct completes the route of a mirror that a user made.
func (r *reflector) direct(route *deliver.Route, mirror *kube.Meta, source kube.Ref) {
	refusal := problem.Wait(problem.NoConsent, "%s does not exist or does not allow namespace %s to mirror it; it needs %s: \"true\", and valid %s that cover it",
		source, mirror.Namespace, allowed, allowedNamespaces)
	route.Source = source
	route.Policy.Conceal = refusal
	route.Projection.Annotations = map[string]string{autoReflects: "False"}
	dialect.Pull(route, mirror, reflects, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if request.Source == nil || !isTrue(request.Source, allowed) {
			return deliver.Grant{}, refusal
		}
		permitted := scopeOf(request.Source, allowedNamespaces)
		if len(permitted.patterns.Faults) > 0 {
			return deliver.Grant{}, refusal
		}
		covered, err := permitted.has(request.Namespace)
		if err != nil {
			// Only the source is told the cause, which would show the mirror's owner that it exists.
			r.overruns.Add(queue.Prompt, source)
		}
		if !covered {
			return deliver.Grant{}, refusal
		}
		return deliver.Grant{Invitation: reflects}, nil
	})
}

// automatic completes the route of a source that makes its own mirrors.
func automatic(route *deliver.Route, source *kube.Meta) {
	permitted, wanted := scopeOf(source, allowedNamespaces), scopeOf(source, autoNamespaces)
	if len(permitted.patterns.Faults)+len(wanted.patterns.Faults) > 0 {
		// Reflector may have been able to read the pattern. Treating it as matching nothing would delete its mirrors.
		route.Invalid = problem.Stall(problem.InvalidSpec, "the mirrors of %s are frozen until its patterns can be read", source.Ref)
		return
	}
	route.Policy.OnOwnerDeleted = deliver.Remove
	route.Policy.Unmarked = true
	route.Partial = permitted.selectorFault != nil || wanted.selectorFault != nil
	route.Projection.Annotations = map[string]string{reflects: source.Path(), autoReflects: "True"}
	route.Destinations = []deliver.Destination{{Name: source.Name, Matches: func(namespace *corev1.Namespace) bool {
		// If the match was given up, the namespace becomes a target whose consent fails. It then keeps any mirror that it has.
		chosen, err := inBoth(permitted, wanted, namespace)
		return chosen || err != nil
	}}}
	route.Choices = choicesOf(permitted, wanted)
	dialect.Push(route, source, requestOf, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if _, err := inBoth(permitted, wanted, request.Namespace); err != nil {
			return deliver.Grant{}, overrun(source.Ref)
		}
		if target := request.Target; target != nil && markOf(target) == nil {
			if from, _ := dialect.ParseSource(target.Kind, reflects, target.Annotations[reflects]); from == source.Ref {
				return deliver.Grant{}, problem.Wait(problem.Conflict, "%s is a direct mirror", target.Ref)
			}
		}
		return deliver.Grant{}, nil
	})
}

// overrun is a Transient problem, because the engine removes no copy for one of those.
func overrun(source kube.Ref) *problem.Problem {
	return problem.Retry(problem.TooLarge, "a pattern of %s takes too much work to match, so the mirrors that depend on it are neither written nor removed; "+
		"simplify it, and above all its nested repetitions", source)
}

// reportOverrun is the job that tells a source why a direct mirror is not kept current.
func (r *reflector) reportOverrun(ctx context.Context, source kube.Ref) error {
	if meta := r.host.Cluster.Meta(source); meta != nil {
		p := overrun(source)
		r.host.Events.RecordOnce(ctx, dialect.InstanceOf(name, meta).Reference(), event.Warning(string(p.Reason), "%s", p.Message))
	}
	return nil
}
