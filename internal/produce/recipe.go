// Package produce makes Secrets and keeps them.
//
// A dialect translates each of its objects into a Recipe. The engine stores
// generated values in a ledger before it publishes them, and from then on
// repairs each of the ledger and the Secret from the other.
package produce

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/render"
	"keyward.dev/keyward/internal/value"
)

// Dialect is one kind of object that asks for a Secret.
type Dialect interface {
	// Translate returns the recipe that owner asks for, or nil if owner is gone.
	// A bad spec is a recipe with Invalid set; an error means a failed read.
	Translate(ctx context.Context, view kube.View, owner owned.Owner) (*Recipe, error)

	// Deleted reports whether an owner that was created at that time, and is now
	// gone, was deleted on purpose and did not just vanish with its CRD.
	Deleted(ctx context.Context, created time.Time) (bool, error)

	// Report shows outcome on its owner. It returns false if that said so already.
	Report(ctx context.Context, outcome Outcome) (news bool, err error)
}

// Recipe is one owner's wish for the Secret of its own name.
type Recipe struct {
	owned.Instance
	Values              []Value
	Template            render.Template
	Type                corev1.SecretType
	Labels, Annotations map[string]string
	Policy              Policy
	Past                Past

	// Terminating says that the owner is on its way out, and wants nothing more.
	Terminating bool
	// Invalid leaves the Secret as it is, and says why.
	Invalid *problem.Problem
}

// Value is a named value with exactly one source.
type Value struct {
	Name      string
	Generator value.Generator
	Input     *Input
}

// Input is a key of an object in the owner's namespace.
type Input struct {
	Ref kube.Ref
	Key string
}

// Past is what the owner itself remembers. It is all that shows a loss for what
// it is when the Secret and the ledger are both gone.
type Past struct {
	// Published names the generated values that have been published.
	Published []string
	// Secret is the UID of the Secret that they were published in, if known.
	Secret types.UID
	// Restored says that this is the memory of an earlier instance, as in a backup.
	Restored bool
}

// Existing is what to do about a Secret that has the name and is not ours.
type Existing int

const (
	// Refuse leaves it alone, and reports a conflict.
	Refuse Existing = iota
	// Adopt makes it ours, with the values that are in it.
	Adopt
	// Defer leaves it alone and counts that as success. It needs AcceptEdits.
	Defer
)

// Policy is where the tools that we replace differ.
type Policy struct {
	Existing Existing
	// AcceptEdits keeps a value that someone sets by hand, instead of repairing it.
	AcceptEdits bool
	// Retain keeps the Secret and the ledger when the owner is deleted.
	Retain bool
	// Collected gives the Secret an ownerReference.
	Collected bool
	// RegenerateLost makes a new value when the Secret and the ledger are both gone.
	RegenerateLost bool
	// ConflictHint ends the message about a name that is taken, with any remedy
	// that the dialect offers.
	ConflictHint string
}

// Outcome is how a recipe stands.
type Outcome struct {
	Recipe *Recipe
	// Problem is nil if the Secret is as the recipe says. The rest is set only then.
	Problem *problem.Problem
	Secret  types.UID
	Values  []ValueState
	// Caveat, unless nil, is a part of the spec that is not in effect yet.
	Caveat *problem.Problem
}

// ValueState describes a generated value.
type ValueState struct {
	Name     string
	Revision int64
	Since    time.Time
	// ChangePending says that it was made with other parameters than the recipe's.
	ChangePending bool
}

// Ref names the recipe's Secret.
func (r *Recipe) Ref() kube.Ref { return kube.SecretRef(r.Namespace, r.Name) }

func (r *Recipe) generated() []Value {
	return slices.DeleteFunc(slices.Clone(r.Values), func(v Value) bool { return v.Generator == nil })
}

func (r *Recipe) shape() string { return string(r.Type) + " " + r.Template.Fingerprint() }
