// Package spread says how far a change to a Secret has come. The rollout engine finds that out, and the produce engine waits for it.
package spread

import "slices"

// Report is about the present content of one Secret. Each entry is a clause for a message.
type Report struct {
	// WaitingFor names the copies, and the workloads that Keyward restarts, which do not have the content yet.
	WaitingFor []string
	// Holders names the other pods that may still have a former value, by workload.
	Holders []string
	// Unchecked says which consumers could not be looked at.
	Unchecked []string
	// Known is false while some have yet to be looked at. The lists are then empty.
	Known bool
}

// Equal reports whether both say the same.
func (r Report) Equal(other Report) bool {
	return r.Known == other.Known && slices.Equal(r.WaitingFor, other.WaitingFor) &&
		slices.Equal(r.Holders, other.Holders) && slices.Equal(r.Unchecked, other.Unchecked)
}
