package pool

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// A store that hangs ends only CallsPerStore reads in each store.Timeout, so most of its
// users would wait in line for minutes while their status still said Ready. They are
// therefore told of the outage without waiting for their own read, which stays queued.

const (
	// outageGrace gives the reads that follow a timeout the time to succeed. If one
	// does, then only some keys hang, and the store works.
	outageGrace = 2 * time.Second
	// overdueAfter is how long a read waits, with no answer from its store to any read, until it is overdue.
	overdueAfter = store.Timeout + outageGrace
)

// backlog is the pending reads of one store, and how that store has fared since there have been any.
type backlog struct {
	answers    sets.Set[*answer]
	answeredAt time.Time
	// failure is nil unless the last read to end has failed.
	failure *storeFailure
}

// storeFailure describes a failed read without its key, which the store's other users may not know.
type storeFailure struct {
	setup    string
	timedOut bool
}

func (f *storeFailure) problemFor(remote RemoteSecret) *problem.Problem {
	what := fmt.Sprintf("reading %q", remote.Key)
	if f.timedOut {
		return remote.Explain(egress.Unanswered(what, context.DeadlineExceeded))
	}
	return remote.Explain(problem.Retry(problem.StoreError, "%s: the store answers slowly, and only with errors", what))
}

// overdueAt returns when a pending read becomes overdue, unless the store answers first.
func (b *backlog) overdueAt(read *pendingRead) time.Time {
	if b.answeredAt.After(read.since) {
		return b.answeredAt.Add(overdueAfter)
	}
	return read.since.Add(overdueAfter)
}

// addToBacklog needs the lock.
func (r *Reader) addToBacklog(a *answer) {
	id := a.remote.Store
	if r.backlogs[id] == nil {
		r.backlogs[id] = &backlog{answers: sets.New[*answer]()}
	}
	r.backlogs[id].answers.Insert(a)
}

// removeFromBacklog needs the lock.
func (r *Reader) removeFromBacklog(a *answer) {
	id := a.remote.Store
	r.backlogs[id].answers.Delete(a)
	if len(r.backlogs[id].answers) == 0 {
		delete(r.backlogs, id)
	}
}

// noteResult records what a read says of its store. A denial or a missing key is an answer too. It needs the lock.
func (r *Reader) noteResult(remote RemoteSecret, result readResult) {
	b := r.backlogs[remote.Store]
	failure := remote.Explain(result.err)
	if failure == nil || failure.Reason != problem.StoreError {
		b.answeredAt = time.Now()
		b.failure = nil
		return
	}
	b.failure = &storeFailure{setup: remote.Setup, timedOut: result.took >= store.Timeout}
	r.outageChecks.AddAfter(outageGrace, remote.Store)
}

// reportOutage is the job that tells the users of a failing store whose reads are overdue.
func (r *Reader) reportOutage(_ context.Context, id Store) error {
	for _, wake := range r.markOverdue(id) {
		wake()
	}
	return nil
}

// markOverdue returns the users to wake.
func (r *Reader) markOverdue(id Store) (wake []func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.backlogs[id]
	if b == nil || b.failure == nil {
		return nil
	}
	for a := range b.answers {
		// A failure under former settings or credentials says nothing of the present ones.
		if a.showsFailure() || a.remote.Setup != b.failure.setup {
			continue
		}
		if due := b.overdueAt(a.next); time.Now().Before(due) {
			r.outageChecks.AddAt(due, id)
			continue
		}
		a.recordOverdue(b.failure.problemFor(a.remote))
		wake = slices.AppendSeq(wake, maps.Values(a.next.wake))
	}
	return wake
}
