package targets

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Progress is the part of a route's State that is quick to take.
type Progress struct {
	Route *spec.Route
	// Pending is how many of its targets wait for a job.
	Pending int
	// Members has those of its members on which it has no targets, as they refuse it or cannot be seen.
	Members []MemberState
}

// MemberState is a member on which a route has no targets.
type MemberState struct {
	Name string
	spec.MemberDestination
	// Outage is why the member cannot be seen. It is nil while a connection is being tried.
	Outage *problem.Problem
}

// Ref stands for the whole member where a target is expected.
func (m MemberState) Ref() kube.Ref { return memberRef(m.Name) }

// IsConnecting reports whether it is too early to say anything of the member.
func (m MemberState) IsConnecting() bool { return m.Refusal == nil && m.Outage == nil }

// State is a copy of all that the index knows of one route, so that counting needs no lock.
type State struct {
	Progress
	Links map[kube.Ref]Link
	// Copies has the objects whose mark names the route's owner, also on members that cannot be seen now.
	Copies sets.Set[kube.Ref]
	// narrowed has the route as it applies to each cluster that can be seen.
	narrowed map[*Cluster]*spec.Route
}

// Progress returns false if the owner has no route.
func (x *Index) Progress(owner owned.Owner) (Progress, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	record := x.routes[owner]
	if record == nil {
		return Progress{}, false
	}
	return x.progressOf(record), true
}

func (x *Index) progressOf(record *routeRecord) Progress {
	progress := Progress{Route: record.route(), Pending: record.pending}
	for name, destination := range progress.Route.Members {
		if destination.Refusal == nil && x.openCluster(name) != nil {
			continue
		}
		member := MemberState{Name: name, MemberDestination: destination}
		if cluster := x.clusters[name]; cluster != nil {
			member.Outage = cluster.outage
		}
		progress.Members = append(progress.Members, member)
	}
	return progress
}

// State returns false if the owner has no route.
func (x *Index) State(owner owned.Owner) (State, bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	record := x.routes[owner]
	if record == nil {
		return State{}, false
	}
	state := State{
		Progress: x.progressOf(record), Links: make(map[kube.Ref]Link, len(record.targets)),
		Copies: make(sets.Set[kube.Ref], len(x.copiesOf(owner))), narrowed: map[*Cluster]*spec.Route{},
	}
	for target := range record.targets {
		state.Links[target.ref] = target.linkTo(record)
	}
	for target := range x.copiesOf(owner) {
		state.Copies.Insert(target.ref)
	}
	for member, route := range record.narrowed {
		if cluster := x.openCluster(member); cluster != nil {
			state.narrowed[cluster] = route
		}
	}
	return state, true
}

// Missing is a copy that a route asks for in a namespace that does not exist. It has no job and no link.
type Missing struct {
	Target  kube.Ref
	cluster *Cluster
	route   *spec.Route
}

// Outcome returns what a job would have found. sourceProblem is as in plan.WithoutNamespace.
func (m Missing) Outcome(sourceProblem *problem.Problem) plan.Outcome {
	if outOfReach := m.cluster.outOfReach(m.Target.Namespace); outOfReach != nil {
		return plan.Failure(outOfReach)
	}
	return plan.WithoutNamespace(m.route, m.Target, sourceProblem)
}

// Missing yields the copies whose namespaces the route names, and do not exist.
func (s State) Missing() iter.Seq[Missing] {
	return func(yield func(Missing) bool) {
		for cluster, route := range s.narrowed {
			for target := range route.NamedCopies() {
				if !s.Links[target].IsClaimed && !yield(Missing{target, cluster, route}) {
					return
				}
			}
		}
	}
}

// ChosenNamespaces returns the namespaces in which an owner's route has targets.
func (x *Index) ChosenNamespaces(owner owned.Owner) (onHub, onMembers []*corev1.Namespace) {
	x.mu.Lock()
	defer x.mu.Unlock()
	record := x.routes[owner]
	if record == nil {
		return nil, nil
	}
	for target := range record.targets {
		ref := target.ref
		if !target.linkTo(record).IsClaimed || ref.Kind != record.route().Source.Kind {
			continue
		}
		switch namespace := x.clusters[ref.Member].namespaces[ref.Namespace]; {
		case namespace == nil:
		case ref.Member == "":
			onHub = append(onHub, namespace)
		default:
			onMembers = append(onMembers, namespace)
		}
	}
	return onHub, onMembers
}
