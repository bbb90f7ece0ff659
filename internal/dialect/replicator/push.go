package replicator

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/consent"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// push completes the route of an object that asks to be copied.
func (r *replicator) push(route *deliver.Route, source *kube.Meta) {
	route.Policy = deliver.Policy{
		OnOwnerDeleted: deliver.Remove, OnUnselected: deliver.Remove,
		ConflictHint: ", annotate it with " + v1alpha1.AnnotationFillFrom + ": " + source.Path() + ", or run Keyward with --replicator-permissive",
	}
	grantsAccess := source.Kind == kube.Role || source.Kind == kube.RoleBinding
	if grantsAccess && !r.permissive && !r.host.Trusted.Match(source.Namespace) {
		route.Invalid = problem.Stall(problem.NotPermitted, "a %s grants access wherever it is pushed; an administrator must add %s to --trusted-namespaces, or set --replicator-permissive",
			source.Kind, source.Namespace)
		return
	}
	to := r.reachOf(source)
	route.Destinations = []deliver.Destination{{Name: source.Name, Matches: to.has}}
	route.Partial = to.partial
	route.Choices = to.choices

	if copiesLabels(source) {
		route.Projection.CopyLabels = glob.List{"*"}
	}
	if keepsOwners(source) {
		route.Warnings = append(route.Warnings, dialect.Doubts(keepOwners, errors.New("a copy whose owner is in another namespace gets collected as garbage; use it only with cluster-scoped owners"))...)
	}
	dialect.Push(route, source, requestOf, func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		return r.mayPush(source, request.Target)
	})
	route.Recognize = func(target *kube.Meta) ([]string, bool) {
		return keysOf(target), isUnclaimedCopy(target) && couldHavePushed(source, target) && !r.cameFromAnother(target, source.Ref)
	}
}

// copiesLabels is false unless strip-labels is absent or says false, as with replicator.
func copiesLabels(source *kube.Meta) bool {
	strips, err := strconv.ParseBool(strings.TrimSpace(source.Annotations[stripLabels]))
	return !dialect.Has(source, stripLabels) || err == nil && !strips
}

func keepsOwners(source *kube.Meta) bool {
	return strings.TrimSpace(source.Annotations[keepOwners]) == "true"
}

// reach is the namespaces that a source is pushed to.
type reach struct {
	list     pattern.List
	selector labels.Selector
	excluded []*regexp.Regexp
	// partial says that some of it could not be read.
	partial bool
	choices []deliver.Choice
}

func (r *replicator) reachOf(source *kube.Meta) reach {
	list := patternsOf(source, replicateTo)
	to := reach{
		list:     list,
		selector: labels.Nothing(),
		excluded: r.excluded,
		partial:  len(list.Faults) > 0,
		choices:  dialect.Choices(replicateTo, list),
	}
	if !dialect.Has(source, replicateToMatching) {
		return to
	}
	selector, err := pattern.ParseSelector(source.Annotations[replicateToMatching])
	if err != nil {
		to.partial = true
		return to
	}
	to.selector = selector
	to.choices = append(to.choices, dialect.SelectorChoice(replicateToMatching, selector))
	return to
}

func (r reach) has(namespace *corev1.Namespace) bool {
	chosen := listed(r.list, namespace.Name) || r.selector.Matches(labels.Set(namespace.Labels))
	return chosen && !slices.ContainsFunc(r.excluded, func(e *regexp.Regexp) bool { return e.MatchString(namespace.Name) })
}

func (r *replicator) mayPush(source, target *kube.Meta) (deliver.Grant, *problem.Problem) {
	mark := owned.Delivered.Read(target)
	// merged says that we have pushed onto someone else's object before.
	merged := mark != nil && mark.Invitation == replicatedVersion
	isForeign := target != nil && mark == nil && !isUnclaimedCopy(target)
	switch {
	case dialect.Has(target, replicateFrom):
		return deliver.Grant{}, problem.Wait(problem.Conflict, "%s pulls its own content", target.Ref)
	case pushes(target):
		return deliver.Grant{}, problem.Stall(problem.Conflict, "%s is itself pushed to other namespaces, so nothing is pushed onto it; remove one of the two annotations", target.Ref)
	case consent.Invites(target, source.Namespace, source.Name):
		return deliver.Grant{Invitation: v1alpha1.AnnotationFillFrom, Inherited: keysOf(target)}, nil
	case merged && !r.permissive:
		return deliver.Grant{}, problem.Stall(problem.NotPermitted, "%s is not a copy, and is no longer written to without --replicator-permissive", target.Ref)
	case merged || r.permissive && isForeign:
		// Nobody has asked for this write, so replicator's own annotation is recorded as the invitation.
		return deliver.Grant{Invitation: replicatedVersion, Inherited: keysOf(target)}, nil
	}
	return deliver.Grant{}, nil
}

// namesakes returns the push sources that a copy could have come from.
func (r *replicator) namesakes(target *kube.Meta) []*kube.Meta {
	return slices.DeleteFunc(r.owners.Named(target.Kind, target.Name), func(source *kube.Meta) bool { return !pushes(source) })
}

// couldHavePushed is false for a source that came after the copy was last
// written. Otherwise anyone could seize an orphan, by making a source of its name.
func couldHavePushed(source, target *kube.Meta) bool {
	// A restore from a backup creates both anew, in no set order.
	const restoreSpan = time.Minute
	written, _ := time.Parse(time.RFC3339, target.Annotations[replicatedAt])
	return !source.Created.After(written) || source.Created.Before(target.Created.Add(restoreSpan))
}

// cameFromAnother settles a tie between sources by the version that the copy records.
func (r *replicator) cameFromAnother(target *kube.Meta, source kube.Ref) bool {
	return slices.ContainsFunc(r.namesakes(target), func(other *kube.Meta) bool {
		return other.Ref != source && other.Version == target.Annotations[replicatedVersion]
	})
}

// sourceOf returns a source that still pushes target, or nil.
func (r *replicator) sourceOf(target *kube.Meta, namespace *corev1.Namespace) *kube.Meta {
	for _, source := range r.namesakes(target) {
		if couldHavePushed(source, target) && r.reachOf(source).has(namespace) {
			return source
		}
	}
	return nil
}
