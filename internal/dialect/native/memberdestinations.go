package native

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/consent"
	"keyward.dev/keyward/internal/kube"
)

func toClusters(delivery *v1alpha1.SecretDelivery) bool {
	return delivery != nil && slices.ContainsFunc(delivery.Spec.To, func(to v1alpha1.Destination) bool { return to.Clusters != nil })
}

// memberAccess is what the MemberClusters allow one delivery.
type memberAccess struct {
	delivery *v1alpha1.SecretDelivery
	terms    map[string]terms
	// choices is the destinations that are clusters, once they have been read.
	choices []clusterChoice
}

// terms is what one MemberCluster allows that delivery.
type terms struct {
	labels map[string]string
	// refusal is nil if the delivery's namespace is allowed at all.
	refusal *problem.Problem
	targets glob.List
	grant   deliver.Grant
}

// clusterChoice is one entry of spec.to.
type clusterChoice struct {
	v1alpha1.Destination
	// members selects the members, by the same rules as namespaces are selected.
	members deliver.Destination
	// onMember is the destination on each of them.
	onMember deliver.Destination
}

func (c clusterChoice) has(member string, labels map[string]string) bool {
	return c.members.Has(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: member, Labels: labels}})
}

// addMembers completes the route of a delivery that has clusters among its destinations.
func addMembers(ctx context.Context, view kube.View, delivery *v1alpha1.SecretDelivery, route *deliver.Route) error {
	var clusters v1alpha1.MemberClusterList
	if err := view.List(ctx, &clusters); err != nil {
		return err
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, view, "", delivery.Namespace)
	if namespace == nil {
		return cmp.Or(err, kube.ErrStale)
	}
	a := &memberAccess{delivery: delivery, terms: map[string]terms{}}
	for _, cluster := range clusters.Items {
		if cluster.DeletionTimestamp == nil {
			a.terms[cluster.Name] = termsOf(&cluster, namespace)
		}
	}
	route.Consent = a.consent(route.Consent, route.Source.Name)

	for i, to := range delivery.Spec.To {
		if to.Clusters == nil || route.Invalid != nil {
			continue
		}
		choice, err := choiceOf(to, route.Source)
		if to.Collect != nil && slices.ContainsFunc(a.choices, func(c clusterChoice) bool { return c.Collect != nil && *c.Collect == *to.Collect }) {
			err = errors.New("an earlier destination collects under the same name")
		}
		a.choices = append(a.choices, choice)
		if err != nil {
			invalidate(route, problem.Stall(problem.InvalidSpec, "spec.to[%d]: %v", i, err))
		}
	}
	if route.Invalid == nil {
		a.choose(route)
	}
	return nil
}

func termsOf(cluster *v1alpha1.MemberCluster, from *corev1.Namespace) terms {
	spec := cluster.Spec
	t := terms{
		labels: map[string]string{}, targets: glob.List{from.Name},
		grant: deliver.Grant{CreateNamespace: spec.CreateNamespaces, AnyAccount: spec.Tokens.ExistingAccounts, Collect: spec.Tokens.Collect},
	}
	if cluster.Labels != nil {
		t.labels = cluster.Labels
	}
	if !admits(spec.AllowedNamespaces, from) {
		t.refusal = problem.Wait(problem.NoConsent, "MemberCluster %s does not allow namespace %s; an administrator must add it to allowedNamespaces", cluster.Name, from.Name)
	}
	if checkAllowed(spec.AllowedNamespaces) != nil {
		t.refusal = problem.Retry(problem.InvalidMember, "MemberCluster %s has an invalid allowedNamespaces; an administrator must mend it", cluster.Name)
	}
	if len(spec.TargetNamespaces) > 0 {
		t.targets = nil
		for _, pattern := range spec.TargetNamespaces {
			t.targets = append(t.targets, strings.ReplaceAll(string(pattern), "{namespace}", from.Name))
		}
	}
	return t
}

