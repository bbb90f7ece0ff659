package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// A lease is renewed while anything may use it, and is revoked afterwards. Both go by the ledger alone. So a
// mistake in the spec lets no working credential run out, and a revocation outlives a restart and its value.

const (
	// defaultLeaseOverlap is how long a former lease lives if its value has no KeepPrevious. It is ample for a rollout.
	defaultLeaseOverlap = time.Hour
	// maxOverlappingLeases is how many former leases of one value may live at once. Older ones are revoked early.
	maxOverlappingLeases = 8
	// maxFormerLeases keeps the ledger small while revocations fail. Older leases are left to expire.
	maxFormerLeases = 32
)

// tendLeases asks for the renewals, checks and revocations that are due, and records their results.
func (d *Draft) tendLeases() error {
	if d.inputs.snapshot.LedgerFailure != nil {
		return nil // Nothing can be recorded.
	}
	for _, id := range slices.Sorted(maps.Keys(d.Ledger.Leases)) {
		d.tendLease(id)
		if lease, kept := d.Ledger.Leases[id]; kept {
			d.WakeAt(lease.RenewAt)
			d.WakeAt(lease.NotAfter)
			d.WakeAt(lease.RevokeAt)
		}
	}
	return nil
}

func (d *Draft) tendLease(id string) {
	lease := d.Ledger.Leases[id]
	isFormer := !lease.RevokeAt.IsZero()
	// A renewal that could not be stored shows that the lease outlasts what the ledger says.
	wasRenewed := d.inputs.snapshot.CallResults[renewalID(id, lease)].Value != nil
	hasEnded := d.hasPassed(lease.NotAfter) && !wasRenewed
	switch {
	case isFormer && (hasEnded || d.hasPassed(lease.RevokeAt)):
		d.revokeLease(id, lease)
	case hasEnded:
	case !lease.Final && d.isDue(lease.Term):
		d.renewLease(id, lease)
	case !isFormer:
		d.checkLease(id, lease)
	}
}

// leaseCall is a call on the Leases of a lease's kind.
func leaseCall(id CallID, lease ledger.Lease, run func(context.Context, credential.Leases, time.Time) CallResult) BackgroundCall {
	return BackgroundCall{CallID: id, Server: lease.Server, Run: func(ctx context.Context, env CallEnv) CallResult {
		leases, err := env.Leases(lease.Kind)
		if err != nil {
			return CallResult{Err: err}
		}
		return run(ctx, leases, env.Now)
	}}
}

func renewalID(id string, lease ledger.Lease) CallID {
	return CallID{"renew " + id, fmt.Sprint(lease.From.Unix())}
}

func checkID(id string, lease ledger.Lease) CallID {
	return CallID{"check " + id, fmt.Sprint(lease.From.Unix())}
}

func (d *Draft) renewLease(id string, lease ledger.Lease) {
	result, finished := d.inputs.callInBackground(leaseCall(renewalID(id, lease), lease, func(ctx context.Context, leases credential.Leases, now time.Time) CallResult {
		left, err := leases.Renew(ctx, lease.Handle)
		if err != nil {
			return CallResult{Err: err}
		}
		next := renewed(lease, now, left)
		if next.Final {
			return CallResult{Value: next}
		}
		// Repeating the call keeps the lease alive while the ledger cannot be written.
		return CallResult{Value: next, Again: next.RenewAt}
	}))
	if finished && result.Err == nil {
		next := result.Value.(ledger.Lease)
		next.RevokeAt = lease.RevokeAt
		d.Ledger.PutLease(id, next)
		d.WakeAt(next.From.Add(d.checkIntervalOf(lease.Value)))
	}
}

// renewed is a lease that has some time left at now. Renewal comes when a third of its lifetime is left.
// If it then has less than half, it has met a maximum, and its replacement is due at once.
func renewed(lease ledger.Lease, now time.Time, left time.Duration) ledger.Lease {
	lease.Term = termUntil(now.Add(left), now, lease.Lifetime(), leastLeaseTerm)
	lease.Final = left <= lease.Lifetime()/2
	if lease.Final {
		lease.RenewAt = lease.From
	}
	return lease
}

