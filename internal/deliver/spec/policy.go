package spec

import "keyward.dev/keyward/internal/base/problem"

// Disposal is what happens to a copy that can no longer be kept current.
type Disposal int

// The disposals. The default loses nothing.
const (
	Keep Disposal = iota
	Remove
)

// Policy says what becomes of a route's copies, and what its owner is told.
type Policy struct {
	// These apply when the owner is deleted, when the source is, when consent is
	// withdrawn, and when the route no longer chooses the copy's namespace.
	OnOwnerDeleted, OnSourceMissing, OnRefusal, OnUnselected Disposal

	// Whole makes the data of a copy exactly the source's, without other keys.
	Whole bool

	// Unmarked leaves no mark of ours on the copies.
	Unmarked bool

	// Conceal, unless nil, is reported in place of a refusal or a missing source,
	// so that an owner on the receiving side cannot tell which it is.
	Conceal *problem.Problem

	// ConflictHint ends the message about a name that is taken, with any remedy
	// that the dialect offers.
	ConflictHint string
}

// Retains reports whether the copies outlive the route's owner. It is false for
// a route that is nil, or too invalid to have a policy.
func (r *Route) Retains() bool {
	return r != nil && r.Consent != nil && r.Policy.OnOwnerDeleted == Keep
}

// HasDeletionPolicy reports whether the answer of Retains is to be acted on. An invalid
// route may begin a retention but not end one, since a slip must not lose a copy.
func (r *Route) HasDeletionPolicy() bool {
	isValid := r != nil && r.Consent != nil && r.Invalid == nil
	return isValid || r.Retains()
}
