package backup

import (
	"context"
	"errors"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// This file follows the cluster record. Reading it also shows whether the store is there at all.

// firstPollPause is how soon a poll that has failed is repeated. The pause doubles, up to PollInterval.
const firstPollPause = time.Second

// followName polls until ctx ends.
func (k *Keeper) followName(ctx context.Context) {
	var memory claimMemory
	retryPause := firstPollPause
	for ctx.Err() == nil {
		pause := PollInterval
		if err := k.poll(ctx, &memory); err != nil {
			pause = retryPause
			retryPause = min(2*retryPause, PollInterval)
		} else {
			retryPause = firstPollPause
		}
		timer := k.config.Clock.NewTimer(pause)
		select {
		case <-ctx.Done():
		case <-timer.C():
		case <-k.pollNow:
		}
		timer.Stop()
	}
}

// poll reads the cluster record, makes the change to it that is due, and passes on what it means.
func (k *Keeper) poll(ctx context.Context, memory *claimMemory) error {
	began := k.config.Clock.Now()
	wasRead, err := k.updateClusterRecord(ctx, memory)
	if errors.Is(err, store.ErrChanged) {
		// Another cluster was faster, which is no failure of the store.
		wasRead, err = k.updateClusterRecord(ctx, memory)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		memory.failedAt = k.config.Clock.Now()
	}
	var name nameState
	if wasRead {
		name = nameStateOf(memory.last, memory.self)
	}
	k.notePoll(name, k.explain(err), began, memory.isOutdated)
	memory.isOutdated = false
	return err
}

func (k *Keeper) updateClusterRecord(ctx context.Context, memory *claimMemory) (wasRead bool, err error) {
	r, err := k.connect(ctx)
	if err != nil {
		return false, err
	}
	// The many calls for backups must not delay an objection.
	r.pacer = newPacer(r.pacer.rates)
	name := ClusterRecordName(r.cluster)
	found := clusterRecord{Cluster: r.cluster}
	version, err := r.read(ctx, name, "", &found)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	if found.Cluster != r.cluster {
		return false, r.unusable(name, errors.New("it was made for another cluster"))
	}
	memory.compare(found, r.storeSettings)
	memory.self = r.self
	memory.see(found, k.config.Clock.Now())
	next := memory.next(k.config.Clock.Now())
	if next == found {
		return true, nil
	}
	version, err = r.replace(ctx, name, version, next)
	if err != nil {
		return true, err
	}
	memory.see(next, k.config.Clock.Now())
	r.trim(ctx, name, version, 2)
	return true, nil
}

// notePoll has every owner look again if the result differs from the last. name is not known if the record could not be read.
// isOutdated has every backup read again.
func (k *Keeper) notePoll(name nameState, failure *problem.Problem, began time.Time, isOutdated bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := k.name
	isNews := isOutdated || !isSameProblem(failure, k.outage) || name.isKnown && name != before
	k.outage = failure
	if failure == nil {
		k.polledAt = began
	}
	if name.isKnown {
		k.name = name
	}
	if !isNews {
		return
	}
	// A rival may have written meanwhile.
	rivalHasGone := before.rival != "" && k.name.rival == ""
	for owner, e := range k.entries {
		if rivalHasGone || isOutdated {
			e.readsAsked++
		}
		k.schedule(owner, e)
		// An owner that waits for its read is woken by that.
		if e.isKnown() || failure != nil {
			k.wake(owner, e)
		}
	}
}

// Recheck says that the store's settings or credentials may have changed.
func (k *Keeper) Recheck() {
	select {
	case k.pollNow <- struct{}{}:
	default:
	}
}

func isSameProblem(a, b *problem.Problem) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}
