package fanout

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
)

// passedForceSync is the one annotation that a parent passes on to its children.
const passedForceSync = "external-secrets.io/force-sync"

// parent is a translated ClusterExternalSecret or ClusterPushSecret.
type parent struct {
	owned.Instance
	spec
	kinds kinds
	// invalid, unless nil, leaves all children as they are.
	invalid *problem.Problem

	named    sets.Set[string]
	matchers []labels.Selector
}

func newParent(k kinds, instance owned.Instance, object client.Object) *parent {
	p := &parent{Instance: instance, spec: k.specOf(object), kinds: k}
	p.named = sets.New(p.namespaces...)
	if token, isSet := object.GetAnnotations()[passedForceSync]; isSet {
		p.childMetadata.Annotations = labels.Merge(p.childMetadata.Annotations, labels.Set{passedForceSync: token})
	}
	if err := p.parseSelectors(); err != nil {
		p.invalid = problem.Stall(problem.InvalidSpec, "a namespace selector is invalid: %v", err)
	}
	if faults := validation.IsDNS1123Subdomain(p.childName); len(faults) > 0 {
		p.invalid = problem.Stall(problem.InvalidSpec, "%.80q cannot be the name of an object: %s", p.childName, faults[0])
	}
	return p
}

func (p *parent) parseSelectors() error {
	var all []*metav1.LabelSelector
	for i := range p.selectors {
		all = append(all, &p.selectors[i])
	}
	if err := pattern.CheckSelectorSize(all...); err != nil {
		return err
	}
	for _, selector := range all {
		matcher, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return err
		}
		p.matchers = append(p.matchers, matcher)
	}
	return nil
}

func (p *parent) chooses(namespace *corev1.Namespace) bool {
	matches := func(matcher labels.Selector) bool { return matcher.Matches(labels.Set(namespace.Labels)) }
	return p.named.Has(namespace.Name) || slices.ContainsFunc(p.matchers, matches)
}

// parentNameOf names the parent of that kind which controls a child, or is empty. It goes
// by name and not by UID or version, so that a parent which was restored finds its children.
func parentNameOf(child client.Object, parentKind string) string {
	ref := metav1.GetControllerOfNoCopy(child)
	if ref == nil || ref.Kind != parentKind || schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group != api.GroupVersion.Group {
		return ""
	}
	return ref.Name
}

type action int

const (
	// ignore is for a place in which the parent wants nothing and has nothing.
	ignore action = iota
	keep
	create
	update
	remove
	refuse
)

// decision is what to do about one name in one namespace.
type decision struct {
	action action
	// child is the object to write, or else the one that was found.
	child   client.Object
	refusal *problem.Problem
}

func (d decision) writes() bool {
	return d.action == create || d.action == update || d.action == remove
}

// decide does no I/O. namespace and existing are nil if they do not exist.
func (p *parent) decide(namespace *corev1.Namespace, name string, existing client.Object) decision {
	if p.invalid != nil || namespace == nil || namespace.DeletionTimestamp != nil {
		return decision{action: ignore}
	}
	isWanted := name == p.childName && p.chooses(namespace)
	isOurs := existing != nil && parentNameOf(existing, p.Kind) == p.Name
	isLeaving := existing != nil && existing.GetDeletionTimestamp() != nil
	switch {
	case !isWanted && isOurs && !isLeaving:
		return decision{action: remove, child: existing}
	case !isWanted:
		return decision{action: ignore}
	case existing == nil:
		child := p.kinds.newChild()
		child.SetNamespace(namespace.Name)
		child.SetName(name)
		return decision{action: create, child: p.fill(child)}
	case !isOurs:
		return decision{action: refuse, refusal: p.nameIsTaken()}
	case isLeaving:
		return decision{action: refuse, refusal: problem.Wait(problem.Terminating, "%s is being deleted, and waits for its finalizers", name)}
	}
	wanted := p.fill(existing.DeepCopyObject().(client.Object))
	if equality.Semantic.DeepEqual(wanted, existing) {
		return decision{action: keep, child: existing}
	}
	return decision{action: update, child: wanted}
}

// nameIsTaken begins with the operator's words.
func (p *parent) nameIsTaken() *problem.Problem {
	_, child := p.kinds.apis()
	words := strings.ToLower(strings.TrimSuffix(child.Kind, "Secret")) + " secret"
	return problem.Wait(problem.Conflict, "%s already exists in namespace, and was not made by this %s; delete it, or choose another name", words, p.Kind)
}

// fill gives a child all that the parent decides.
func (p *parent) fill(child client.Object) client.Object {
	p.setChildSpec(child)
	child.SetLabels(maps.Clone(p.childMetadata.Labels))

	// Taking a request off the child would lose it, or count as a second one.
	requests := maps.Clone(child.GetAnnotations())
	maps.DeleteFunc(requests, func(name, _ string) bool { return !isRequest(name) })
	child.SetAnnotations(labels.Merge(requests, p.childMetadata.Annotations))

	if controller := metav1.GetControllerOfNoCopy(child); controller == nil || controller.UID != p.UID {
		others := slices.DeleteFunc(child.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller })
		child.SetOwnerReferences(append(others, *p.ControllerReference()))
	}
	return child
}

// isRequest reports whether an annotation is one by which people and Keyward's commands ask something of a single child.
func isRequest(annotation string) bool {
	return annotation == "force-sync" || annotation == passedForceSync || strings.HasPrefix(annotation, "keyward.dev/")
}
