package pool

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"
)

// Each question is read at fixed times, one interval apart, which follow from a hash of the question. That
// spreads reads over the interval, and lets a new process tell when they are due although no read is recorded.

const (
	// catchUpPace is the time between those reads of one store that fell due while no process ran.
	catchUpPace = 100 * time.Millisecond
	// catchUpWindow is the longest that such a read waits. Where there are too many for the pace, they come closer together.
	catchUpWindow = time.Minute
	// minTerm is how long a process must have run for us to believe that it had caught up.
	minTerm = 2 * catchUpWindow
)

// Term is the time in which one process did the reading.
type Term struct{ Start, End time.Time }

// nextReadAfter returns the first of the question's times that is later than t.
func (q Question) nextReadAfter(t time.Time, interval time.Duration) time.Time {
	if interval <= 0 {
		return t
	}
	// The next process counts on the same times, so this hash must not change.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", q.store.String(), q.key, q.version, q.search))
	phase := time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(interval))
	sinceLast := (time.Duration(t.UnixNano()) - phase) % interval
	if sinceLast < 0 {
		sinceLast += interval
	}
	return t.Add(interval - sinceLast)
}

// SetLastTerm says when the process before this one ran. Without that, each read
// since Request.HeldSince is taken to have been missed.
func (r *Reader) SetLastTerm(term Term) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readUntil = time.Time{}
	if term.End.Sub(term.Start) >= minTerm {
		// A read that began later may have been cut off before it could succeed, or be reported as failed.
		r.readUntil = term.End.Add(-overdueAfter)
	}
}

// firstReadFor returns when to read for a user who holds an earlier process's content. It needs the lock.
func (r *Reader) firstReadFor(request Request, a *answer) time.Time {
	q := request.Question()
	deadline := request.HeldSince.Add(request.Interval)
	if !r.readUntil.IsZero() {
		if firstMissed := q.nextReadAfter(r.readUntil, request.Interval); firstMissed.After(deadline) {
			deadline = firstMissed
		}
	}
	if !deadline.After(a.firstAsked) {
		if a.catchUpAt.IsZero() {
			a.catchUpAt = r.nextCatchUp(q.store, a.firstAsked)
		}
		deadline = a.catchUpAt
	}
	if regular := q.nextReadAfter(a.firstAsked, request.Interval); regular.Before(deadline) {
		return regular
	}
	return deadline
}

// catchUp counts the missed reads of one store.
type catchUp struct {
	start time.Time
	reads int
}

// nextCatchUp gives one more missed read its time. It needs the lock.
func (r *Reader) nextCatchUp(id Store, now time.Time) time.Time {
	line, exists := r.catchUps[id]
	if !exists {
		line.start = now
	}
	r.catchUps[id] = catchUp{start: line.start, reads: line.reads + 1}
	return line.start.Add(time.Duration(line.reads) * catchUpPace % catchUpWindow)
}
