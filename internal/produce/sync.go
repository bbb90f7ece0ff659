package produce

import (
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// This file is the engine's part in the syncs of a recipe that has a Sync. It says how fresh
// their reads must be, repeats those of a sync that fails, and saves the calls that a sync does not need.

// firstSyncPause is how soon the reads of a sync that has failed are first repeated.
const firstSyncPause = time.Second

// syncMemory is the sync that is being attempted.
type syncMemory struct {
	// due is as in plan.Sync.
	due string
	// since is when its first read was asked for. moment, unless zero, is one before which no read may have begun.
	since  time.Time
	moment pool.Moment
	// failedAt, unless zero, is when it first failed.
	failedAt time.Time
}

// noteSync has the owner's job run when its next sync is due, and decide again if one has become due.
func (e *Engine) noteSync(recipe *Recipe, mem *memory) {
	sync := recipe.Sync
	if sync == nil {
		return
	}
	if !sync.Next.IsZero() {
		e.queue.AddAt(sync.Next, recipe.Owner)
	}
	if sync.Due == mem.sync.due {
		return
	}
	showsLastSync := sync.Due == "" && mem.last.outcome.Sync.Completed
	if !showsLastSync {
		mem.last.reusable = false
	}
	mem.sync = syncMemory{due: sync.Due}
	if sync.Due != "" && sync.MaxAge == 0 {
		mem.sync.moment = e.Reader.Now()
	}
}

// requestFor completes a decision's request with how fresh its answer must be.
func (m *memory) requestFor(recipe *Recipe, asked plan.ReadRemote, now time.Time) pool.Request {
	request := pool.Request(asked)
	request.After = max(m.refreshes.moment, m.sync.moment)
	if recipe.Sync == nil {
		return request
	}
	if m.sync.since.IsZero() {
		m.sync.since = now
	}
	request.Since, request.MaxAge = m.sync.since, recipe.Sync.MaxAge
	return request
}

// paced shortens a request's interval for a sync that has only just begun to fail. The pause doubles as the failure lasts.
func (s syncMemory) paced(request pool.Request, now time.Time) pool.Request {
	if s.failedAt.IsZero() {
		return request
	}
	pause := firstSyncPause
	for pause < request.Interval && 4*pause <= now.Sub(s.failedAt) {
		pause *= 2
	}
	request.Interval = min(request.Interval, pause)
	return request
}

// syncHasNews is storesHaveNews for a sync, which can do nothing until all of its reads have been answered.
func (e *Engine) syncHasNews(recipe *Recipe, mem *memory) bool {
	hasNews, waits := false, false
	for _, read := range mem.last.storeReads {
		if read.request.Interval == 0 {
			return true
		}
		reading := e.askStore(recipe.Owner, mem.sync.paced(read.request, e.Clock.Now()))
		waits = waits || reading.Pending
		hasNews = hasNews || read.pending || reading.Changes != read.changes
	}
	return hasNews && !waits
}

// awaitsSyncReads starts the reads of a sync that has become due, and reports whether the job
// should wait for them. While the last job's objects are as it left them, there is nothing else to do.
func (e *Engine) awaitsSyncReads(recipe *Recipe, mem *memory) bool {
	last, now := &mem.last, e.Clock.Now()
	isSettled := last.versions != nil && !last.isRetried() && last.isUnchanged(recipe, e.Cluster, now)
	if recipe.Sync == nil || !isSettled || !e.startFirstReads(recipe, mem) {
		return false
	}
	if !last.wake.IsZero() {
		e.queue.AddAt(last.wake, recipe.Owner)
	}
	return true
}

// finishSync dates an outcome's sync, and returns the reads that are to be repeated until they bring news.
func (e *Engine) finishSync(recipe *Recipe, mem *memory, outcome *Outcome, reads storeReads) storeReads {
	if recipe.Sync == nil {
		return reads
	}
	now, sync := e.Clock.Now(), &outcome.Sync
	isWaiting := outcome.Problem != nil && outcome.Problem.Reason == problem.Progressing
	hasFailed := outcome.Problem != nil && !isWaiting
	if hasFailed && (sync.Completed || recipe.Sync.Due != "") {
		sync.Completed, sync.Failed = false, true
	}
	if outcome.Problem != nil {
		sync.Completed = false
	}
	if sync.Completed || sync.Failed {
		sync.At = now
	}
	switch {
	case outcome.Problem == nil && !sync.AwaitsStore, len(reads) == 0:
		if recipe.Sync.Due == "" {
			mem.sync = syncMemory{}
		}
		return nil
	case !reads.anyPending():
		// A sync that waits for a template, a key, an issuer or a backup has not failed, and needs no newer values.
		if mem.sync.failedAt.IsZero() && !isWaiting {
			mem.sync.failedAt = now
		}
		e.queue.AddAfter(firstSyncPause, recipe.Owner)
	}
	return reads
}

// startsFromNothing reports whether the cache's word that the Secret and the ledger are absent will do. Nothing is
// generated, so a mistake can replace no value, and each create fails if its object exists after all.
func (g *gatherer) startsFromNothing() bool {
	recipe := g.snapshot.Recipe
	isFirstSync := recipe.Sync != nil && recipe.Sync.Due != "" && !recipe.Past.HadSecret && g.mem.ledger == nil
	if !isFirstSync || len(recipe.Fetched()) < len(recipe.Values) || len(g.marked) > 0 || g.config.Cluster.CheckVacant(recipe.Ref()) != nil {
		return false
	}
	for _, ref := range []kube.Ref{recipe.Ref(), ledger.Ref(recipe.Owner)} {
		g.follow(ref)
		if meta, err := g.config.Cluster.Known(ref); meta != nil || err != nil {
			return false
		}
	}
	return true
}
