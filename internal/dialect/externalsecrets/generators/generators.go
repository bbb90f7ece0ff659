// Package generators translates External Secrets Operator's generators into values of a Recipe.
package generators

import (
	"context"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// Generators resolves references to generators.
type Generators struct{ host *dialect.Host }

// New returns the generators of a cluster.
func New(h *dialect.Host, _ stores.Settings) *Generators { return &Generators{host: h} }

// Follow starts the watches by which a change to a generator reaches its users. It does not wait for a kind that is not installed.
func (g *Generators) Follow(context.Context) error { return nil }

// Generator is a generator as one user may use it.
type Generator struct {
	// Refusal says why it cannot be used. Value is then nil.
	Refusal *problem.Problem
	// IsOfOtherClass says that another controller serves the generator's users.
	IsOfOtherClass bool

	// Value is a *plan.Generated or a *plan.Issued with no rotation. Its parts are named as the operator names the keys.
	Value plan.Value
	// IsUnguessable says that each version has at least 64 random bits.
	IsUnguessable bool
}

// ResolveFor returns the generator that a reference names, as a value of that name. The produce engine
// refreshes the user when the answer may have changed. An error means that a read failed.
func (g *Generators) ResolveFor(_ context.Context, _ kube.View, _ owned.Owner, ref api.GeneratorRef, _ string) (Generator, error) {
	return Generator{Refusal: problem.Stall(problem.Unsupported, "Keyward does not support the generator %s", ref.Kind)}, nil
}

// Forget is for a user that has gone.
func (g *Generators) Forget(owned.Owner) {}
