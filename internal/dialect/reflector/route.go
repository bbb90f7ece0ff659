package reflector

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

func (r *reflector) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	meta, err := view.Meta(ctx, owner.Self())
	if meta == nil || requestOf(meta) == "" || markOf(meta) != nil {
		return nil, err
	}
	route := &deliver.Route{
		Instance: dialect.InstanceOf(name, meta), Source: meta.Ref,
		Projection: deliver.Projection{RefusedTypes: glob.List{"helm.sh*"}},
		Policy:     deliver.Policy{Whole: true, Stamp: stamp},
	}
	if glob.Parse(strings.ToLower(r.exclusions)).Match(meta.Namespace) {
		// A route all the same: with none, its mirrors would be deleted.
		route.Invalid = dialect.Withdrawn
		return route, nil
	}
	if route.Warnings, err = warningsOf(ctx, view, meta); err != nil {
		return nil, err
	}
	from, mirrors := meta.Annotations[reflects]
	source, invalid := dialect.ParseSource(meta.Kind, reflects, from)
	switch {
	case mirrors && invalid == nil:
		direct(route, meta, source)
		return route, nil
	case mirrors && strings.TrimSpace(from) != "":
		route.Warnings = append(route.Warnings, invalid)
	}
	switch {
	case isTrue(meta, allowed) && isTrue(meta, autoEnabled):
		automatic(route, meta)
	case len(route.Warnings) == 0:
		return nil, nil
	default:
		// Only to be warned. It selects nothing, so any mirrors that it had go.
		route.Consent = deliver.Anyone
	}
	return route, nil
}

func stamp(now time.Time, source *kube.Meta) map[string]string {
	return map[string]string{reflectedAt: now.UTC().Format("2006-01-02T15:04:05.9999999-07:00"), reflectedVersion: source.Version}
}

// direct completes the route of a mirror that a user made.
func direct(route *deliver.Route, mirror *kube.Meta, source kube.Ref) {
	refusal := problem.Wait(problem.NoConsent, "%s does not exist or does not allow namespace %s to mirror it; it needs %s: \"true\", and valid %s that cover it",
		source, mirror.Namespace, allowed, allowedNamespaces)
	route.Source, route.Policy.Conceal = source, refusal
	route.Projection.Annotations = map[string]string{autoReflects: "False"}
	dialect.Pull(route, mirror, reflects, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if request.Source == nil || !isTrue(request.Source, allowed) {
			return deliver.Grant{}, refusal
		}
		if permitted := scopeOf(request.Source, allowedNamespaces); len(permitted.patterns.Faults) > 0 || !permitted.has(request.Namespace) {
			return deliver.Grant{}, refusal
		}
		return deliver.Grant{Invitation: reflects}, nil
	})
}

// automatic completes the route of a source that makes its own mirrors.
func automatic(route *deliver.Route, source *kube.Meta) {
	permitted, wanted := scopeOf(source, allowedNamespaces), scopeOf(source, autoNamespaces)
	if len(permitted.patterns.Faults)+len(wanted.patterns.Faults) > 0 {
		// .NET may well have read it. To take it for no match would delete mirrors.
		route.Invalid = problem.Stall(problem.InvalidSpec, "the mirrors of %s are frozen until its patterns can be read", source.Ref)
		return
	}
	route.Policy.OnOwnerDeleted, route.Policy.Unmarked = deliver.Remove, true
	route.Partial = permitted.selectorFault != nil || wanted.selectorFault != nil
	route.Projection.Annotations = map[string]string{reflects: source.Path(), autoReflects: "True"}
	route.Destinations = []deliver.Destination{{Name: source.Name, Matches: func(namespace *corev1.Namespace) bool {
		return permitted.has(namespace) && wanted.has(namespace)
	}}}
	dialect.Push(route, source, requestOf, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		if target := request.Target; target != nil && markOf(target) == nil {
			if from, _ := dialect.ParseSource(target.Kind, reflects, target.Annotations[reflects]); from == source.Ref {
				return deliver.Grant{}, problem.Wait(problem.Conflict, "%s is a direct mirror", target.Ref)
			}
		}
		return deliver.Grant{}, nil
	})
}
