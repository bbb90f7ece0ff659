package replicator

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/pattern"
	"keyward.dev/keyward/internal/problem"
)

func (r *replicator) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	meta, err := view.Meta(ctx, owner.Self())
	if meta == nil {
		return nil, err
	}
	route := &deliver.Route{Instance: dialect.InstanceOf(name, meta), Source: meta.Ref}
	if route.Warnings, err = warningsOf(ctx, view, meta); err != nil {
		return nil, err
	}
	// A route that is only there to warn selects nothing, so any copies that it had go.
	route.Consent, route.Policy.OnOwnerDeleted = deliver.Anyone, deliver.Remove
	switch {
	case has(meta, replicateFrom):
		r.pull(route, meta)
	case pushes(meta):
		r.push(route, meta)
	case isUnclaimedCopy(meta):
		namespace, err := kube.Find[corev1.Namespace](ctx, view, "", meta.Namespace)
		if namespace == nil || r.sourceOf(meta, namespace) != nil {
			return nil, err
		}
		route.Warnings = append(route.Warnings, problem.Stall(problem.Orphaned, "%s has replicator's bookkeeping, and no source pushes it; it is kept as it is, so delete it if it is a copy that nothing uses", meta.Ref))
	case len(route.Warnings) == 0:
		return nil, nil
	}
	if meta.Kind == kube.Secret || meta.Kind == kube.ConfigMap {
		route.Projection.KeysAnnotation = replicatedKeys
	} else {
		route.Projection.Exclude = glob.List{kube.AutomountKey}
	}
	route.Policy.Stamp = stamp
	return route, nil
}

// stamp is the bookkeeping with which replicator could take over again.
func stamp(now time.Time, source *kube.Meta) map[string]string {
	return map[string]string{replicatedAt: now.UTC().Format(time.RFC3339), replicatedVersion: source.Version}
}

// keysOf returns what replicator wrote in a target. Of the kinds that have no
// data it replaces the copied fields whole.
func keysOf(target *kube.Meta) []string {
	if target.Kind == kube.Secret || target.Kind == kube.ConfigMap {
		return glob.Parse(target.Annotations[replicatedKeys])
	}
	return copiedFields[target.Kind]
}

var copiedFields = map[kube.Kind][]string{
	kube.ServiceAccount: {kube.PullSecretsKey}, kube.Role: {kube.RulesKey}, kube.RoleBinding: {kube.RoleRefKey, kube.SubjectsKey},
}

// patternsOf reads a list of namespaces. replicator puts ^ before an item with no
// group, so a leading star repeats that. People rely on `*` and `*-dev`.
func patternsOf(meta *kube.Meta, annotation string) pattern.List {
	return pattern.Parse(meta.Annotations[annotation], func(item string) string {
		if strings.HasPrefix(item, "*") {
			return "." + item
		}
		return item
	})
}

// warningsOf tells what in an object's annotations may not do what was meant.
func warningsOf(ctx context.Context, view kube.View, meta *kube.Meta) (warnings []*problem.Problem, err error) {
	for _, annotation := range []string{replicateTo, allowedNamespaces} {
		list := patternsOf(meta, annotation)
		warnings = append(warnings, dialect.Doubts(annotation, append(list.Faults, list.Doubts...)...)...)
		differences, err := dialect.Differences(ctx, view, annotation, list, "replicator", func(item string) func(string) bool {
			ungrouped, err := regexp.Compile("^" + strings.TrimSuffix(strings.TrimPrefix(item, "^"), "$") + "$")
			return func(namespace string) bool { return err == nil && ungrouped.MatchString(namespace) }
		})
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, differences...)
	}
	if _, err := pattern.ParseSelector(meta.Annotations[replicateToMatching]); err != nil {
		warnings = append(warnings, dialect.Doubts(replicateToMatching, err)...)
	}
	switch on, err := strconv.ParseBool(strings.TrimSpace(meta.Annotations[allowed])); {
	case err != nil && has(meta, allowed):
		warnings = append(warnings, dialect.Doubts(allowed, errors.New(`it is neither "true" nor "false", and allows nothing`))...)
	case on && strings.TrimSpace(meta.Annotations[allowedNamespaces]) == "":
		warnings = append(warnings, dialect.Doubts(allowed, errors.New("it allows nothing without "+allowedNamespaces))...)
	}
	return warnings, nil
}