// checkLease notices a lease that someone else has revoked. While it exists, nothing is written.
func (d *Draft) checkLease(id string, lease ledger.Lease) {
	interval := d.checkIntervalOf(lease.Value)
	if interval == 0 {
		return
	}
	if first := lease.From.Add(interval); !d.hasPassed(first) {
		d.WakeAt(first)
		return
	}
	result, _ := d.inputs.callInBackground(leaseCall(checkID(id, lease), lease, func(ctx context.Context, leases credential.Leases, now time.Time) CallResult {
		exists, err := leases.Exists(ctx, lease.Handle)
		if err != nil || exists {
			return CallResult{Err: err, Again: now.Add(interval + jitter(interval))}
		}
		return CallResult{Value: renewed(lease, now, 0)}
	}))
	if ended, hasEnded := result.Value.(ledger.Lease); hasEnded {
		d.Ledger.PutLease(id, ended)
	}
}

// valueNamed returns nil if the recipe has no such generated value.
func (d *Draft) valueNamed(name string) *Generated {
	for _, v := range d.Recipe.Generated() {
		if v.Name() == name {
			return v
		}
	}
	return nil
}

func (d *Draft) checkIntervalOf(name string) time.Duration {
	if v := d.valueNamed(name); v != nil && v.isIssued() {
		return v.source().CheckInterval
	}
	return 0
}

// revokeLease tries once even for a lease that has ended, because its issuer may still hold something that went with it.
func (d *Draft) revokeLease(id string, lease ledger.Lease) {
	result, finished := d.inputs.callInBackground(leaseCall(CallID{Purpose: "revoke " + id}, lease, func(ctx context.Context, leases credential.Leases, _ time.Time) CallResult {
		return CallResult{Err: leases.Revoke(ctx, lease.Handle)}
	}))
	switch {
	case !finished:
	case d.hasPassed(lease.NotAfter):
		delete(d.Ledger.Leases, id)
	case result.Err == nil:
		delete(d.Ledger.Leases, id)
		d.Announce(event.Normal("Revoked", "Revoked a former lease of %s", lease.Value))
	default:
		d.Warn(problem.Doubtful, "a former lease of %s cannot be revoked yet, and works until %s: %v", lease.Value, timeText(lease.NotAfter), result.Err)
	}
}

// leasedLife is issuedLife for a version that has a lease.
func (d *Draft) leasedLife(version ledger.Version) value.Life {
	lease, kept := d.Ledger.Leases[version.Lease]
	if !kept || !lease.RevokeAt.IsZero() {
		return value.Life{Unfit: "its lease was given up when it left the spec"}
	}
	life := value.Life{NotAfter: lease.NotAfter}
	switch {
	case lease.Final:
		life.RenewAt = lease.RenewAt
	case d.hasPassed(lease.NotAfter):
		life.RenewAt = lease.NotAfter
	case d.inputs.snapshot.CallResults[renewalID(version.Lease, lease)].Err != nil:
		// A new lease may be had where renewal is refused. Half of the time that is left goes to each.
		life.RenewAt = lease.NotAfter.Add(-lease.Lifetime() / 6)
	default:
		return life
	}
	life.RenewAt = later(life.RenewAt, version.Term.From.Add(leastLeaseTerm))
	if d.hasPassed(life.RenewAt) && d.hasPassed(lease.NotAfter) {
		life.Unfit = "its lease has ended"
	}
	return life
}

// reportLease reports the failures of calls for a value's current lease.
func (d *Draft) reportLease(v *Generated, entry *ledger.Entry) {
	id, results := entry.Current.Lease, d.inputs.snapshot.CallResults
	lease := d.Ledger.Leases[id]
	if err := results[renewalID(id, lease)].Err; err != nil {
		d.fail(d.issuerFailure(v, entry, err))
	} else if err := results[checkID(id, lease)].Err; err != nil {
		d.Warn(problem.Doubtful, "the lease of %s cannot be checked; unless it has been revoked, it lasts until %s: %v", v.Name(), timeText(lease.NotAfter), err)
	}
}

