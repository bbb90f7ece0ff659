// Package progress tells how far a change to a Secret has come. It follows the Secret
// through its copies, the Secrets that are made from it, and the workloads and pods that read
// any of those. It asks only the engines' memory, and makes no call to the API server.
package progress

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Follower is an engine whose objects follow Secrets and ConfigMaps.
type Follower interface {
	// CaughtUp reports whether it has reconciled everything that existed when it started.
	CaughtUp() bool
	// Lagging returns its objects that do not have the present content of source, each
	// with the reason. known is false while some have yet to be compared with that content.
	Lagging(source kube.Ref) (lagging map[kube.Ref]string, known bool)
}

// Producer is the engine that makes Secrets.
type Producer interface {
	Follower
	// MadeFrom returns the Secrets that have input among their inputs, and InputsOf is the reverse.
	MadeFrom(input kube.Ref) []kube.Ref
	InputsOf(secret kube.Ref) []kube.Ref
	// InOverlap reports whether a value of a Secret is in an overlap, or its purge is rolling out.
	InOverlap(secret kube.Ref) bool
	// AfterOverlap says what the keys of a Secret will hold when its overlap ends.
	AfterOverlap(secret kube.Ref) sensitive.Successors
}

// Deliverer is the engine that makes copies.
type Deliverer interface {
	Follower
	// CopiesOf returns the copies of source, on the hub and on the members that can be seen.
	CopiesOf(source kube.Ref) []kube.Ref
	// MarkOf returns the mark of such a copy, or nil for any other object.
	MarkOf(kube.Ref) *owned.Mark
	// Delivers reports whether a route keeps an object as a copy of source.
	Delivers(source, object kube.Ref) bool
	// KeyInCopies returns what a key of an owner's source is called in that owner's copies.
	KeyInCopies(owner owned.Owner, key string) (name string, copied bool)
}

// Restarter is the engine that restarts workloads.
type Restarter interface {
	// CaughtUp is as in Follower.
	CaughtUp() bool
	ConsumersOf(object kube.Ref) Consumers
	// ReconcileReaders has the workloads that read an object reconciled again.
	ReconcileReaders(object kube.Ref)
}

// Consumers is those who lack the present content of one object. Each reason follows its workload's name in a sentence.
type Consumers struct {
	// Lagging has the workloads that Keyward restarts, and Holding the others that have pods with a former value.
	Lagging, Holding map[kube.Ref]string
	// Obstacle, unless empty, names what may lag and cannot be looked at. It is waited for.
	Obstacle string
	// Unchecked, unless empty, says what the installation is not set up to look at.
	Unchecked string
	// Known is false while some have yet to be compared with the content.
	Known bool
}

// Tracer follows changes through the engines of one process.
type Tracer struct {
	Produce Producer
	Deliver Deliverer
	// Restart is nil if restarts are off.
	Restart Restarter
	// Started reports whether every dialect has told the engines of all its owners.
	Started func() bool
}

// SpreadOf says what, downstream of a Secret, does not have its present content.
func (t *Tracer) SpreadOf(secret kube.Ref) spread.Report {
	if !t.KnowsAllLinks() || t.Restart != nil && !t.Restart.CaughtUp() {
		return spread.Report{}
	}
	waitingFor, holders, unchecked := sets.New[string](), sets.New[string](), sets.New[string]()
	known := true
	t.walk(secret, sets.New[kube.Ref](), func(object kube.Ref) {
		for _, engine := range t.followers() {
			lagging, complete := engine.Lagging(object)
			addClauses(waitingFor, lagging)
			known = known && complete
		}
		consumers := t.consumersOf(object)
		addClauses(waitingFor, consumers.Lagging)
		addClauses(holders, consumers.Holding)
		waitingFor.Insert(consumers.Obstacle)
		unchecked.Insert(consumers.Unchecked)
		known = known && consumers.Known
	})
	// It gives no names until it has them all, so that a restart changes no status.
	if !known {
		return spread.Report{}
	}
	return spread.Report{Known: true, WaitingFor: sets.List(waitingFor.Delete("")), Holders: sets.List(holders), Unchecked: sets.List(unchecked.Delete(""))}
}

func addClauses(clauses sets.Set[string], reasons map[kube.Ref]string) {
	for ref, reason := range reasons {
		clauses.Insert(ref.String() + " " + reason)
	}
}

func (t *Tracer) consumersOf(object kube.Ref) Consumers {
	if t.Restart == nil {
		return Consumers{Known: true, Unchecked: "workloads and pods were not checked, as Keyward runs with --restarts=false"}
	}
	return t.Restart.ConsumersOf(object)
}

// OverlapChanged says that the result of InOverlap or AfterOverlap has changed for a Secret. The workloads
// downstream record the latter in their markers, so that the end of the overlap restarts none.
func (t *Tracer) OverlapChanged(secret kube.Ref) {
	if t.Restart != nil {
		t.walk(secret, sets.New[kube.Ref](), t.Restart.ReconcileReaders)
	}
}

func (t *Tracer) followers() []Follower { return []Follower{t.Deliver, t.Produce} }

// KnowsAllLinks reports whether the engines have looked at every owner that was there at the start.
func (t *Tracer) KnowsAllLinks() bool {
	return t.Started() && t.Deliver.CaughtUp() && t.Produce.CaughtUp()
}

// walk visits an object, and then every object that is copied or made from it.
func (t *Tracer) walk(ref kube.Ref, seen sets.Set[kube.Ref], visit func(kube.Ref)) {
	if seen.Has(ref) {
		return
	}
	seen.Insert(ref)
	visit(ref)
	for _, next := range slices.Concat(t.Deliver.CopiesOf(ref), t.Produce.MadeFrom(ref)) {
		t.walk(next, seen, visit)
	}
}
