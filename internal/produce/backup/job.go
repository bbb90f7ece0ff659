package backup

import (
	"context"
	"errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// This file makes the calls for one owner: a read, the write that is wanted, and the erasing of former values.

var (
	// errRefused ends a job until the cluster record changes, which queues it again.
	errRefused = errors.New("another cluster has the name")
	errOldPoll = problem.Retry(problem.StoreError, "it is not known whether this cluster still has its name")
)

// serve is the job for one owner.
func (k *Keeper) serve(ctx context.Context, owner owned.Owner) error {
	k.mu.Lock()
	e := k.entries[owner]
	// Whose a record is cannot be judged before the cluster record has been read.
	if e == nil || !k.name.isKnown {
		k.mu.Unlock()
		return nil
	}
	work := *e
	k.mu.Unlock()

	present := work.record
	if work.isBusy() {
		var err error
		present, err = k.readAndWrite(ctx, owner, work.wanted)
		isRefused := errors.Is(err, errRefused)
		if err != nil && !isRefused {
			k.noteFailure(ctx, owner, e, err)
			return err
		}
		k.noteRecord(owner, e, work, present, isRefused)
	}
	if !present.head.NeedsErasing {
		return nil
	}
	return k.erase(ctx, owner, e, present)
}

// readAndWrite returns what the store has afterwards. It reads before each write, because an earlier
// attempt may have succeeded without a reply, and because not every vendor has a check-and-set.
func (k *Keeper) readAndWrite(ctx context.Context, owner owned.Owner, wanted *write) (record, error) {
	r, err := k.connect(ctx)
	if err != nil {
		return record{}, err
	}
	present, err := r.load(ctx, owner)
	if err != nil || wanted == nil || present.head.Digest != wanted.replaces {
		return present, err
	}
	if err := k.checkMayReplace(present); err != nil {
		return present, err
	}
	return r.save(ctx, owner, present, wanted.content)
}

func (k *Keeper) checkMayReplace(present record) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.name.refusal(present.head.Writer) != nil:
		return errRefused
	case k.config.Clock.Since(k.polledAt) >= ClaimWait:
		// A claim could have been made and granted since.
		k.Recheck()
		return errOldPoll
	}
	return nil
}

// noteRecord takes the result of the work that the entry had. A write that was refused is still wanted.
func (k *Keeper) noteRecord(owner owned.Owner, e *entry, work entry, present record, isRefused bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if present.head.Digest != e.record.head.Digest {
		e.serial++
	}
	present.head.Ledger = nil // Its content is all that is needed.
	e.record = present
	e.readsDone = work.readsAsked
	e.failure = nil
	// An attempt to erase may have failed only in that its last reply was lost.
	if !present.head.NeedsErasing {
		e.erasingFailure = nil
	}
	if work.wanted != nil && !isRefused {
		e.wanted = nil
	}
	k.wake(owner, e)
}

func (k *Keeper) noteFailure(ctx context.Context, owner owned.Owner, e *entry, err error) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	failure := k.explain(err)
	k.mu.Lock()
	defer k.mu.Unlock()
	if e.failure == nil {
		// If the whole store is away, the owners that wait for their turn should say so too.
		k.Recheck()
	}
	if !isSameProblem(e.failure, failure) {
		e.failure = failure
		k.wake(owner, e)
	}
}

// erase holds up no value if it fails.
func (k *Keeper) erase(ctx context.Context, owner owned.Owner, e *entry, present record) error {
	r, err := k.connect(ctx)
	if err == nil {
		err = k.checkMayReplace(present)
	}
	if errors.Is(err, errRefused) {
		return nil
	}
	if err == nil {
		present, err = r.erase(ctx, owner, present)
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case err == nil:
		e.record = present
		e.erasingFailure = nil
		k.wake(owner, e)
	case errors.Is(err, store.ErrChanged), errors.Is(err, store.ErrNotFound):
		e.readsAsked++
	default:
		e.erasingFailure = problem.Wait(problem.BackupUnavailable, "purged or deleted values have yet to be erased: %v", k.explain(err))
	}
	return err
}

// connect uses the client that the pool has for the store. It is the one caller that may use the reserved names.
func (k *Keeper) connect(ctx context.Context) (records, error) {
	self, err := k.config.ClusterID(ctx)
	if err != nil {
		return records{}, err
	}
	remoteSecret, err := k.store.Resolve(ctx)
	if err != nil {
		return records{}, err
	}
	if remoteSecret.Refusal != nil {
		return records{}, remoteSecret.Refusal
	}
	client, err := remoteSecret.Connect(ctx)
	if err != nil {
		return records{}, err
	}
	writer, err := store.WriterOf(client)
	if err != nil {
		return records{}, err
	}
	return records{
		remote:  remote{writer, remoteSecret.Key, k.pacerFor(store.RatesOf(client))},
		cluster: k.config.ClusterName, self: self, storeSettings: remoteSecret.StoreSpec + " " + remoteSecret.Key,
	}, nil
}

func (k *Keeper) pacerFor(rates store.Rates) *pacer {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.pacer == nil || k.pacer.rates != rates {
		k.pacer = newPacer(rates)
	}
	return k.pacer
}

// explain returns nil for nil. The problem waits, because the Keeper repeats the call and then wakes the owner.
func (k *Keeper) explain(err error) *problem.Problem {
	if err == nil {
		return nil
	}
	return problem.Wait(problem.BackupUnavailable, "new values wait for the backup store, %s: %v", pool.Store{Name: k.config.StoreName}, err)
}
