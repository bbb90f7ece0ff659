package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/store"
)

// A search is read as one listing, and then one job for each match. So other reads take
// turns with its matches, and no job comes near its time limit. Its users see only whole results.

const (
	// listingTimeout allows for the most calls that a listing may take, at a store that is 100 ms away.
	listingTimeout = 5 * time.Minute
	// listingsPerTenant is less than CallsPerStore, so that one namespace's long listings leave room for another's.
	listingsPerTenant = 2
	// maxSearchBytes leaves a user room for the last result while the next one is read.
	maxSearchBytes = maxBytesPerUser / 2
	// maxPatternSteps is about a second's work, and is enough for an everyday pattern on the longest listing.
	maxPatternSteps = 200_000_000
)

// Search chooses among the secrets whose keys begin with a RemoteSecret's Key.
type Search struct {
	// Prefix is the end of that Key which the user gave. What is before it confines the
	// user's namespace, and a secret's name is its key without that.
	Prefix string
	// Pattern, unless nil, must be found in a secret's name.
	Pattern *pattern.Search
	Tags    map[string]string
	// PrefixAs, unless empty, stands in place of Prefix in the names that Pattern is given, and in those of the matches.
	PrefixAs string
	// MustExist makes it store.ErrNotFound if there is no secret at all with the prefix, matching or not.
	MustExist bool
	// MatchVersion is the version that is read of each match. It is empty for the current one.
	MatchVersion string
}

// String tells searches apart, and is empty for nil. It must never change, because ledgers hold hashes of it.
func (s *Search) String() string {
	if s == nil {
		return ""
	}
	text := fmt.Sprintf("%q %q %q", s.Prefix, s.Pattern.String(), s.Tags)
	if s.PrefixAs != "" || s.MustExist || s.MatchVersion != "" {
		text += fmt.Sprintf(" %q %t %q", s.PrefixAs, s.MustExist, s.MatchVersion)
	}
	return text
}

// spelled returns a name as the user knows it.
func (s *Search) spelled(name string) string {
	if s.PrefixAs == "" {
		return name
	}
	return s.PrefixAs + strings.TrimPrefix(name, s.Prefix)
}

// Secret returns the secret of that name, for a search that begins at start.
func (s *Search) Secret(start RemoteSecret, name string) RemoteSecret {
	start.Key = strings.TrimSuffix(start.Key, s.Prefix) + name
	return start
}

// Match is a secret that a search has found and read.
type Match struct {
	Name    string
	Version store.Version
}

// searchRun is a search whose matches are being read. The Reader's lock guards it.
type searchRun struct {
	answer *answer
	call   readCall
	// unread is the names that have no job yet, and underWay counts the jobs.
	unread   []string
	underWay int
	matches  []Match
	// charged is what the run has taken from its users' budgets, and bytes is the sum of that.
	charged map[User]int
	bytes   int
	ended   bool
}

// list is the job that begins a search.
func (r *Reader) list(ctx context.Context, q Question) error {
	a, call := r.startRead(ctx, q)
	if a == nil {
		return nil
	}
	var names []string
	result := readResult{err: errInterrupted}
	defer func() { wakeAll(r.finishListing(a, call, names, result)) }()
	started := time.Now()
	names, result.err = call.list(ctx)
	result.took = time.Since(started)
	return nil
}

func (c readCall) list(ctx context.Context) ([]string, error) {
	client, err := c.Remote.Open(ctx)
	if err != nil {
		return nil, err
	}
	root := c.Search.Secret(c.Remote, "").Key
	query := store.Query{Prefix: c.Remote.Key, Tags: c.Search.Tags}
	steps := pattern.Steps(maxPatternSteps)
	isEmpty := true
	query.MatchesKey = func(key string) bool {
		isEmpty = false
		return c.Search.Pattern == nil || c.Search.Pattern.Match(c.Search.spelled(strings.TrimPrefix(key, root)), &steps)
	}
	names, err := store.List(ctx, client, query)
	if err == nil && isEmpty && c.Search.MustExist {
		return nil, store.ErrNotFound
	}
	if err == nil && steps.RanOut() {
		return nil, problem.Stall(problem.TooLarge, "the pattern takes too much work on so many names; simplify it, or give a longer prefix")
	}
	for i, key := range names {
		names[i] = strings.TrimPrefix(key, root)
	}
	return names, err
}

