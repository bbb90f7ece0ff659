package spec

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/kube"
)

// Destination is a set of namespaces, each of which gets a copy called Name.
type Destination struct {
	Name string
	// Named namespaces must get their copy, or the route is not ready.
	Named []string
	// Matches, unless nil, chooses more. Those that do not consent are skipped.
	Matches func(*corev1.Namespace) bool
	// Attach names the ServiceAccounts there that list the copy as a pull secret.
	Attach glob.List
	// Mint has a member make a token of its own, if the source is a token Secret.
	Mint bool
	// Collect, unless zero, is a minted token on a member. The copy is a kubeconfig that holds it.
	Collect kube.Ref
}

// Has reports whether the destination includes a namespace.
func (d Destination) Has(namespace *corev1.Namespace) bool {
	return slices.Contains(d.Named, namespace.Name) || d.matches(namespace)
}

func (d Destination) matches(namespace *corev1.Namespace) bool {
	return namespace != nil && d.Matches != nil && d.Matches(namespace)
}

// Collects reports whether the copy holds a token that was minted on a member.
func (d Destination) Collects() bool { return d.Collect.Name != "" }

// NewNamespace returns a namespace as it is when it has just been created.
func NewNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
}

// Selection maps each target that a route selects to whether its namespace is named, and not only matched.
type Selection map[kube.Ref]bool

// TargetsIn returns the route's targets in a namespace.
func (r *Route) TargetsIn(namespace *corev1.Namespace) Selection {
	var selection Selection
	for _, destination := range r.Destinations {
		target := r.targetAt(namespace.Name, destination.Name)
		isNamed := slices.Contains(destination.Named, namespace.Name)
		// A pattern may match the source's own namespace, and the source is no copy of itself.
		if isNamed || target != r.Source && destination.matches(namespace) {
			selection = r.add(selection, destination, target, isNamed)
		}
	}
	return selection
}

// NamedTargetsIn returns the route's targets in those of its named namespaces that pass a test.
func (r *Route) NamedTargetsIn(passes func(namespace string) bool) Selection {
	var selection Selection
	for _, destination := range r.Destinations {
		for _, namespace := range destination.Named {
			if passes(namespace) {
				selection = r.add(selection, destination, r.targetAt(namespace, destination.Name), true)
			}
		}
	}
	return selection
}

func (r *Route) add(selection Selection, destination Destination, target kube.Ref, isNamed bool) Selection {
	if selection == nil {
		selection = Selection{}
	}
	selection[target] = selection[target] || isNamed
	if destination.Mint && r.Scope.Account != "" {
		selection[target.Beside(kube.ServiceAccount, r.Scope.Account)] = false
	}
	return selection
}

// NamedCopies yields, once each, the copies whose namespaces the route names. A route
// can name tens of thousands, so they are not gathered in a map.
func (r *Route) NamedCopies() iter.Seq[kube.Ref] {
	return func(yield func(kube.Ref) bool) {
		namespacesByName := map[string][]string{}
		for _, destination := range r.Destinations {
			namespacesByName[destination.Name] = append(namespacesByName[destination.Name], destination.Named...)
		}
		for name, namespaces := range namespacesByName {
			slices.Sort(namespaces)
			for _, namespace := range slices.Compact(namespaces) {
				if !yield(r.targetAt(namespace, name)) {
					return
				}
			}
		}
	}
}

func (r *Route) targetAt(namespace, name string) kube.Ref {
	return kube.Ref{Kind: r.Source.Kind, Namespace: namespace, Name: name, Member: r.Scope.Member}
}

// Selects reports whether the route wants target, which is in namespace.
func (r *Route) Selects(target kube.Ref, namespace *corev1.Namespace) bool {
	_, isSelected := r.TargetsIn(namespace)[target]
	return isSelected
}

// Names reports whether the route asks for target by the name of its namespace.
func (r *Route) Names(target kube.Ref) bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool {
		return target == r.targetAt(target.Namespace, d.Name) && slices.Contains(d.Named, target.Namespace)
	})
}

// DestinationOf returns the first destination that has target.
func (r *Route) DestinationOf(target kube.Ref, namespace *corev1.Namespace) Destination {
	for _, d := range r.Destinations {
		if d.Name == target.Name && d.Has(namespace) {
			return d
		}
	}
	return Destination{}
}

// AttachmentsOf names the ServiceAccounts that are to list target as a pull secret.
func (r *Route) AttachmentsOf(target kube.Ref, namespace *corev1.Namespace) (accounts glob.List) {
	for _, d := range r.Destinations {
		if d.attaches(target) && d.Has(namespace) {
			accounts = append(accounts, d.Attach...)
		}
	}
	return accounts
}

// MayAttach is a quick test of whether AttachmentsOf could name any account. It runs no pattern.
func (r *Route) MayAttach(target kube.Ref) bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.attaches(target) })
}

func (d Destination) attaches(target kube.Ref) bool {
	return len(d.Attach) > 0 && d.Name == target.Name
}

// HasPatterns reports whether the route chooses namespaces by more than their exact names.
func (r *Route) HasPatterns() bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Matches != nil })
}

// HasDestinations reports whether the route sends its source anywhere.
func (r *Route) HasDestinations() bool {
	return len(r.Destinations)+len(r.Members)+len(r.Publications) > 0
}

// CountNames returns how many namespaces destinations name, repeats included.
func CountNames(destinations []Destination) (count int) {
	for _, destination := range destinations {
		count += len(destination.Named)
	}
	return count
}
