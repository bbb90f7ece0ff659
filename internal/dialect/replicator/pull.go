package replicator

import (
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// pull completes the route of an object that asks to be filled.
func (r *replicator) pull(route *deliver.Route, target *kube.Meta) {
	from := target.Annotations[replicateFrom]
	route.Source, route.Invalid = dialect.ParseSource(target.Kind, replicateFrom, from)
	if route.Invalid != nil {
		// A route with no consent leaves what the target holds as it is.
		route.Consent = nil
		route.Policy = deliver.Policy{}
		return
	}
	remedy := ""
	if target.Kind == kube.ConfigMap {
		remedy = ", or Keyward needs --replicator-permissive"
	}
	refusal := problem.Wait(problem.NoConsent, "%s does not exist or does not allow namespace %s to copy it; it needs %s: \"true\" and %s%s",
		route.Source, target.Namespace, allowed, allowedNamespaces, remedy)

	route.Policy = deliver.Policy{OnSourceMissing: deliver.Remove, OnUnselected: deliver.Remove, Conceal: refusal}
	if target.Kind == kube.RoleBinding {
		route.Projection.Include = glob.List{kube.SubjectsKey}
	}
	dialect.Pull(route, target, replicateFrom, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		// A missing source is not a refusal. OnSourceMissing then removes the keys that came from it.
		if request.Source != nil && !r.permits(request.Source, target.Namespace) {
			return deliver.Grant{}, refusal
		}
		inherited := keysOf(request.Target)
		if target.Kind == kube.RoleBinding {
			inherited = route.Projection.Include
		}
		return deliver.Grant{Invitation: replicateFrom, Inherited: inherited}, nil
	})
}

func (r *replicator) permits(source *kube.Meta, namespace string) bool {
	if r.allowAll || r.permissive && source.Kind == kube.ConfigMap {
		return true
	}
	on, _ := strconv.ParseBool(strings.TrimSpace(source.Annotations[allowed]))
	return on && listed(patternsOf(source, allowedNamespaces), namespace)
}

// listed reports whether a list has a namespace. replicator's lists are RE2, so no match can fail.
func listed(list pattern.List, namespace string) bool {
	matched, _ := list.Match(namespace)
	return matched
}
