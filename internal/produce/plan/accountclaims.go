package plan

import (
	"cmp"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// Of the owners that name one account, only one may change it. Within a namespace they are taken at their word. A tenant
// can write any spec and any ledger, so a claim counts in another namespace only once the server has confirmed it.
//
// Two addresses of one server look like two accounts here. The server then refuses the second owner's first login.

// Standing is how good a claim on an account is.
type Standing int

const (
	// Wanted means that the owner's spec names the account.
	Wanted Standing = iota
	// Setting means that the owner has begun to set its first login there.
	Setting
	// Recorded means that its ledger says that it has set one.
	Recorded
	// Proven means that this process has seen the server accept a login that the owner has set.
	Proven
)

// AccountClaim says that an owner wants to manage an account.
type AccountClaim struct {
	Owner    owned.Owner
	Created  time.Time
	Identity string
	Standing Standing
	// MovedTo, unless empty, is the owner that has taken this one's values, as namespace/name.
	MovedTo string
}

// AccountClaims is what the engine knows of the claims on a recipe's accounts.
type AccountClaims struct {
	// All has the owner's own too, as its last decisions left them.
	All []AccountClaim
	// AreComplete says that every owner has had a job.
	AreComplete bool
	// ProofsDueBy is when a new process stops waiting for claims to be made and proven.
	ProofsDueBy time.Time
}

// claimsVerdict is what the other claims mean for one owner.
type claimsVerdict struct {
	// conflict, unless nil, says that the account is another owner's.
	conflict *problem.Problem
	// areUndecided says that it may turn out to be.
	areUndecided bool
	// predecessor, unless nil, is the owner that this one has moved from, and that still publishes the login.
	predecessor *AccountClaim
}

// findStanding keeps what this process has seen, so that an account does not come free while its server is being restored.
func (t *tending) findStanding() {
	identity := t.source.Identity()
	if !t.record.Adopted && t.record.Server == identity {
		t.standing = Recorded
	}
	for _, claim := range t.inputs.snapshot.AccountClaims.All {
		if claim.Owner == t.Recipe.Owner && claim.Identity == identity {
			t.standing = max(t.standing, claim.Standing)
		}
	}
}

func (t *tending) ownClaim() AccountClaim {
	claim := AccountClaim{Owner: t.Recipe.Owner, Created: t.Recipe.Created, Identity: t.source.Identity(), Standing: t.standing}
	if stored := t.inputs.snapshot.Ledger; stored != nil {
		claim.MovedTo, _, _ = strings.Cut(stored.Annotations[ledger.MovedToAnnotation], " ")
	}
	return claim
}

// stakeClaim comes last, when the results of calls have had their effect on the standing.
func (t *tending) stakeClaim() {
	if t.inputs.accountClaims == nil {
		t.inputs.accountClaims = map[string]AccountClaim{}
	}
	t.inputs.accountClaims[t.source.Identity()] = t.ownClaim()
	switch claims := t.claims(); {
	case claims.conflict != nil:
		t.report(claims.conflict)
	case claims.areUndecided:
		// Status must not flap at each start.
		t.inputs.awaitsCall = true
		t.WakeAt(t.inputs.snapshot.AccountClaims.ProofsDueBy)
	}
}

func (t *tending) claims() claimsVerdict {
	known, own := t.inputs.snapshot.AccountClaims, t.ownClaim()
	isStarting := t.Now.Before(known.ProofsDueBy)
	verdict := claimsVerdict{areUndecided: isStarting && !known.AreComplete}
	for _, other := range known.All {
		switch {
		case other.Owner == own.Owner || other.Identity != own.Identity:
		case other.MovedTo == own.Owner.Self().Path():
			if move := t.Recipe.Move; move != nil && move.From == other.Owner {
				verdict.predecessor = &other
			}
		case own.MovedTo == other.Owner.Self().Path():
			verdict.conflict = problem.Wait(problem.Conflict, "value %s: its account has moved to %s, whose rotations wait for this object; delete this object once nothing uses its Secret", t.v.Name(), other.Owner)
			return verdict
		case other.Owner.Namespace == own.Owner.Namespace:
			if outranks(other, own, Recorded) {
				verdict.conflict = cmp.Or(verdict.conflict, t.conflictWith(other.Owner.String()))
			}
		case other.Standing == Proven && outranks(other, own, Proven):
			verdict.conflict = cmp.Or(verdict.conflict, t.conflictWith("an object in another namespace"))
		case other.Standing == Recorded && isStarting:
			verdict.areUndecided = verdict.areUndecided || own.Standing < Proven || isOlder(other, own)
		}
	}
	return verdict
}

// mayHavePredecessor is also true while the claims cannot tell, as before the former owner's first job after a start.
func (t *tending) mayHavePredecessor() bool {
	claims := t.claims()
	return claims.predecessor != nil || t.Recipe.Move != nil && (claims.areUndecided || claims.conflict != nil)
}

func (t *tending) conflictWith(holder string) *problem.Problem {
	return problem.Wait(problem.Conflict, "value %s: %s manages the same account, so this object leaves it alone; name another account, or get the login from that object by a delivery", t.v.Name(), holder)
}

// outranks makes no difference between the standings from best on.
func outranks(a, b AccountClaim, best Standing) bool {
	order := cmp.Compare(min(a.Standing, best), min(b.Standing, best))
	return order > 0 || order == 0 && isOlder(a, b)
}

func isOlder(a, b AccountClaim) bool {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Owner.String(), b.Owner.String())) < 0
}

// MayRemoveAccount reports whether the account of a deleted owner is nobody else's. isKnown is false while that cannot be told yet.
func MayRemoveAccount(owner owned.Owner, claims AccountClaims, now time.Time) (may, isKnown bool) {
	isStarting := now.Before(claims.ProofsDueBy)
	isKnown = claims.AreComplete || !isStarting
	for _, other := range claims.All {
		switch {
		case other.Owner == owner || other.Standing < Recorded:
		case other.Standing == Proven || other.Owner.Namespace == owner.Namespace:
			return false, true
		case isStarting:
			isKnown = false
		}
	}
	return isKnown, isKnown
}