// releaseLeases sets the time at which to revoke each lease that no value has any more. An overlap counts from when
// the Secret is seen without the lease, so a Secret that cannot be written never loses the credential that it has.
func (d *Draft) releaseLeases() error {
	if d.inputs.snapshot.LedgerFailure != nil || d.Ownership == Foreign {
		return nil
	}
	newer := map[string]int{}
	for _, id := range d.formerLeases() {
		lease := d.Ledger.Leases[id]
		if !d.secretHasLeft(lease) {
			d.again = true
			continue
		}
		revokeAt := d.Now.Add(d.overlapOf(lease))
		switch {
		case newer[lease.Value] >= maxFormerLeases:
			delete(d.Ledger.Leases, id)
			d.Announce(event.Warning("NotRevoked", "Gave up revoking a former lease of %s, as there are too many; it works until %s", lease.Value, timeText(lease.NotAfter)))
			continue
		case newer[lease.Value] >= maxOverlappingLeases:
			revokeAt = d.Now
		}
		newer[lease.Value]++
		if lease.RevokeAt.IsZero() || revokeAt.Before(lease.RevokeAt) {
			lease.RevokeAt = ledger.Stamp(revokeAt)
			d.Ledger.PutLease(id, lease)
			d.again = true // The next decision tends it as a former lease.
		}
	}
	return nil
}

// formerLeases returns the leases that are not those of a current value, the newest first.
func (d *Draft) formerLeases() (ids []string) {
	for id, lease := range d.Ledger.Leases {
		entry := d.Ledger.Entries[lease.Value]
		if entry == nil || entry.Current.Lease != id || d.valueNamed(lease.Value) == nil {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b string) int {
		return cmp.Or(cmp.Compare(d.Ledger.Leases[b].Revision, d.Ledger.Leases[a].Revision), cmp.Compare(a, b))
	})
	return ids
}

// secretHasLeft reports whether the Secret, as it was read, no longer has a former lease as a current value.
func (d *Draft) secretHasLeft(lease ledger.Lease) bool {
	if d.Recipe.Unpublished || d.awaitsSecret() {
		return true
	}
	if !d.SecretIsOfLedger() || d.Mark.Edition != d.Ledger.Edition {
		return false
	}
	return d.valueNamed(lease.Value) != nil || !slices.Contains(d.Mark.Values, lease.Value)
}

// overlapOf is the longest that a former lease may live from now on.
func (d *Draft) overlapOf(lease ledger.Lease) time.Duration {
	v, entry := d.valueNamed(lease.Value), d.Ledger.Entries[lease.Value]
	switch {
	case entry == nil:
		return 0 // A purge has forgotten the value.
	case v == nil && lease.RevokeAt.After(d.Now):
		return lease.RevokeAt.Sub(d.Now)
	case v == nil:
		return defaultLeaseOverlap
	case entry.Current.Purged:
		return 0
	case v.UntilRolledOut && hasRolledOut(entry.Current) && !entry.Current.RolledOut.IsZero():
		return 0
	}
	return cmp.Or(v.KeepPrevious, defaultLeaseOverlap)
}

// keepLeasesAlive tends the leases of a ledger whose recipe cannot be served.
func (d *decider) keepLeasesAlive(content *ledger.Ledger) {
	draft := d.Draft
	draft.Ledger = content
	draft.notices = nil
	_ = draft.tendLeases() // It never fails.
	// Status goes by the leases as they now are. The decider's ledger is the snapshot's, which must not change.
	d.Ledger = d.Ledger.Clone()
	d.Ledger.Leases = maps.Clone(content.Leases)
	d.wake = draft.wake
	d.decision.Notices = append(d.decision.Notices, draft.notices...)
}
