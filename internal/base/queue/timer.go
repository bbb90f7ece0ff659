package queue

import "time"

// longestStep bounds one wait. A timer does not count the time that its machine
// sleeps, so a long wait looks at the clock again after each step.
const longestStep = time.Hour

// timer adds a key when it is due.
type timer struct {
	*time.Timer
	due      time.Time
	priority Priority
}

// AddAfter is AddAt for a time from now.
func (q *Queue[K]) AddAfter(delay time.Duration, key K) {
	q.AddAt(q.config.Clock.Now().Add(delay), key)
}

// AddAt queues key at a time, however far away, unless it is due sooner. A key
// has one timer, which its next turn uses up. So a job that needs a timer sets it each time it runs.
func (q *Queue[K]) AddAt(due time.Time, key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e := q.entryOf(key); !e.isWaiting() {
		q.setTimer(e, due, Bulk)
	}
}

// setTimer needs the lock.
func (q *Queue[K]) setTimer(e *entry[K], due time.Time, priority Priority) {
	hasEnded := q.life != nil && q.life.Err() != nil
	if hasEnded || e.timer != nil && !due.Before(e.timer.due) {
		return
	}
	e.stopTimer()
	q.metrics.delayed()
	t := &timer{due: due, priority: priority}
	t.Timer = time.AfterFunc(q.stepTowards(due), func() { q.fire(e, t) })
	e.timer = t
}

func (q *Queue[K]) stepTowards(due time.Time) time.Duration {
	return min(due.Sub(q.config.Clock.Now()), longestStep)
}

func (q *Queue[K]) fire(e *entry[K], t *timer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e.timer != t {
		return // It was stopped while this call waited for the lock.
	}
	if step := q.stepTowards(t.due); step > 0 {
		t.Reset(step)
		return
	}
	e.timer = nil
	q.request(e, request{e.tenant, t.priority})
}

func (e *entry[K]) stopTimer() {
	if e.timer != nil {
		e.timer.Stop()
		e.timer = nil
	}
}
