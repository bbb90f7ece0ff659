// Package status sums up how a route stands, and says when that is worth reporting. It does no I/O.
package status

import (
	"cmp"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

const (
	// MaxListed bounds the targets that a status or an Event names.
	MaxListed = 10
	// maxAnnounced bounds the failed targets of a route that get an Event each.
	maxAnnounced = 100
)

// Status is how a route stands.
type Status struct {
	Route *spec.Route
	// Wanted targets should hold a copy, Current ones do, and Skipped ones are
	// selected but get none.
	Wanted, Current, Skipped int
	// Progressing says that some targets still wait for their job.
	Progressing bool
	// Problem is the first thing that is wrong, or nil.
	Problem *problem.Problem
	// Failures is the first few failed targets, of Failed in all.
	Failures []Failure
	Failed   int
	// Warnings hold nothing up. They are left out while the route is Progressing.
	Warnings []*problem.Problem
	// Published has the route's Publications whose job has run, by their Ref.
	Published map[kube.Ref]Published
	// Refused is what the last Report could not store. This one must try again, as
	// its success is taken to mean that the problem is over.
	Refused *problem.Problem
}

// Published is how a remote secret stands.
type Published struct {
	// Version holds the current value. It is empty if that is not known.
	Version   string
	Withdrawn bool
	// Imminent says that it will be written as soon as it is not Unrecorded.
	Imminent bool
	Problem  *problem.Problem
	// Unnoted is as in an Outcome.
	Unnoted int
}

// Failure is what is wrong with one target.
type Failure struct {
	Target  kube.Ref
	Problem *problem.Problem
}

// Summary is a Status, and what else comes of counting.
type Summary struct {
	Status
	// Announced is the failures that get an Event each.
	Announced []Failure
	// Missing counts the targets that have no job, for the metrics.
	Missing Counts

	sourceProblem *problem.Problem
	firstWaiting  *Failure
}

// Summarize counts a route's targets. source is what the route has to deliver, and zero if its
// owner may not be told of that. refused is what the last report could not store, or nil.
func Summarize(state targets.State, source plan.Supply, refused *problem.Problem) Summary {
	s := Summary{
		Status:  Status{Route: state.Route, Progressing: IsProgressing(state.Progress), Refused: refused, Published: map[kube.Ref]Published{}},
		Missing: Counts{},
	}
	for _, member := range state.Members {
		s.countMember(member)
	}
	for target, link := range state.Links {
		s.countTarget(target, link)
	}
	var nothingToDeliver *problem.Problem
	if source.Content == nil {
		nothingToDeliver = source.Problem
	}
	for missing := range state.Missing() {
		link := targets.Link{IsClaimed: true, HasOutcome: true, Outcome: missing.Outcome(nothingToDeliver)}
		s.countTarget(missing.Target, link)
		s.Missing.add(missing.Target, link.Outcome)
	}
	s.keepFirstFailures()
	s.Failures = s.Announced[:min(len(s.Announced), MaxListed)]
	// The source's problem counts even with no target.
	s.Problem = cmp.Or(state.Route.Invalid, source.Problem, s.firstProblem())
	return s
}

// IsProgressing reports whether something is yet to be learnt of a route's targets.
func IsProgressing(progress targets.Progress) bool {
	return progress.Pending > 0 || slices.ContainsFunc(progress.Members, targets.MemberState.IsConnecting)
}

// isSkipped reports whether a member was only matched by a pattern, and has not consented.
func isSkipped(member targets.MemberState) bool {
	return member.Refusal != nil && !member.Named && member.Refusal.Class == problem.Waiting
}

// leastCopies is the number of copies that a member stands for while it has no targets.
func leastCopies(member targets.MemberState) int {
	return max(spec.CountNames(member.Destinations), 1)
}

// FailureOf returns what is wrong with a member on which a route has no targets, or nil.
func FailureOf(member targets.MemberState) *problem.Problem {
	if isSkipped(member) {
		return nil
	}
	return cmp.Or(member.Refusal, member.Outage)
}

func (s *Summary) countMember(member targets.MemberState) {
	if isSkipped(member) {
		s.Skipped++
		return
	}
	s.Wanted += leastCopies(member)
	if cause := FailureOf(member); cause != nil {
		s.fail(member.Ref(), cause)
	}
}

func (s *Summary) countTarget(target kube.Ref, link targets.Link) {
	outcome := link.Outcome
	switch {
	case !link.IsClaimed, s.Route.Implies(target), outcome.State == plan.Withdrawn:
	case outcome.State == plan.Skipped:
		s.Skipped++
	default:
		s.Wanted++
	}
	if link.IsPending || !link.HasOutcome {
		return
	}
	if spec.IsRemote(target) {
		s.Published[target] = Published{outcome.RemoteVersion, outcome.State == plan.Withdrawn, outcome.IsImminent, outcome.Problem, outcome.Unnoted}
	}
	switch {
	case outcome.State == plan.Current:
		s.Current++
	case outcome.State == plan.SourceFailed:
		s.sourceProblem = outcome.Problem
	case outcome.State != plan.Failed:
	case outcome.IsImminent && s.Refused != nil:
		// It waits for the very record that was refused.
		s.fail(target, s.Refused)
	case outcome.Problem.Reason != problem.Progressing:
		s.fail(target, outcome.Problem)
	case s.firstWaiting == nil || ByPath(target, s.firstWaiting.Target) < 0:
		s.firstWaiting = &Failure{target, outcome.Problem}
	}
}

func (s *Summary) fail(target kube.Ref, cause *problem.Problem) {
	s.Failed++
	s.Announced = append(s.Announced, Failure{target, cause})
	// Any number of targets can fail, and only the first are shown.
	if len(s.Announced) >= 10*maxAnnounced {
		s.keepFirstFailures()
	}
}

func (s *Summary) keepFirstFailures() {
	slices.SortFunc(s.Announced, func(a, b Failure) int { return ByPath(a.Target, b.Target) })
	s.Announced = s.Announced[:min(len(s.Announced), maxAnnounced)]
}

func (s *Summary) firstProblem() *problem.Problem {
	switch {
	case s.sourceProblem != nil:
		return s.sourceProblem
	case s.Failed > 0:
		return s.Failures[0].Problem
	case s.Refused != nil:
		return s.Refused
	case s.firstWaiting != nil:
		return s.firstWaiting.Problem
	}
	return nil
}

// ByPath is the order in which targets are shown.
func ByPath(a, b kube.Ref) int {
	return cmp.Or(cmp.Compare(a.Member, b.Member), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}
