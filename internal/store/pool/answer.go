package pool

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// readBackoff spaces the reads of a remote secret that keep failing.
var readBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: time.Minute, Steps: math.MaxInt}

// Reading is what was last read from a remote secret.
type Reading struct {
	// Version is the last one that was read successfully, if Known.
	Version store.Version
	Known   bool
	// Pending says that there is no answer yet under the store's present setup.
	Pending bool
	// Problem, unless nil, is why the last read failed. Absent says that the only reason is that the key is empty.
	Problem *problem.Problem
	Absent  bool
	// Repeats counts the reads in a row that have given Version.
	Repeats int
	// Again is when to ask again.
	Again time.Time
}

// answer is all that the Reader knows of one Question. The Reader's lock guards it.
type answer struct {
	// remote is the remote secret as a user last described it.
	remote RemoteSecret
	// users is all who have asked and not released it. payer is the one whose budget is charged for the value.
	users sets.Set[User]
	payer User

	// last was read at readAt, when the store's Setup was readWith.
	last     Reading
	readAt   time.Time
	readWith string
	// retryAfter is how soon a failed read is repeated. backoff gives the next such pause.
	retryAfter time.Duration
	backoff    wait.Backoff

	// next, unless nil, is the read that is queued or under way.
	next *pendingRead
	// candidate, unless nil, is to be written if the key is still empty.
	candidate *store.Payload
}

// pendingRead is a read that has been asked for and has not ended.
type pendingRead struct {
	since   time.Time
	started bool
	// overdue says that the users have been told of an outage, in place of this read's result.
	overdue bool
	wake    map[User]func()
}

func newAnswer() *answer { return &answer{users: sets.New[User](), backoff: readBackoff} }

// readingFor returns what to tell a user who wants a read at that interval.
func (a *answer) readingFor(interval time.Duration) Reading {
	reading := a.last
	reading.Pending = a.isPending()
	if reading.Problem != nil {
		interval = min(interval, a.retryAfter)
	}
	reading.Again = a.readAt.Add(interval)
	return reading
}

func (a *answer) isPending() bool {
	isOverdue := a.next != nil && a.next.overdue
	awaitsCandidate := a.candidate != nil && !isOverdue
	return a.readWith != a.remote.Setup || awaitsCandidate
}

// record takes in the result of a read.
func (a *answer) record(call readCall, result readResult, now time.Time, b budget) {
	a.readAt = now
	a.readWith = call.remote.Setup
	if a.candidate == call.candidate {
		a.candidate = nil
	}
	if result.err != nil {
		a.last.Problem = call.remote.Explain(result.err)
		a.last.Absent = call.foundNothing(result)
		a.retryAfter = a.backoff.Step()
		return
	}

	b.charge(a.payer, -sizeOf(a.last.Version))
	payer, found := b.payerAmong(a.users, sizeOf(result.version))
	if !found {
		a.last = Reading{Problem: overBudget(call.remote)}
		a.retryAfter = readBackoff.Cap
		return
	}
	b.charge(payer, sizeOf(result.version))
	a.payer = payer

	repeats := 1
	if a.last.Known && a.last.Version.ID == result.version.ID {
		repeats += a.last.Repeats
	}
	a.last = Reading{Version: result.version, Known: true, Repeats: repeats}
	a.retryAfter = 0
	a.backoff = readBackoff
}

// showsFailure reports whether the users already see that the remote secret cannot be read.
func (a *answer) showsFailure() bool { return a.last.Problem != nil && !a.isPending() }

// recordOverdue shows a problem until the pending read has a result of its own.
func (a *answer) recordOverdue(p *problem.Problem) {
	a.readWith = a.remote.Setup
	a.last.Problem = p
	a.last.Absent = false
	a.next.overdue = true
}