// finishListing returns the users to wake, if the search has ended.
func (r *Reader) finishListing(a *answer, call readCall, names []string, result readResult) map[User]func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := &searchRun{answer: a, call: call, unread: names, charged: map[User]int{}}
	if len(a.users) == 0 {
		// The listing was cancelled, which says nothing of the store.
		return r.endSearch(run, nil)
	}
	r.noteResult(call.Remote, result)
	if result.err != nil {
		return r.endSearch(run, result.err)
	}
	bytes := 0
	for _, name := range names {
		bytes += len(name)
	}
	return r.continueSearch(run, bytes)
}

// readMatch is the job for one secret that a search has listed.
func (r *Reader) readMatch(ctx context.Context, run *searchRun, name string) {
	call := readCall{Request: Request{Remote: run.call.Search.Secret(run.call.Remote, name), Version: run.call.Search.MatchVersion}}
	result := readResult{err: errInterrupted}
	defer func() { wakeAll(r.finishMatch(run, name, result)) }()
	result = call.timed(ctx)
}

// finishMatch returns the users to wake, if the search has ended.
func (r *Reader) finishMatch(run *searchRun, name string, result readResult) map[User]func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.ended {
		return nil
	}
	run.underWay--
	r.noteResult(run.call.Remote, result)
	switch {
	case errors.Is(result.err, store.ErrNotFound), errors.Is(result.err, store.ErrUnreadable):
		// Services go on listing secrets that are deleted or disabled, or have no version yet.
		return r.continueSearch(run, 0)
	case result.err != nil:
		return r.endSearch(run, result.err)
	}
	run.matches = append(run.matches, Match{Name: run.call.Search.spelled(name), Version: result.version})
	return r.continueSearch(run, sizeOfVersion(result.version))
}

// continueSearch pays for bytes that the run has gained, and queues its next reads or ends it. It needs the lock.
func (r *Reader) continueSearch(run *searchRun, bytes int) map[User]func() {
	if run.bytes+bytes > maxSearchBytes {
		return r.endSearch(run, problem.Stall(problem.TooLarge, "the secrets that match pass %d MiB together; narrow the search", maxSearchBytes>>20))
	}
	// A search that all its users have released ends here too.
	payer, found := r.budget.payerAmong(run.answer.users, bytes)
	if !found {
		return r.endSearch(run, overBudget(run.call.Remote))
	}
	r.budget.charge(payer, bytes)
	run.charged[payer] += bytes
	run.bytes += bytes

	// Only a few jobs wait at a time, or the namespace's other reads would have to wait for all the matches.
	q := run.call.Question()
	for len(run.unread) > 0 && run.underWay < CallsPerStore {
		r.reads.AddFor(q.store.tenantFor(payer.Namespace), queue.Prompt, readJob{Question: q, run: run, name: run.unread[0]})
		run.unread = run.unread[1:]
		run.underWay++
	}
	if run.underWay == 0 {
		return r.endSearch(run, nil)
	}
	return nil
}

// endSearch records the result of a run, and returns the users to wake. It needs the lock.
func (r *Reader) endSearch(run *searchRun, err error) map[User]func() {
	run.ended = true
	for payer, bytes := range run.charged {
		r.budget.charge(payer, -bytes)
	}
	slices.SortFunc(run.matches, func(a, b Match) int { return cmp.Compare(a.Name, b.Name) })
	result := readResult{matches: run.matches, err: err}
	run.matches, run.unread = nil, nil
	return r.endRead(run.answer, run.call, result)
}

// lacksAny reports whether a name in before is missing from now. Both are in order.
func lacksAny(now, before []Match) bool {
	return slices.ContainsFunc(before, func(match Match) bool {
		_, found := slices.BinarySearchFunc(now, match.Name, func(m Match, name string) int { return cmp.Compare(m.Name, name) })
		return !found
	})
}
