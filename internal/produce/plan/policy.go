package plan

import (
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// Policy is how an owner wants its Secret to be treated. The methods of the
// interfaces in this file are called by Decide, so they must do no I/O.
type Policy struct {
	// Adopt takes over a Secret that has the name and is not ours, with the values that are in it.
	Adopt bool
	// Retain keeps the Secret and the ledger when the owner is deleted.
	Retain bool
	// Collect gives the Secret an ownerReference, by which the garbage collector deletes it with its owner.
	Collect bool
	// RegenerateLost makes a new value when the Secret and the ledger are both gone.
	RegenerateLost bool
	// ConflictHint ends the message about a name that is taken, with any remedy that the dialect offers.
	ConflictHint string
	// Events has the dialect's own reasons for some Events.
	Events EventReasons

	// These need a Sync.

	// Merge writes the owner's keys into a Secret that is not its own, and NeverCreate waits for that to exist.
	Merge, NeverCreate bool
	// DropLedger lets the ledger go with its owner in spite of Retain, unless it has values that cannot be had again.
	DropLedger bool
	// FieldManager, unless empty, is the name under which the Secret is written.
	FieldManager string

	// Edits is nil for the usual rule, which repairs every edit.
	Edits EditPolicy
	// Metadata is nil if the Secret has only our mark and the recipe's labels and annotations.
	Metadata MetadataPolicy
}

// EventReasons are those of the Events that a dialect's users look for.
type EventReasons struct {
	// Failure, unless empty, takes the place of a problem's own reason.
	Failure string
	// Missing, unless empty, tells of an optional value that its store does not have.
	Missing string
}

// EditPolicy lets other writers set the Secret's content. A Secret that one of them has
// created is then Foreign: it is left alone, and counts as published.
type EditPolicy interface {
	// Compose brings the draft's Ledger up to date, and sets its Type and Data.
	Compose(*Draft) error
	// HadOwnSecret reports whether the ledger shows a Secret that the owner made, and not a foreign one.
	HadOwnSecret(*ledger.Ledger) bool
}

// MetadataPolicy puts a dialect's own metadata on the Secret.
type MetadataPolicy interface {
	// Decorate adds that metadata to the goal. It must not change the maps that the goal came with.
	Decorate(*Draft, *owned.Goal)
	// ShowsOwner reports whether that metadata shows a Secret with no mark to be the owner's.
	ShowsOwner(owned.Instance, *kube.Meta) bool
}

// RenewedOnRequest is a value.Perishable whose values are replaced only when someone asks.
type RenewedOnRequest interface {
	// Remind warns, through the draft, of a value that should be renewed. since is when it was made.
	Remind(draft *Draft, life value.Life, since time.Time)
}

// AnnotatedParameters is a value.Generator whose parameters the Secret's annotations show.
type AnnotatedParameters interface {
	// ParametersIn returns the parameters with which the Secret's value was made, or "" if they are not shown.
	ParametersIn(annotations map[string]string) string
}
