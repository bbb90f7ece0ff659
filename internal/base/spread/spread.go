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
	// Requesters repeats the entries of those lists that follow the Secret only through a certificate which another namespace has asked for.
	Requesters []string
	// Certificates has those whose CA is in the Secret, or in one that follows it.
	Certificates []Certificate
	// Known is false while some have yet to be looked at. The lists are then empty.
	Known bool
}

// Certificate is one that a Secret has.
type Certificate struct {
	// Secret names that Secret.
	Secret string
	// Issuers identifies the CAs of its chain, and Roots those of its bundle.
	Issuers, Roots []string
	// IsRequesters is as for Report.Requesters.
	IsRequesters bool
}

func (c Certificate) equal(other Certificate) bool {
	return c.Secret == other.Secret && c.IsRequesters == other.IsRequesters && slices.Equal(c.Issuers, other.Issuers) && slices.Equal(c.Roots, other.Roots)
}

// Equal reports whether both say the same.
func (r Report) Equal(other Report) bool {
	return r.Known == other.Known && slices.Equal(r.WaitingFor, other.WaitingFor) &&
		slices.Equal(r.Holders, other.Holders) && slices.Equal(r.Unchecked, other.Unchecked) &&
		slices.Equal(r.Requesters, other.Requesters) && slices.EqualFunc(r.Certificates, other.Certificates, Certificate.equal)
}
