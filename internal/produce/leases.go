package produce

import (
	"context"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// Package plan looks after the leases that are in a ledger. This file revokes those that are in none: one that
// was issued and never stored, and those of a ledger that went with its owner. Only memory has these. If the
// process ends first, nothing renews them, and so they expire.

// orphanPatience is how long the revocation of such a lease is tried.
const orphanPatience = time.Hour

// orphan is a lease that seems to be in no ledger.
type orphan struct {
	owner  owned.Owner
	id     string
	lease  ledger.Lease
	giveUp time.Time
}

func (o *orphan) String() string { return "a lease of " + o.owner.String() }

// RegisterLeases says what acts on the leases of a kind. It must come before Run.
func (e *Engine) RegisterLeases(kind string, leases credential.Leases) { e.leases[kind] = leases }

func (e *Engine) leasesOf(kind string) (credential.Leases, error) {
	if leases := e.leases[kind]; leases != nil {
		return leases, nil
	}
	return nil, problem.Stall(problem.LaterFormat, "the lease is of a kind that this release does not know; run the release that made it, or rotate the value")
}

func (e *Engine) newOrphans() *queue.Queue[*orphan] {
	return queue.New(queue.Config[*orphan]{
		Name: "revocations", Log: e.Log, Job: e.revokeOrphan, Clock: e.Clock,
		Workers: pool.Workers, Tenant: func(o *orphan) string { return o.owner.Tenant() }, TenantLimit: pool.CallsPerStore,
	})
}

// abandonLeases has leases revoked, unless their owner's ledger turns out to have them.
func (e *Engine) abandonLeases(owner owned.Owner, leases map[string]ledger.Lease) {
	for id, lease := range leases {
		e.orphans.Add(queue.Bulk, &orphan{owner, id, lease, e.Clock.Now().Add(orphanPatience)})
	}
}

// callDropped is told of each result that no decision wants any more. Most have been stored by then.
func (e *Engine) callDropped(owner owned.Owner, result any) {
	issued, _ := result.(finishedAttempt).Value.(plan.IssuedCredential)
	if issued.LeaseID == "" {
		return
	}
	if content, err := ledger.Decode(e.memories.ledgerOf(owner)); err != nil || !content.HasLease(issued.LeaseID) {
		e.abandonLeases(owner, map[string]ledger.Lease{issued.LeaseID: issued.Lease})
	}
}

// revokeOrphan is the job for one orphan.
func (e *Engine) revokeOrphan(ctx context.Context, o *orphan) error {
	err := e.revokeUnlessStored(ctx, o)
	if err != nil && e.Clock.Now().After(o.giveUp) {
		e.Log.Error(err, "Gave up revoking a lease, which is left to expire", "owner", o.owner.String(), "value", o.lease.Value)
		return nil
	}
	return err
}

// revokeUnlessStored reads the ledger live, because a write whose reply was lost may have stored the lease.
func (e *Engine) revokeUnlessStored(ctx context.Context, o *orphan) error {
	stored, err := e.Cluster.Read(ctx, ledger.Ref(o.owner))
	if err != nil {
		return err
	}
	if stored != nil {
		content, err := ledger.Decode(stored.Data)
		if err != nil {
			return fmt.Errorf("reading %s: %w", stored.Ref, err)
		}
		if content.HasLease(o.id) {
			return nil
		}
	}
	leases, err := e.leasesOf(o.lease.Kind)
	if err != nil {
		return err
	}
	return leases.Revoke(ctx, o.lease.Handle)
}
