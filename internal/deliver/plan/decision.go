package plan

import (
	"time"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Decision is what is to be done about one target, and what its routes are told.
type Decision struct {
	// Need, unless nil, is a read to make before deciding again. Nothing else is set then.
	Need *Need

	// SetRetain, unless nil, is a deletion policy to put in the object's mark. It comes
	// before Action, since it must be stored even if nothing else can be written.
	SetRetain *bool
	// Action is nil if the target is left as it is.
	Action Action

	// Outcomes hold whatever becomes of Action, and OnSuccess if there is no error.
	Outcomes, OnSuccess Outcomes
	// Err says why there is no Action, or what is still wrong after it. It goes to each
	// claim that has no outcome.
	Err error
	// Blamed, unless nil, also gets that error or Action's, although it may have no claim.
	Blamed *owned.Owner
	// WarnsTarget has such an error told in an Event on the target itself.
	WarnsTarget bool

	// Mark is the one that the decision went by. If it is nil, a mark in memory no longer counts.
	Mark *owned.Mark
	// SourceMissingSince replaces that of the Memory.
	SourceMissingSince time.Time
	// RecheckAfter, unless zero, is when to decide again although nothing has changed.
	RecheckAfter time.Duration
}

// IsFinal is false for a decision whose write only clears the way for the next decision.
func (d Decision) IsFinal() bool {
	if d.SetRetain != nil {
		return false
	}
	switch action := d.Action.(type) {
	case DeleteToken:
		return false
	case Withdraw:
		return !action.MakesRoom
	}
	return true
}

// Action is a Write, a Withdraw, a DeleteToken or a Detach.
type Action interface{ isAction() }

// Write makes the target a current copy. Its Plan may find that it is one already.
type Write struct {
	Goal     owned.Goal
	Plan     owned.Plan
	Revision Revision
	// IsRepair says that the target has held this revision before.
	IsRepair bool

	// IsSuspended leaves the target as it is. Its data is current, though its metadata may not be.
	IsSuspended bool
	// WaitsFor, unless nil, is why the write cannot be made yet.
	WaitsFor *problem.Problem
	// CreatesNamespace and ConfirmsNamespace come before the write. A later write is tied to the
	// copy's version, but nothing ties an owner's first to the namespace that has consented.
	// The name may have passed to someone else, so it is read from the API server.
	CreatesNamespace, ConfirmsNamespace bool

	// AttachTo names the ServiceAccounts that are to list the copy afterwards. Others lose it.
	AttachTo glob.List
	// CollectTo is the Secrets on the hub that then get the target's token, or else CollectRefusal.
	CollectTo      []kube.Ref
	CollectRefusal *problem.Problem
}

// Withdraw takes out of the target what Owner wrote, and takes it off its ServiceAccounts.
type Withdraw struct {
	Owner owned.Owner
	Plan  owned.Plan
	// MakesRoom says that another route may have the target afterwards.
	MakesRoom bool
}

// DeleteToken deletes a Secret that is to become a minted token, or to stop being one. Kubernetes
// would leave the former token in a Secret that was only edited.
type DeleteToken struct {
	Owner owned.Owner
	Plan  owned.Plan
}

// Detach takes a target that is no copy of ours off the ServiceAccounts to which we added it.
type Detach struct{}

func (Write) isAction()       {}
func (Withdraw) isAction()    {}
func (DeleteToken) isAction() {}
func (Detach) isAction()      {}
