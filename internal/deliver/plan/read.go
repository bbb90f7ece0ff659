package plan

import (
	"fmt"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Read is the result of a read. The zero value has not been made yet.
type Read[T any] struct {
	Value  T
	Err    error
	IsMade bool
}

// Got returns a Read that has been made.
func Got[T any](value T, err error) Read[T] { return Read[T]{value, err, true} }

// or returns the result of the read. If that has not been made, the error is need.
func (r Read[T]) or(need Need) (T, error) {
	if !r.IsMade {
		return r.Value, new(need)
	}
	return r.Value, r.Err
}

// Input names one Read of a Snapshot.
type Input int

// The inputs, each with the field that it fills.
const (
	Digest          Input = iota // Snapshot.Digest
	Whole                        // Snapshot.Whole
	Account                      // Snapshot.Account
	Sources                      // Claim.Sources
	NameRefusal                  // Claim.NameRefusal
	SourceMayReturn              // RemovalChecks.SourceMayReturn
	OwnRoute                     // RemovalChecks.OwnRoute
	OwnerWasDeleted              // RemovalChecks.OwnerWasDeleted
	LiveRoute                    // RemovalChecks.Route
	LiveNamespace                // RemovalChecks.Namespace
	LiveSourceMeta               // RemovalChecks.SourceMeta
)

// Need is a read without which Decide cannot go on. Within this package it travels
// as an error, so that it ends the decision from any depth.
type Need struct {
	Input Input
	// Claim is the index of the claim that the read is for, if any. IsAccepted says
	// that the target's namespace has agreed to that claim.
	Claim      int
	IsAccepted bool
	// Ref is the object to read, unless that is the target.
	Ref kube.Ref
	// Mark names the owner that the read is about, if any.
	Mark *owned.Mark
}

func (n *Need) Error() string { return fmt.Sprintf("input %d has not been read", n.Input) }
