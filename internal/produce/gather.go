package produce

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// gatherer makes the Snapshot for one job. It writes no object. It reads live, because taking a Secret or a ledger for
// absent by mistake could replace a value. It trusts the cache only where a create that the server refuses would catch the mistake.
type gatherer struct {
	config  *Config
	dialect Dialect
	mem     *memory
	// track makes the job run again when an object changes.
	track func(kube.Ref)
	// refresh makes the job run again now.
	refresh     func()
	askedToKeep func() bool
	// askStore makes the job run again when the reading may have changed.
	askStore func(pool.Request) pool.Reading

	// marked has the Secrets on which the cache shows the owner's mark.
	marked []kube.Ref

	snapshot plan.Snapshot
	// versions has each object that was read or followed.
	versions versions
	// storeReads has all that was asked of stores.
	storeReads storeReads
	// attempts is where the snapshot's CallResults come from.
	attempts finishedAttempts
}

func (e *Engine) newGatherer(recipe *Recipe, mem *memory) *gatherer {
	owner := recipe.Owner
	attempts := e.finishedAttemptsOf(owner)
	return &gatherer{
		config: &e.Config, dialect: e.dialects[owner.API], mem: mem,
		track:       func(ref kube.Ref) { e.reads.Add(owner, ref) },
		refresh:     func() { e.Refresh(owner) },
		askedToKeep: func() bool { return e.memories.askedToKeep(owner) },
		askStore:    func(request pool.Request) pool.Reading { return e.askStore(owner, request) },
		snapshot: plan.Snapshot{
			Recipe: recipe, Now: e.Clock.Now(), Trusted: e.Trusted, Recovering: e.Recovering, NameIsReserved: e.isLedgerName(recipe.Ref()),
			Computed: e.background.Results(owner), CallResults: attempts.results(), Answers: plan.NewAnswers(),
			AccountClaims: e.accounts.on(owner, identitiesOf(recipe)...),
		},
		versions: versions{}, attempts: attempts, marked: e.targets.markedBy(e.Cluster, owner),
	}
}

// gatherAndDecide returns a decision that has no requests left.
func (g *gatherer) gatherAndDecide(ctx context.Context) *plan.Decision {
	if err := g.gather(ctx); err != nil {
		return &plan.Decision{Err: err}
	}
	return g.decide(ctx)
}

// gather reads the Secret and then the ledger. The ledger is written first, so in this order it is never the older of the two.
func (g *gatherer) gather(ctx context.Context) error {
	snapshot, recipe := &g.snapshot, g.snapshot.Recipe
	if g.startsFromNothing() {
		return nil
	}
	secret, err := g.readSecret(ctx)
	if err != nil {
		return err
	}
	stored, err := g.readLedger(ctx, secret)
	if err != nil {
		return err
	}

	snapshot.Secret = secret
	snapshot.Ledger = plan.DecodeLedger(stored)
	g.lookUpBackup()
	snapshot.ServerTime = g.config.Cluster.ServerTime()
	snapshot.Copies = g.liveCopies(ctx, secret, stored)
	if secret != nil {
		snapshot.OtherOwner = g.otherOwner(ctx, secret)
	}
	if secret != nil && recipe.Sync != nil {
		snapshot.Rivals = g.rivals(ctx, secret)
	}
	if secret != nil && snapshot.NeedsProgress() {
		snapshot.Progress = g.config.Downstream.SpreadOf(secret.Ref)
	}
	return g.readFormerSecrets(ctx)
}

// readSecret returns nil if the Secret is absent, or the recipe has none.
func (g *gatherer) readSecret(ctx context.Context) (*kube.Object, error) {
	recipe := g.snapshot.Recipe
	if recipe.Unpublished {
		return nil, nil
	}
	secret, err := g.read(ctx, recipe.Ref())
	if err != nil {
		return nil, err
	}
	// A Secret that is being replaced is not gone. One that a later release is replacing is not ours to touch.
	if err := g.config.Cluster.CheckVacant(recipe.Ref()); err != nil && (secret == nil || problem.Is(err, problem.LaterFormat)) {
		return nil, err
	}
	return secret, nil
}

func (g *gatherer) readFormerSecrets(ctx context.Context) error {
	for _, ref := range g.marked {
		if recipe := g.snapshot.Recipe; ref == recipe.Ref() && !recipe.Unpublished {
			continue
		}
		former, err := g.read(ctx, ref)
		if err != nil {
			return err
		}
		if former != nil {
			g.snapshot.Former = append(g.snapshot.Former, former)
		}
	}
	return nil
}

// decide answers requests until the decision has none.
func (g *gatherer) decide(ctx context.Context) *plan.Decision {
	for {
		// This is done each time, because a source may have changed while it was being read.
		g.snapshot.Memory = g.mem.forPlan(g.config.Cluster)
		decision := plan.Decide(&g.snapshot)
		if decision.Action != plan.Ask {
			return decision
		}
		for _, request := range decision.Requests {
			g.answer(ctx, request)
		}
	}
}

func (g *gatherer) decideAfterLedgerFailure(ctx context.Context, failure *plan.LedgerFailure) *plan.Decision {
	g.snapshot.LedgerFailure = failure
	return g.decide(ctx)
}

