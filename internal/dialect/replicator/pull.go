package replicator

import (
	"context"
	"strconv"
	"strings"
	"time"

	"keyward.dev/keyward/internal/dialect"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
)

// annotated translates objects that carry replicator's annotations.
type annotated struct{ dialect.Annotated }

func (annotated) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	meta, err := view.Meta(ctx, kube.Ref{Kind: kube.Kind(owner.Kind), Namespace: owner.Namespace, Name: owner.Name})
	if meta == nil {
		return nil, err
	}
	if _, pulls := requestOf(meta); !pulls {
		return nil, nil
	}
	return pullRoute(meta), nil
}

func pullRoute(target *kube.Meta) *deliver.Route {
	route := &deliver.Route{Instance: dialect.InstanceOf(name, target)}
	from := target.Annotations[replicateFrom]
	namespace, sourceName, _ := strings.Cut(from, "/")
	route.Source = kube.Ref{Kind: target.Kind, Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(sourceName)}
	if len(validation.IsDNS1123Label(route.Source.Namespace))+len(validation.IsDNS1123Subdomain(route.Source.Name)) > 0 {
		route.Invalid = problem.Stall(problem.InvalidSpec, "%s is %.100q; write it as namespace/name", replicateFrom, from)
		return route
	}

	refusal := problem.Wait(problem.NoConsent, "%s does not exist or does not allow namespace %s to copy it; it needs %s: \"true\" and %s",
		route.Source, target.Namespace, allowed, allowedNamespaces)
	route.Destinations = []deliver.Destination{{Name: target.Name, Named: []string{target.Namespace}}}
	route.Projection.KeysAnnotation = replicatedKeys
	route.Policy = deliver.Policy{OnSourceMissing: deliver.Remove, Conceal: refusal, Stamp: stamp}
	route.Consent = func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		// The route may be a moment older than the target.
		if request.Target == nil || request.Target.Annotations[replicateFrom] != from {
			return deliver.Grant{}, dialect.Withdrawn
		}
		// A source that is gone has refused nothing: what it gave is taken back.
		if request.Source != nil && !permits(request.Source, target.Namespace) {
			return deliver.Grant{}, refusal
		}
		return deliver.Grant{Invitation: replicateFrom, Inherited: glob.Parse(request.Target.Annotations[replicatedKeys])}, nil
	}
	return route
}

func permits(source *kube.Meta, namespace string) bool {
	on, _ := strconv.ParseBool(strings.TrimSpace(source.Annotations[allowed]))
	return on && parsePatterns(source.Annotations[allowedNamespaces]).match(namespace)
}

// stamp is the bookkeeping with which replicator could take over again.
func stamp(now time.Time, source *kube.Meta) map[string]string {
	return map[string]string{replicatedAt: now.UTC().Format(time.RFC3339), replicatedVersion: source.Version}
}
