package plan

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

const (
	maxNamed = 32
	// maxVisited bounds the search for a cycle. A longer chain is treated as one.
	maxVisited = 1000
)

// Order is what a workload's restart-after annotation comes to now.
type Order struct {
	// IsUnknown says that the controller has yet to look at the others.
	IsUnknown bool
	// WaitsFor is those of the named workloads that have yet to roll.
	WaitsFor []kube.Ref
	// Warnings are about the names that are not waited for.
	Warnings []*problem.Problem
}

// HasOrder reports whether a workload with these annotations names others that must roll first.
func HasOrder(annotations map[string]string) bool {
	return strings.TrimSpace(annotations[v1alpha1.AnnotationRestartAfter]) != ""
}

// Name is one item of the annotation.
type Name struct {
	text string
	// candidates has a workload of each kind that it can mean.
	candidates []kube.Ref
}

// ParseOrder reads the annotation of the workload self. Items are separated by commas or white space.
func ParseOrder(self kube.Ref, annotations map[string]string) (names []Name, faults []error) {
	items := strings.Fields(strings.ReplaceAll(annotations[v1alpha1.AnnotationRestartAfter], ",", " "))
	if len(items) > maxNamed {
		return nil, []error{fmt.Errorf("it names %d workloads, and at most %d can be waited for, so none is", len(items), maxNamed)}
	}
	for _, item := range items {
		candidates := candidatesOf(self, item)
		if len(candidates) == 0 {
			faults = append(faults, fmt.Errorf("%.80q is not [NAMESPACE/][KIND/]NAME, so it is not waited for", item))
			continue
		}
		names = append(names, Name{item, candidates})
	}
	return names, faults
}

func candidatesOf(self kube.Ref, item string) (candidates []kube.Ref) {
	parts := strings.Split(item, "/")
	named, kinds := self, workload.Kinds
	named.Name, parts = parts[len(parts)-1], parts[:len(parts)-1]
	if len(parts) > 0 {
		if kind := kindNamed(parts[len(parts)-1]); kind != "" {
			kinds, parts = []kube.Kind{kind}, parts[:len(parts)-1]
		}
	}
	if len(parts) == 1 {
		named.Namespace = parts[0]
	}
	if len(parts) > 1 || len(validation.IsDNS1123Label(named.Namespace))+len(validation.IsDNS1123Subdomain(named.Name)) > 0 {
		return nil
	}
	for _, kind := range kinds {
		candidates = append(candidates, named.Beside(kind, named.Name))
	}
	return candidates
}

// kindNamed takes a kind as kubectl does. It returns nothing for any other word.
func kindNamed(word string) kube.Kind {
	shortNames := map[string]kube.Kind{"deploy": workload.Deployment, "sts": workload.StatefulSet, "ds": workload.DaemonSet, "cj": workload.CronJob, "ro": workload.ArgoRollout}
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, kind := range workload.Kinds {
		if strings.TrimSuffix(word, "s") == strings.ToLower(string(kind)) {
			return kind
		}
	}
	return shortNames[word]
}

// Neighbours tells about the other workloads of a cluster.
type Neighbours interface {
	// Annotations returns those of a workload. isRestarted is false if it does not exist, or has not opted in.
	Annotations(kube.Ref) (annotations map[string]string, isRestarted bool)
	// ShareASource reports whether two workloads read objects that come from the same one.
	ShareASource(a, b kube.Ref) bool
}

// Predecessors returns the workloads that must have rolled before self. It leaves out,
// with a warning, each name that would never let self begin.
func Predecessors(self kube.Ref, neighbours Neighbours) (predecessors []kube.Ref, warnings []*problem.Problem) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, problem.Stall(problem.Doubtful, "%s: %s", v1alpha1.AnnotationRestartAfter, fmt.Sprintf(format, args...)))
	}
	annotations, _ := neighbours.Annotations(self)
	names, _ := ParseOrder(self, annotations) // The check of all annotations reports the faults.
	for _, name := range names {
		found := name.resolve(self, neighbours)
		switch {
		case len(found) > 0:
		case name.candidates[0].Namespace == self.Namespace:
			warn("there is no workload %s that has opted in to restarts, so it is not waited for; correct the name", name.text)
		default:
			warn("there is no workload %s that has opted in to restarts and reads from the same source, so it is not waited for; correct the name", name.text)
		}
		for _, ref := range found {
			if leadsTo(ref, self, neighbours, sets.New[kube.Ref]()) {
				warn("%s waits for this workload in turn, so it is not waited for; break the cycle", ref)
			} else {
				predecessors = append(predecessors, ref)
			}
		}
	}
	return predecessors, warnings
}

// resolve takes a workload of another namespace only if a delivery already links the two. Otherwise any tenant could learn what runs there.
func (n Name) resolve(self kube.Ref, neighbours Neighbours) []kube.Ref {
	return slices.DeleteFunc(slices.Clone(n.candidates), func(ref kube.Ref) bool {
		_, isRestarted := neighbours.Annotations(ref)
		return !isRestarted || ref.Namespace != self.Namespace && !neighbours.ShareASource(self, ref)
	})
}

func leadsTo(from, goal kube.Ref, neighbours Neighbours, visited sets.Set[kube.Ref]) bool {
	if from == goal || len(visited) >= maxVisited {
		return true
	}
	if visited.Has(from) {
		return false
	}
	visited.Insert(from)
	annotations, _ := neighbours.Annotations(from)
	names, _ := ParseOrder(from, annotations)
	return slices.ContainsFunc(names, func(name Name) bool {
		return slices.ContainsFunc(name.resolve(from, neighbours), func(next kube.Ref) bool { return leadsTo(next, goal, neighbours, visited) })
	})
}
