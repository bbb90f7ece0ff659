// Package progress tells how far a change to a Secret has come. It follows the Secret
// through its copies, the Secrets that are made from it, and the workloads and pods that read
// any of those. It asks only the engines' memory, and makes no call to the API server.
package progress

import (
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
	// CertificatesFrom returns the certificates whose CA is in a Secret, by the Secret that has them.
	CertificatesFrom(issuer kube.Ref) map[kube.Ref][]spread.Certificate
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
	found := newFindings()
	t.walk(secret, func(object kube.Ref, isRequesters bool) {
		copies, knowsCopies := t.Deliver.Lagging(object)
		found.add(found.waitingFor, isRequesters, clausesOf(copies)...)
		made, knowsMade := t.Produce.Lagging(object)
		for ref, reason := range made {
			found.add(found.waitingFor, isRequesters || isRequest(object, ref), clauseOf(ref, reason))
		}
		for ref, certificates := range t.Produce.CertificatesFrom(object) {
			found.addCertificates(isRequesters || isRequest(object, ref), certificates)
		}
		consumers := t.consumersOf(object)
		if isRequesters && !consumers.Known && object.Member == "" {
			// A requester could otherwise hide for ever who else is behind, with a workload that cannot be reconciled.
			consumers.Known = true
			consumers.Obstacle = "workloads that read " + object.String() + " and have not been compared with it"
		}
		found.add(found.waitingFor, isRequesters, append(clausesOf(consumers.Lagging), consumers.Obstacle)...)
		found.add(found.holders, isRequesters, clausesOf(consumers.Holding)...)
		found.add(found.unchecked, isRequesters, consumers.Unchecked)
		found.known = found.known && knowsCopies && knowsMade && consumers.Known
	})
	return found.report()
}

// isRequest reports whether a Secret has a source in another namespace. Only a certificate's CA can be one.
func isRequest(source, made kube.Ref) bool {
	return source.Kind == kube.Secret && source.Namespace != made.Namespace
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
		t.walk(secret, func(object kube.Ref, _ bool) { t.Restart.ReconcileReaders(object) })
	}
}

func (t *Tracer) followers() []Follower { return []Follower{t.Deliver, t.Produce} }

// KnowsAllLinks reports whether the engines have looked at every owner that was there at the start.
func (t *Tracer) KnowsAllLinks() bool {
	return t.Started() && t.Deliver.CaughtUp() && t.Produce.CaughtUp()
}

// walk visits a Secret, and then every object that is copied or made from it, each once.
// isRequesters says that every way to the object leads through a certificate which another namespace has asked for.
func (t *Tracer) walk(secret kube.Ref, visit func(object kube.Ref, isRequesters bool)) {
	seen := sets.New[kube.Ref]()
	var requesters []kube.Ref
	var descend func(object kube.Ref, isRequesters bool)
	descend = func(object kube.Ref, isRequesters bool) {
		if seen.Has(object) {
			return
		}
		seen.Insert(object)
		visit(object, isRequesters)
		for _, next := range t.Deliver.CopiesOf(object) {
			descend(next, isRequesters)
		}
		for _, next := range t.Produce.MadeFrom(object) {
			if !isRequesters && isRequest(object, next) {
				requesters = append(requesters, next) // These come last, when every other way has been gone.
			} else {
				descend(next, isRequesters)
			}
		}
	}
	descend(secret, false)
	for _, requester := range requesters {
		descend(requester, true)
	}
}
