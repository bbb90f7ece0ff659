package native

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// addWarnings has a route tell of the parts of its delivery that do nothing.
func (d deliveries) addWarnings(delivery *v1alpha1.SecretDelivery, route *deliver.Route) {
	route.Warnings = dialect.CheckOwnerAnnotations(kube.Kind(deliveryAPI.Kind), delivery)
	if route.Invalid != nil {
		d.exclusions.set(route.Owner, nil)
		return
	}
	destinations, projection := delivery.Spec.To, route.Projection
	var excluded glob.List
	for i, to := range destinations {
		route.Warnings = append(route.Warnings, checkDestination(i, to, route.Source.Kind)...)
		if to.Namespaces != nil {
			route.Choices = append(route.Choices, choicesOf(fieldOf(i, "namespaces"), to.Namespaces, to.Clusters != nil)...)
		}
		if to.Namespaces != nil && to.Clusters == nil {
			excluded = append(excluded, glob.Of(to.Namespaces.Exclude)...)
		}
	}
	d.exclusions.set(route.Owner, excluded)
	route.Review = func(ctx context.Context, source *kube.Object) ([]*problem.Problem, error) {
		idle, err := d.idleExclusions(ctx, destinations)
		if err != nil {
			return nil, err
		}
		unmatched, err := d.unmatchedMembers(ctx, destinations)
		return slices.Concat(checkProjection(projection, source, d.host.Deliver.NeverCopied), idle, unmatched), err
	}
}

func fieldOf(destination int, field string) string {
	return fmt.Sprintf("spec.to[%d].%s", destination, field)
}

// checkProjection needs the source, and finds nothing if that is nil.
func checkProjection(projection deliver.Projection, source *kube.Object, neverCopied glob.List) []*problem.Problem {
	if source == nil {
		return nil
	}
	unused := projection.UnusedOn(source, neverCopied)
	return slices.Concat(
		dialect.Doubts("spec.keys.exclude", unused.Exclude...),
		dialect.Doubts("spec.keys.include", unused.Include...),
		dialect.Doubts("spec.keys.rename", unused.Rename...),
		dialect.Doubts("spec.copyMetadata.labels", unused.CopyLabels...),
		dialect.Doubts("spec.copyMetadata.annotations", unused.CopyAnnotations...),
	)
}

func checkDestination(i int, to v1alpha1.Destination, kind kube.Kind) []*problem.Problem {
	warnings := slices.Concat(
		namedAndExcluded(fieldOf(i, "namespaces.names"), to.Namespaces),
		namedAndExcluded(fieldOf(i, "clusters.names"), (*v1alpha1.NamespaceSelection)(to.Clusters)),
	)
	if to.Tokens != "" && kind != kube.Secret {
		warnings = append(warnings, dialect.Doubts(fieldOf(i, "tokens"), fmt.Errorf("it has no effect on a %s; remove it", kind))...)
	}
	return warnings
}

func namedAndExcluded(field string, selection *v1alpha1.NamespaceSelection) []*problem.Problem {
	if selection == nil {
		return nil
	}
	excluded := glob.Of(selection.Exclude)
	var causes []error
	for _, item := range glob.Of(selection.Names) {
		if glob.IsLiteral(item) && excluded.Match(item) {
			causes = append(causes, fmt.Errorf("%q gets no copy, because exclude outranks it; remove one of the two", item))
		}
	}
	return dialect.Doubts(field, causes...)
}

// choicesOf returns a selection's globs and its selector. A name that is missing is a problem, not a warning.
func choicesOf(field string, selection *v1alpha1.NamespaceSelection, onMembers bool) (choices []deliver.Choice) {
	for _, item := range glob.Of(selection.Names).Wildcards() {
		matches := func(namespace *corev1.Namespace) bool { return glob.List{item}.Match(namespace.Name) }
		choices = append(choices, deliver.Choice{Field: field + ".names", Text: item, Matches: matches, OnMembers: onMembers})
	}
	selector, err := metav1.LabelSelectorAsSelector(selection.Selector)
	if err != nil || selection.Selector == nil {
		return choices
	}
	// Labels that cannot be read may match.
	matches := func(namespace *corev1.Namespace) bool {
		return namespace.Labels == nil || selector.Matches(labels.Set(namespace.Labels))
	}
	return append(choices, deliver.Choice{Field: field + ".selector", Text: selector.String(), Matches: matches, OnMembers: onMembers})
}

