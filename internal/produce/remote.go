package produce

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/store/pool"
)

// This file is the link to the pool of stores. It lets an owner follow its
// remote secrets with no call to the API server while they have nothing new.

// firstAnswerGrace is how long a new owner waits for its stores before its status says so.
const firstAnswerGrace = 15 * time.Second

// storeRead is one request of a job, with enough of its reading to tell whether a later one differs.
type storeRead struct {
	request pool.Request
	pending bool
	changes int
}

// storeReads is all that one job asked of stores.
type storeReads []storeRead

func (reads storeReads) questions() sets.Set[pool.Question] {
	questions := sets.New[pool.Question]()
	for _, read := range reads {
		questions.Insert(read.request.Question())
	}
	return questions
}

func (reads storeReads) anyPending() bool {
	return slices.ContainsFunc(reads, func(read storeRead) bool { return read.pending })
}

// refreshes is the requests for a refresh that a job has seen. Only a read that began after moment answers them.
type refreshes struct {
	tokens []string
	moment pool.Moment
}

func readerUser(owner owned.Owner) pool.User {
	return pool.User{Namespace: owner.Namespace, Name: owner.Kind + "/" + owner.Name}
}

// askStore returns what is known without waiting. The owner's job runs again when a read has ended, or the next one is due.
func (e *Engine) askStore(owner owned.Owner, request pool.Request) pool.Reading {
	reading := e.Reader.Get(request, readerUser(owner), func() { e.queue.Add(queue.Bulk, owner) })
	if !reading.Again.IsZero() {
		e.queue.AddAt(reading.Again, owner)
	}
	return reading
}

// storesHaveNews repeats the requests of an owner's last decision, and reports whether that has to be made again.
func (e *Engine) storesHaveNews(recipe *Recipe, mem *memory) bool {
	if recipe.Sync != nil {
		return e.syncHasNews(recipe, mem)
	}
	return slices.ContainsFunc(mem.last.storeReads, func(read storeRead) bool {
		if read.request.Interval == 0 {
			return true // It asked for one more read, and repeating it would ask for ever.
		}
		reading := e.askStore(recipe.Owner, read.request)
		return !reading.Pending && (read.pending || reading.Changes != read.changes)
	})
}

// awaitsFirstAnswers starts the reads of an owner that has nothing yet, and reports whether its job should
// wait for them. A decision before that could only say that it waits, at the price of three calls.
func (e *Engine) awaitsFirstAnswers(recipe *Recipe, mem *memory) bool {
	deadline := mem.firstSeen.Add(firstAnswerGrace)
	hasObjects := e.Cluster.Meta(recipe.Ref()) != nil || e.Cluster.Meta(ledger.Ref(recipe.Owner)) != nil
	hasPast := recipe.Past.Secret != "" || mem.ledger != nil || mem.lastPublished != nil
	if hasObjects || hasPast || recipe.Invalid != nil || !e.Clock.Now().Before(deadline) {
		return false
	}
	awaits := e.startFirstReads(recipe, mem)
	if awaits {
		e.queue.AddAt(deadline, recipe.Owner)
	}
	return awaits
}

// startFirstReads reports whether any has yet to be answered.
func (e *Engine) startFirstReads(recipe *Recipe, mem *memory) (awaits bool) {
	for _, request := range recipe.FirstReads() {
		if e.askStore(recipe.Owner, mem.requestFor(recipe, request, e.Clock.Now())).Pending {
			awaits = true
		}
	}
	return awaits
}

// questionsToKeep includes those of the last sync, so that another owner which asks soon afterwards can share their answers.
func (g *gatherer) questionsToKeep() sets.Set[pool.Question] {
	questions := g.storeReads.questions()
	for _, v := range g.snapshot.Recipe.Fetched() {
		questions.Insert(pool.Request(v.Request()).Question())
	}
	return questions
}

// noteRefreshes moves the moment on if the recipe has a request that is new. The moment stays after
// the answer, so that a cache which does not show that answer yet causes no second read.
func (e *Engine) noteRefreshes(recipe *Recipe, mem *memory) {
	isNew := func(token string) bool { return !slices.Contains(mem.refreshes.tokens, token) }
	if slices.ContainsFunc(recipe.OpenRefreshes(), isNew) {
		mem.refreshes.moment = e.Reader.Now()
		mem.last.reusable = false
	}
	mem.refreshes.tokens = recipe.Refreshes
}

// answersRefreshes reports whether a job's outcome is the result of its reads, or shows that none can be made.
func answersRefreshes(outcome Outcome, reads storeReads) bool {
	if reads.anyPending() || outcome.AwaitsAccount {
		return false
	}
	cause := outcome.Problem
	return cause == nil || cause.Class != problem.Transient && cause.Reason != problem.Progressing
}
