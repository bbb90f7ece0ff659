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

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

// Dialect is one kind of object that asks for a Secret.
type Dialect interface {
	// Translate returns the recipe that owner asks for, or nil if owner is gone.
	// A bad spec is a recipe with Invalid set; an error means a failed read.
	Translate(ctx context.Context, view kube.View, owner owned.Owner) (*Recipe, error)

	// Deleted reports whether an owner that was created at that time, and is now
	// gone, was deleted on purpose and did not just vanish with its CRD. written is
	// the resource version of something that was written for it.
	Deleted(ctx context.Context, created time.Time, written string) (bool, error)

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
	Requests            []rotation.Request

	// Composer, unless nil, gives the Secret's content, in place of the values,
	// template, type and metadata.
	Composer Composer

	// Terminating says that the owner is on its way out, and wants nothing more.
	Terminating bool
	// Invalid leaves the Secret as it is, and says why.
	Invalid *problem.Problem
}

// Composer makes a Secret's content from inputs that it reads itself.
type Composer interface {
	// Compose calls follow before it reads a Secret or ConfigMap, so that a change
	// to that one brings another call. Its errors hold no value.
	Compose(ctx context.Context, follow func(kube.Ref)) (Composition, error)
}

// Composition is all of a Secret's content.
type Composition struct {
	Type                corev1.SecretType
	Data                sensitive.Data
	Labels, Annotations map[string]string
	Caveat              *problem.Problem
	// Poll, unless zero, is how soon to compose again, for inputs that cannot be
	// followed. It also holds beside an error.
	Poll time.Duration
}

// Value is a named value. It has a Generator, an Input or a Pull, or a Generator and a Pull for its home.
type Value struct {
	Name      string
	Generator value.Generator
	Input     *Input
	Pull      *Pull

	// IssuerValue or IssuerSecret is the CA of a certificate that does not sign
	// itself. A value comes after its issuer in the recipe.
	IssuerValue  string
	IssuerSecret *kube.Ref
	// Account is the ServiceAccount of a token.
	Account *kube.Ref

	// Schedule, unless nil, says when it is rotated.
	Schedule rotation.Schedule
	// KeepPrevious is how long the former version is published beside a new one.
	KeepPrevious time.Duration
	// UntilRolledOut ends that sooner: Grace after everything downstream has the new one.
	UntilRolledOut bool
	Grace          time.Duration
	// RenewOnRequest only reports that a perishable value needs renewing.
	RenewOnRequest bool
	// ParametersAnnotation, unless empty, is where the Secret shows the parameters
	// that the value was made with.
	ParametersAnnotation string
}

func (v Value) isCertificate() bool {
	return v.Generator != nil && slices.Contains(v.Generator.Parts(), value.PartCertificate)
}

// isPulled reports whether the value only comes from a store, and is never generated.
func (v Value) isPulled() bool { return v.Pull != nil && v.Generator == nil }

// isToken reports whether the value is only lent to us. It has no history, and
// if it is lost another does as well.
func (v Value) isToken() bool { return v.Account != nil }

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
	// Answered is the tokens of the requests that had been dealt with. It is known
	// to be complete if KnowsAnswers is set.
	Answered     []string
	KnowsAnswers bool
	// Honoured is those of them that were not refused.
	Honoured []string
	// Revisions has that of each value as it was last published, if the owner shows them.
	Revisions map[string]int64
	// Observed says that its status is of its present spec.
	Observed bool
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
	// Problem is nil if the Secret is as the recipe says.
	Problem *problem.Problem
	// Secret and the rest are set if the Secret was published.
	Secret types.UID
	Values []ValueState
	// Answers is those to the recipe's requests that have been dealt with.
	Answers []ledger.Answer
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
	// History is the revisions that can be rolled back to.
	History []int64
	// These times are zero where they do not apply.
	NextRotation, NotAfter, PreviousUntil time.Time
	Rollout                               *Rollout
}

// Rollout is how far a value's last change has spread. One that is neither Waiting nor Finished has timed out.
type Rollout struct {
	Waiting  bool
	Finished time.Time
	// Stragglers is what is waited for. It means nothing unless Known.
	Stragglers []string
	Known      bool
}

// Ref names the recipe's Secret.
func (r *Recipe) Ref() kube.Ref { return kube.SecretRef(r.Namespace, r.Name) }

func (r *Recipe) generated() []Value {
	return slices.DeleteFunc(slices.Clone(r.Values), func(v Value) bool { return v.Generator == nil })
}

func (r *Recipe) shape() string { return string(r.Type) + " " + r.Template.Fingerprint() }