func choiceOf(to v1alpha1.Destination, source kube.Ref) (choice clusterChoice, err error) {
	choice.Destination = to
	choice.members, err = destinationOf("", (*v1alpha1.NamespaceSelection)(to.Clusters))
	if err != nil {
		return choice, err
	}
	namespaces := cmp.Or(to.Namespaces, &v1alpha1.NamespaceSelection{Names: []v1alpha1.NamespacePattern{v1alpha1.NamespacePattern(source.Namespace)}})
	choice.onMember, err = destinationOf(cmp.Or(string(to.Name), source.Name), namespaces)
	if err != nil {
		return choice, err
	}
	choice.onMember.Mint = to.Tokens != v1alpha1.TokenShare
	namesOneNamespace := choice.onMember.Matches == nil && len(choice.onMember.Named) == 1
	if to.Collect != nil && (source.Kind != kube.Secret || !namesOneNamespace) {
		return choice, errors.New("collect is for a token Secret that goes to one namespace of each member, named exactly")
	}
	return choice, nil
}

// choose gives the route a destination for each member that it names or matches.
func (a *memberAccess) choose(route *deliver.Route) {
	route.Members = map[string]deliver.MemberDestination{}
	for _, choice := range a.choices {
		for _, member := range choice.members.Named {
			route.Members[member] = deliver.MemberDestination{Named: true, Refusal: unregistered(member)}
		}
	}
	for member, t := range a.terms {
		destination := deliver.MemberDestination{Named: route.Members[member].Named, Refusal: t.refusal}
		for _, choice := range a.choices {
			if !choice.has(member, t.labels) {
				continue
			}
			if t.refusal == nil {
				destination.Destinations = append(destination.Destinations, choice.onMember)
			}
			route.Members[member] = destination
			if choice.Collect != nil && t.refusal == nil && t.targets.Match(choice.onMember.Named[0]) {
				route.Destinations = append(route.Destinations, deliver.Destination{
					Name: choice.Collect.Name + "-" + member, Named: []string{route.Namespace},
					Collect: kube.Ref{Kind: kube.Secret, Namespace: choice.onMember.Named[0], Name: choice.onMember.Name, Member: member},
				})
			}
		}
	}
}

// unregistered is a Transient problem, so that deleting a MemberCluster causes no copy to be removed.
func unregistered(member string) *problem.Problem {
	return problem.Retry(problem.MemberMissing, "MemberCluster %s does not exist; have it joined, or stop naming it", member)
}

// consent applies the MemberClusters' terms to every request that concerns a member, and onHub to the rest.
func (a *memberAccess) consent(onHub deliver.Consent, source string) deliver.Consent {
	from := a.delivery.Namespace
	return func(request deliver.Request) (deliver.Grant, *problem.Problem) {
		member := cmp.Or(request.Member, request.CollectedFrom)
		t, registered := a.terms[member]
		switch {
		case member == "":
			return onHub(request)
		case !registered:
			return deliver.Grant{}, unregistered(member)
		case t.refusal != nil:
			return deliver.Grant{}, t.refusal
		case request.Member == "" && !t.grant.Collect:
			return deliver.Grant{}, problem.Wait(problem.NoConsent, "MemberCluster %s does not allow tokens to be collected; an administrator must set tokens.collect", member)
		case request.Member == "":
			return onHub(request)
		case !t.targets.Match(request.Namespace.Name):
			return deliver.Grant{}, problem.Wait(problem.NoConsent, "MemberCluster %s does not allow deliveries from %s to its namespace %s; an administrator must add that to targetNamespaces",
				member, from, request.Namespace.Name)
		case a.dependsOnLabels(member, request.Namespace):
			return deliver.Grant{}, problem.Retry(problem.MemberDenied, "the credential for %s may not read namespace %s, so no selector can be tried on it; grant it get on namespaces there",
				member, request.Namespace.Name)
		case consent.Invites(request.Target, from, a.delivery.Name, source):
			t.grant.Invitation = v1alpha1.AnnotationFillFrom
		}
		return t.grant, nil
	}
}

// dependsOnLabels reports whether a namespace's labels cannot be read, and would decide.
func (a *memberAccess) dependsOnLabels(member string, namespace *corev1.Namespace) bool {
	return namespace.Labels == nil && slices.ContainsFunc(a.choices, func(c clusterChoice) bool {
		isChosen := c.has(member, a.terms[member].labels) && c.onMember.Has(namespace)
		hasSelector := c.Namespaces != nil && c.Namespaces.Selector != nil
		return isChosen && hasSelector && !glob.Of(c.Namespaces.Names).Match(namespace.Name)
	})
}
