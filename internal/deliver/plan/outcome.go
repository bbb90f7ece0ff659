package plan

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
)

// State is how one target stands for one route.
type State uint8

// The states.
const (
	// Failed is the state of a target that is not as it should be, or has not been looked at.
	Failed State = iota
	// SourceFailed is Failed because of the source, which is reported once for all targets.
	SourceFailed
	Current
	// Skipped is a target that a pattern chose, and that gets no copy.
	Skipped
	// Withdrawn is a remote secret that was to be deleted, and is.
	Withdrawn
)

// Outcome is what a job found or did for one route.
type Outcome struct {
	State State
	// IsRepaired says that the job restored content which someone had changed.
	IsRepaired bool
	// WasAbsent says that the job did not find the object.
	WasAbsent bool
	// IsImminent is set on a remote secret that waits only for its owner to record it.
	IsImminent bool
	Problem    *problem.Problem
	// SourceVersion has the versions of the sources that the target holds, between spaces.
	SourceVersion string
	// RemoteVersion is the version of a remote secret that holds the current value.
	RemoteVersion string
	// Unnoted counts the route's properties that the remote secret's record has no room for.
	Unnoted int
}

// Failure returns the outcome of a target that err keeps from being current.
func Failure(err error) Outcome { return Outcome{State: Failed, Problem: problem.From(err)} }

// IsTransient reports whether the outcome has a problem that trying again may end.
func (o Outcome) IsTransient() bool { return o.Problem != nil && o.Problem.Class == problem.Transient }

// Outcomes has one target's outcome for each route that it concerns.
type Outcomes map[owned.Owner]Outcome

// Transient returns one of the problems that trying again may end, or nil.
func (all Outcomes) Transient() error {
	for _, outcome := range all {
		if outcome.IsTransient() {
			return outcome.Problem
		}
	}
	return nil
}
