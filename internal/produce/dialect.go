package produce

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// Dialect is one kind of object that asks for a Secret.
type Dialect interface {
	// Translate returns the recipe that owner asks for, or nil if owner is gone.
	// A bad spec is a recipe with Invalid set. An error means that a read failed.
	Translate(ctx context.Context, view kube.View, owner owned.Owner) (*Recipe, error)

	// Deleted reports whether an owner that was created at that time, and is now
	// gone, was deleted on purpose and did not just vanish with its CRD. written is
	// the resourceVersion of something that was written for it.
	Deleted(ctx context.Context, created time.Time, written string) (bool, error)

	// Report shows outcome on its owner. It returns false if the owner showed that already.
	Report(ctx context.Context, outcome Outcome) (changed bool, err error)
}

// These are what a dialect gives to the engine and gets from it. Package plan describes them.
type (
	// Recipe describes the Secret that one owner asks for.
	Recipe = plan.Recipe
	// Past is what an owner's own status and annotations record.
	Past = plan.Past
	// Outcome is what a dialect reports on an owner.
	Outcome = plan.Outcome
)