// idleExclusions warns of exclusions that match no namespace of this cluster.
func (d deliveries) idleExclusions(ctx context.Context, destinations []v1alpha1.Destination) (warnings []*problem.Problem, err error) {
	var names []string
	for i, to := range destinations {
		if to.Clusters != nil || to.Namespaces == nil || len(to.Namespaces.Exclude) == 0 {
			continue
		}
		if names == nil {
			names, err = namespaceNames(ctx, d.host)
			if err != nil {
				return nil, err
			}
		}
		warnings = append(warnings, unmatchedExclusions(fieldOf(i, "namespaces.exclude"), to.Namespaces.Exclude, "namespace", names)...)
	}
	return warnings, nil
}

func unmatchedExclusions(field string, exclude []v1alpha1.NamespacePattern, noun string, names []string) []*problem.Problem {
	var causes []error
	for _, item := range glob.Of(exclude) {
		if !slices.ContainsFunc(names, glob.List{item}.Match) {
			causes = append(causes, fmt.Errorf("%q matches no %s, so it keeps nothing back; correct it, unless that %[2]s is still to come", item, noun))
		}
	}
	return dialect.Doubts(field, causes...)
}

// unmatchedMembers warns of the globs, selectors and exclusions that match no MemberCluster.
func (d deliveries) unmatchedMembers(ctx context.Context, destinations []v1alpha1.Destination) (warnings []*problem.Problem, err error) {
	if !slices.ContainsFunc(destinations, func(to v1alpha1.Destination) bool { return to.Clusters != nil }) {
		return nil, nil
	}
	var clusters v1alpha1.MemberClusterList
	if err := d.host.Views.Cached.List(ctx, &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	// Members are chosen as namespaces are.
	var members []*corev1.Namespace
	var names []string
	for _, cluster := range clusters.Items {
		members = append(members, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.Name, Labels: labels.Merge(cluster.Labels, nil)}})
		names = append(names, cluster.Name)
	}
	for i, to := range destinations {
		if to.Clusters == nil {
			continue
		}
		for _, choice := range choicesOf(fieldOf(i, "clusters"), (*v1alpha1.NamespaceSelection)(to.Clusters), false) {
			if !slices.ContainsFunc(members, choice.Matches) {
				cause := fmt.Errorf("%.80q matches no member; correct it, unless that member is still to come", choice.Text)
				warnings = append(warnings, dialect.Doubts(choice.Field, cause)...)
			}
		}
		warnings = append(warnings, unmatchedExclusions(fieldOf(i, "clusters.exclude"), to.Clusters.Exclude, "member", names)...)
	}
	return warnings, nil
}

// exclusions has a delivery report again when a namespace that it excludes comes
// or goes. Such a namespace is no target, so the engine has no reason to.
type exclusions struct {
	host    *dialect.Host
	mu      sync.Mutex
	byOwner map[owned.Owner]glob.List
}

func (e *exclusions) set(owner owned.Owner, excluded glob.List) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(excluded) == 0 {
		delete(e.byOwner, owner)
	} else {
		e.byOwner[owner] = excluded
	}
}

// all returns a copy. Matching tenants' globs takes time, and every translation needs the lock.
func (e *exclusions) all() map[owned.Owner]glob.List {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.byOwner)
}

func (e *exclusions) follow(ctx context.Context) error {
	return dialect.Follow(ctx, e.host, &corev1.Namespace{}, func(namespace *corev1.Namespace) {
		for owner, excluded := range e.all() {
			if excluded.Match(namespace.Name) {
				e.host.Deliver.RefreshStatus(owner)
			}
		}
	})
}
