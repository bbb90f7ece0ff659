package karmada

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/api/compat/karmada/cluster"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

func (k *karmada) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	template, err := view.Meta(ctx, owner.Self())
	if template == nil {
		return nil, err
	}
	p, err := k.governor(ctx, view, template)
	if err != nil {
		return nil, err
	}
	// A route with no consent leaves its copies as they are.
	route := &deliver.Route{Instance: dialect.InstanceOf(name, template), Source: template.Ref}
	if p == nil {
		route.Invalid = dialect.Withdrawn
		if _, copies := k.host.Deliver.Knows(owner); copies {
			route.Invalid = problem.Stall(problem.Orphaned, "no policy selects %s any more, so its copies on members stay and are not updated; select it again, or delete it", template.Ref)
		}
		return route, nil
	}
	route.Invalid = p.refusal()
	if route.Invalid != nil {
		return route, nil //nolint:nilerr // a bad spec is a route too
	}
	clusters, err := clustersIn(ctx, view)
	if err != nil {
		return nil, err
	}
	route.Consent = k.consent(p, template, clusters)
	if slices.ContainsFunc(clusters, func(c cluster.Cluster) bool { return slices.Contains(credentialsOf(c.Spec), template.Ref) }) {
		route.Policy = deliver.Policy{OnOwnerDeleted: deliver.Remove, OnUnselected: deliver.Remove}
		route.Warnings = append(route.Warnings, problem.Stall(problem.NotPermitted, "%s is a member's credential, which is never propagated", template.Ref))
		return route, nil
	}
	p.propagate(route, clusters)
	return route, nil
}

// Deleted is false for a template that is older than this cluster. It was on a former hub, and may have yet to be restored here.
func (k *karmada) Deleted(ctx context.Context, created time.Time, _ string) (bool, error) {
	system, err := kube.Find[corev1.Namespace](ctx, k.host.Views.Cached, "", metav1.NamespaceSystem)
	return system != nil && !created.Before(system.CreationTimestamp.Time), err
}

// propagate completes the route of a template that p governs.
func (p *policy) propagate(route *deliver.Route, clusters []cluster.Cluster) {
	isAccount := route.Source.Kind == kube.ServiceAccount
	route.Note = claimAnnotations(p.claim())
	route.Projection = deliver.Projection{CopyLabels: glob.List{"*"}, CopyAnnotations: glob.List{"*"}, Labels: map[string]string{managedLabel: "true"}}
	route.Policy = deliver.Policy{
		OnOwnerDeleted: deliver.Remove, OnUnselected: deliver.Remove, Whole: !isAccount,
		ConflictHint: ", or set conflictResolution: Overwrite",
	}
	if p.PreserveResourcesOnDeletion {
		route.Policy.OnOwnerDeleted = deliver.Keep
		route.Policy.OnUnselected = deliver.Keep
	}
	if isAccount {
		route.Merger = pullSecretMerger{}
	}
	// Karmada recognises its copies by that label alone. UIDs cannot be used, since templates get new ones when they are moved to this hub.
	route.Recognize = func(target *kube.Meta) ([]string, bool) {
		return []string{kube.PullSecretsKey, kube.AutomountKey}, target.Labels[managedLabel] == "true"
	}

	route.Members = map[string]deliver.MemberDestination{}
	there := []deliver.Destination{{Name: route.Name, Named: []string{route.Namespace}, Mint: true}}
	open, closed := selectClusters(p.Placement, clusters)
	for i, member := range slices.Concat(open, closed) {
		some := p.Suspension.DispatchingOnClusters
		paused := p.Suspension.Dispatching || some != nil && slices.Contains(some.ClusterNames, member)
		route.Members[memberName(member)] = deliver.MemberDestination{Destinations: there, Paused: paused, Closed: i >= len(open)}
	}
}

// consent lets each namespace write to the namespace of the same name on a member.
// An administrator has agreed to that by registering the Cluster.
func (k *karmada) consent(p *policy, template *kube.Meta, clusters []cluster.Cluster) deliver.Consent {
	registered := sets.New[string]()
	for _, c := range clusters {
		registered.Insert(memberName(c.Name))
	}
	resolution := template.Annotations[conflictAnnotation]
	grant := deliver.Grant{
		CreateNamespace: true, AnyAccount: k.host.Trusted.Match(template.Namespace),
		Seize: resolution == "overwrite" || resolution != "abort" && p.ConflictResolution == "Overwrite",
	}
	asked := requestOf(template)
	return func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		// One edit can change both which policy matches and the value, and a member
		// that has left keeps what it has. Either way, this route is about to be replaced.
		if request.Source != nil && requestOf(request.Source) != asked || !registered.Has(request.Member) {
			return deliver.Grant{}, problem.Retry(problem.Progressing, "%s is being placed again", template.Ref)
		}
		return grant, nil
	}
}

// requestOf is all of a template that decides where it goes.
func requestOf(template *kube.Meta) string {
	return fmt.Sprintf("%s%q%s", template.UID, template.Labels, dialect.Summary(template, conflictAnnotation))
}
