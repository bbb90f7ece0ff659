package produce

import (
	"context"
	"fmt"
)

// claimFormerLedger marks the ledger that the decision has taken values from, if there is one.
func (w *writer) claimFormerLedger(ctx context.Context) error {
	claim := w.decision.Claim
	if claim == nil {
		return nil
	}
	written, err := w.cluster.Patch(ctx, claim.Ledger, claim.Edit)
	if err != nil {
		return fmt.Errorf("marking %s as moved: %w", claim.Ledger.Ref, err)
	}
	w.versions[claim.Ledger.Ref] = written.Version
	return nil
}