func (g *gatherer) answer(ctx context.Context, request plan.Request) {
	answers, recipe := &g.snapshot.Answers, g.snapshot.Recipe
	switch request := request.(type) {
	case plan.ReadObject:
		_, _ = g.read(ctx, request.Ref) // It records both results as the answer.
	case plan.ReadRemote:
		g.readRemote(request)
	case plan.Perform:
		answers.Calls[request.Call.Key()] = *answerOf(request.Call.Do(ctx, g.config.Cluster))
	case plan.Compose:
		answers.Composed = answerOf(g.compose(ctx))
	case plan.CheckCycle:
		answers.Cycle = answerOf(struct{}{}, g.config.Lineage.Check(ctx, recipe.Ref(), request.Sources))
	case plan.ConfirmOwner:
		answers.PredecessorKept = answerOf(g.confirmOwner(ctx))
	case plan.ConfirmDeletion:
		answers.PredecessorDeleted = answerOf(g.dialect.Deleted(ctx, request.Created, request.Written))
	default:
		panic("produce cannot answer a request of package plan")
	}
}

func (g *gatherer) readRemote(request plan.ReadRemote) {
	asked := g.mem.requestFor(g.snapshot.Recipe, request, g.snapshot.Now)
	reading := g.askStore(asked)
	g.snapshot.Answers.Readings[request.Key()] = reading
	g.storeReads = append(g.storeReads, storeRead{request: asked, pending: reading.Pending, changes: reading.Changes})
}

func answerOf[T any](value T, err error) *plan.Answer[T] {
	return &plan.Answer[T]{Value: value, Err: err}
}

// follow makes the job run again when an object changes. It must come before the object is read.
func (g *gatherer) follow(ref kube.Ref) {
	g.track(ref)
	if _, known := g.versions[ref]; !known {
		g.versions[ref] = g.config.Cluster.Meta(ref).GetVersion()
	}
}

// read returns an object, or nil if it is absent.
func (g *gatherer) read(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	g.track(ref)
	object, err := g.config.Cluster.Read(ctx, ref)
	g.snapshot.Answers.Objects[ref] = plan.Answer[*kube.Object]{Value: object, Err: err}
	g.versions[ref] = ""
	if object != nil {
		g.versions[ref] = object.Version
	}
	return object, err
}

func (g *gatherer) compose(ctx context.Context) (plan.Composed, error) {
	var sources []kube.Ref
	composition, err := g.snapshot.Recipe.Composer.Compose(ctx, func(ref kube.Ref) {
		sources = append(sources, ref)
		g.follow(ref)
	})
	return plan.Composed{Composition: composition, Sources: sources}, err
}

func (g *gatherer) confirmOwner(ctx context.Context) (predecessorKept bool, err error) {
	recipe := g.snapshot.Recipe
	live, err := g.dialect.Translate(ctx, g.config.Views.Live, recipe.Owner)
	if err != nil {
		return false, err
	}
	if live == nil || live.UID != recipe.UID {
		return false, kube.ErrStale
	}
	return g.askedToKeep(), nil
}

// liveCopies returns the marks of those objects that are copies, and whose delivery and sources still exist.
func (g *gatherer) liveCopies(ctx context.Context, objects ...*kube.Object) map[kube.Ref]*owned.Mark {
	isGone := func(source kube.Ref) bool { return g.config.Cluster.Meta(source) == nil }
	copies := map[kube.Ref]*owned.Mark{}
	for _, object := range objects {
		if object == nil {
			continue
		}
		mark := g.config.Lineage.Delivery(&object.Meta)
		if mark != nil && !slices.ContainsFunc(mark.Sources, isGone) && g.config.Lineage.Active(ctx, mark.Owner) {
			copies[object.Ref] = mark
		}
	}
	return copies
}

// rivals returns the marks of the other owners that exist and write to the Secret.
func (g *gatherer) rivals(ctx context.Context, secret *kube.Object) []*owned.Mark {
	recipe, marks := g.snapshot.Recipe, owned.Producers(&secret.Meta)
	if recipe.Policy.Merge {
		// A delivery leaves alone the keys of an owner that makes the Secret, and not those of one that merges into it.
		marks = append(marks, g.config.Lineage.Delivery(&secret.Meta), owned.Sent.Read(&secret.Meta))
	}
	return slices.DeleteFunc(marks, func(mark *owned.Mark) bool {
		return mark == nil || mark.Owner == recipe.Owner || mark.Hub == "" && !g.config.Lineage.Active(ctx, mark.Owner)
	})
}

// otherOwner returns another owner that exists and has marked the Secret as its own, or nil.
func (g *gatherer) otherOwner(ctx context.Context, secret *kube.Object) *owned.Owner {
	for _, slot := range []owned.Slot{owned.Produced, owned.Delivered} {
		switch mark := slot.Read(&secret.Meta); {
		case mark == nil || mark.Guest():
		case mark.Owner == g.snapshot.Recipe.Owner:
			return nil
		case g.config.Lineage.Active(ctx, mark.Owner):
			return &mark.Owner
		}
	}
	return nil
}
