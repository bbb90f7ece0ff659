package pool

import (
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// readBackoff spaces the reads of a remote secret that keep failing.
var readBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: time.Minute, Steps: math.MaxInt}

// Reading is what was last read from a remote secret, or for a search from all that match.
type Reading struct {
	// Version or Matches is from the last read that succeeded, if Known. That read ended at ReadAt.
	Version store.Version
	Matches []Match
	Known   bool
	ReadAt  time.Time
	// Pending says that there is no answer yet under the store's present setup, or none since Request.After.
	Pending bool
	// NotDue says that nothing has been read, because what the user holds is still current.
	NotDue bool
	// Problem, unless nil, is why the last read failed. Absent says that the only reason is that
	// the key is empty, and Unreadable that it is that the version is deleted or disabled.
	Problem            *problem.Problem
	Absent, Unreadable bool
	// Repeats counts the reads in a row that have given Version.
	Repeats int
	// OmissionsConfirmed says that every listing for store.MaxLag has left out the secrets that Matches lacks.
	OmissionsConfirmed bool
	// Changes counts the reads that have failed, or have found something new.
	Changes int
	// Again is when to ask again. It is zero if the user will be woken instead.
	Again time.Time
}

// answer is all that the Reader knows of one Question. The Reader's lock guards it.
type answer struct {
	// remote and search are as a user last described them.
	remote RemoteSecret
	search *Search
	// users is all who have asked and not released it. payer is the one whose budget is charged for the value.
	users sets.Set[User]
	payer User
	// catchUpAt, unless zero, is when to make a read that fell due before firstAsked.
	firstAsked, catchUpAt time.Time

	// last is the result of a read that began at the moment began and ended at readAt, when the
	// store's Setup was readWith. readFor is the shortest interval of those who asked for that read.
	last     Reading
	began    Moment
	readAt   time.Time
	readWith string
	readFor  time.Duration
	changes  int
	// omittedSince is when a search was first read, or last lost a match.
	omittedSince time.Time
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
	since time.Time
	// interval is the shortest of those who have asked for it.
	interval time.Duration
	// began is set once it has started.
	started bool
	began   Moment
	// overdue says that the users have been told of an outage, in place of this read's result.
	overdue bool
	wake    map[User]func()
}

func newAnswer(now time.Time) *answer {
	return &answer{users: sets.New[User](), firstAsked: now, backoff: readBackoff}
}

func (a *answer) isUnread() bool { return a.readAt.IsZero() && a.next == nil }

// readingFor returns what to tell a user.
func (a *answer) readingFor(request Request, now time.Time) Reading {
	reading := a.last
	reading.Pending = a.isPending() || !a.hasResultAfter(request.After) || !a.isRecentFor(request)
	reading.Changes = a.changes
	reading.Again = a.dueFor(request, now)
	return reading
}

// dueFor returns when a user needs the next read.
func (a *answer) dueFor(request Request, now time.Time) time.Time {
	if a.last.Problem != nil {
		return a.readAt.Add(min(request.Interval, a.retryAfter))
	}
	if !request.Since.IsZero() {
		return a.readAt.Add(request.Interval)
	}
	due := request.Question().nextReadAfter(a.readAt, request.Interval)
	othersReadMoreOften := a.readFor < request.Interval && now.Before(a.readAt.Add(a.readFor))
	if othersReadMoreOften && !now.Before(due) {
		return a.readAt.Add(request.Interval)
	}
	return due
}

func (a *answer) isPending() bool {
	isOverdue := a.next != nil && a.next.overdue
	awaitsCandidate := a.candidate != nil && !isOverdue
	return a.readWith != a.remote.Setup || awaitsCandidate
}

// hasResultAfter reports whether the last result, or the outage that is shown in its place, is of a read that did not begin before a moment.
func (a *answer) hasResultAfter(moment Moment) bool {
	if a.next != nil && a.next.overdue {
		return !a.next.started || a.next.began >= moment
	}
	return a.began >= moment
}

// isRecentFor is also true while an outage is shown in place of a result.
func (a *answer) isRecentFor(request Request) bool {
	switch {
	case request.Since.IsZero(), a.next != nil && a.next.overdue:
		return true
	case a.last.Problem != nil:
		return !a.readAt.Before(request.Since)
	}
	return !a.readAt.Before(request.Since.Add(-request.MaxAge))
}

// record takes in the result of the pending read.
func (a *answer) record(call readCall, result readResult, now time.Time, b budget) {
	before := a.last
	a.began = a.next.began
	a.readFor = a.next.interval
	a.readAt = now
	a.readWith = call.Remote.Setup
	if a.candidate == call.candidate {
		a.candidate = nil
	}
	if result.err == nil {
		a.keep(call, result, b)
	} else {
		a.last.Problem = call.Remote.Explain(result.err)
		a.last.Absent = call.foundNothing(result)
		a.last.Unreadable = errors.Is(result.err, store.ErrUnreadable)
		a.retryAfter = a.backoff.Step()
	}
	if !isSameSuccess(before, a.last) {
		a.changes++
	}
}

// keep makes a result the last good one, if a user has room for it.
func (a *answer) keep(call readCall, result readResult, b budget) {
	fresh := Reading{Version: result.version, Matches: result.matches, Known: true, ReadAt: a.readAt, Repeats: 1}
	b.charge(a.payer, -sizeOf(a.last))
	payer, found := b.payerAmong(a.users, sizeOf(fresh))
	if !found {
		a.last = Reading{Problem: overBudget(call.Remote)}
		a.retryAfter = readBackoff.Cap
		return
	}
	b.charge(payer, sizeOf(fresh))
	a.payer = payer

	if a.last.Known && a.last.Version.ID == fresh.Version.ID {
		fresh.Repeats += a.last.Repeats
	}
	if !a.last.Known || lacksAny(fresh.Matches, a.last.Matches) {
		a.omittedSince = a.readAt
	}
	fresh.OmissionsConfirmed = call.Search != nil && a.readAt.Sub(a.omittedSince) >= store.MaxLag
	a.last = fresh
	a.retryAfter = 0
	a.backoff = readBackoff
}

func isSameSuccess(a, b Reading) bool {
	if !a.Known || !b.Known || a.Problem != nil || b.Problem != nil {
		return false
	}
	isSameMatch := func(a, b Match) bool { return a.Name == b.Name && isSameVersion(a.Version, b.Version) }
	return isSameVersion(a.Version, b.Version) && slices.EqualFunc(a.Matches, b.Matches, isSameMatch) && a.OmissionsConfirmed == b.OmissionsConfirmed
}

// isSameVersion compares the content too, because some stores have no versions, and others count from 1 again.
func isSameVersion(a, b store.Version) bool {
	sameContent := a.Payload.Bytes.Equal(b.Payload.Bytes) && a.Fields.Equal(b.Fields) && a.Description.Equal(b.Description)
	return a.ID == b.ID && a.Created.Equal(b.Created) && sameContent
}

// showsFailure reports whether the users already see that the remote secret cannot be read.
func (a *answer) showsFailure() bool { return a.last.Problem != nil && !a.isPending() }

// recordOverdue shows a problem until the pending read has a result of its own.
func (a *answer) recordOverdue(p *problem.Problem) {
	a.readWith = a.remote.Setup
	a.last.Problem = p
	a.last.Absent = false
	a.last.Unreadable = false
	a.changes++
	a.next.overdue = true
}
