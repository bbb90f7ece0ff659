package produce

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

// readLedger returns nil if the ledger is absent. secret is what readSecret has returned.
//
// At a first start it leaves the check to the ledger's create, which the server refuses if there is a ledger
// after all. The values that were generated are then dropped unused, and the next job reads that ledger.
// The Secret's read cannot be saved like this: the new values would be in the ledger before its create was refused.
func (g *gatherer) readLedger(ctx context.Context, secret *kube.Object) (*kube.Object, error) {
	ref := ledger.Ref(g.snapshot.Recipe.Owner)
	if secret == nil && g.isFirstStart() && g.beginsWithLedger() {
		g.follow(ref)
		if meta, err := g.config.Cluster.Known(ref); meta == nil && err == nil {
			return nil, nil
		}
	}
	return g.read(ctx, ref)
}

// isFirstStart reports whether nothing suggests that the owner has had values. Only a live read may find those lost.
func (g *gatherer) isFirstStart() bool {
	recipe := g.snapshot.Recipe
	hasPast := recipe.Past.HasPublished() || recipe.Move != nil || g.mem.ledger != nil || len(g.marked) > 0
	return !hasPast && !g.config.Recovering
}

// beginsWithLedger reports whether a first start does nothing before it has created the ledger.
// A backup store, a home and an issuer are all called before that.
func (g *gatherer) beginsWithLedger() bool {
	recipe := g.snapshot.Recipe
	if g.config.Backups != nil || recipe.Sync != nil || recipe.Invalid != nil {
		return false
	}
	return len(recipe.Values) > 0 && !slices.ContainsFunc(recipe.Values, comesFromOutside)
}

func comesFromOutside(v plan.Value) bool {
	generated, isPlain := v.(*plan.Generated)
	return !isPlain || generated.Generator == nil || generated.Shared != nil
}
