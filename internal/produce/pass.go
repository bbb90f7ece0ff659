package produce

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// restoreGrace is how long a restored owner waits for the rest of its backup.
// Making the missing object at once would fail the apply that is bringing it.
const restoreGrace = 3 * time.Second

// pass is one visit to one recipe. It reads live, never from the cache: to take
// an object for absent by mistake would be to replace a value.
type pass struct {
	*Engine
	draft
	mem *memory
	// refresh asks for another pass. Other goroutines keep it, so it holds nothing of this one.
	refresh func()

	// stored is the ledger's Secret, or nil.
	stored *kube.Object
	// objects and seen are what was read, and the versions as the pass leaves them.
	objects map[kube.Ref]*kube.Object
	seen    map[kube.Ref]string
	// asked is what the pass has asked of stores.
	asked sets.Set[pool.Question]
	// storedIsOlder says that the draft's ledger is from memory, as the stored one has been set back.
	storedIsOlder bool
	// storedIsAnother says that someone has put an unrelated, older ledger in place of the one that we remember.
	storedIsAnother bool
	// loaded is the draft before it was composed, from which another can be tried.
	loaded draft
	// notices is what has happened. The draft's own join it once they are true.
	notices []event.Notice
}

func newPass(e *Engine, recipe *Recipe, mem *memory) *pass {
	owner := recipe.Owner
	p := &pass{
		Engine: e, mem: mem, draft: draft{recipe: recipe, now: e.Clock.Now()},
		refresh: func() { e.Refresh(owner) },
		objects: map[kube.Ref]*kube.Object{}, seen: map[kube.Ref]string{}, asked: sets.New[pool.Question](),
	}
	p.newKey = func(name string, spec value.KeySpec) (crypto.Signer, error) {
		return mem.keys.take(keyName{name, spec}, e.keySlots, p.refresh)
	}
	p.offer = func(place pool.RemoteSecret, candidate store.Payload) {
		mem.keys.spend()
		e.Reader.Offer(place, candidate, readerUser(owner), p.refresh)
	}
	return p
}

func (p *pass) run(ctx context.Context) (Outcome, error) {
	err := p.load(ctx)
	if found, ok := errors.AsType[intrusion](err); ok {
		err = p.evict(ctx, found.intruder)
	}
	if err != nil {
		return Outcome{}, err
	}
	err = p.prepare(ctx)
	if !problem.Is(err, problem.APIError) {
		p.Reader.Release(readerUser(p.recipe.Owner), p.asked)
	}
	if err != nil {
		// What keeps the Secret safe must not wait for a fix.
		err = cmp.Or(p.safeguard(ctx), p.repairFromMemory(ctx, err), err)
		if errors.Is(err, errUnanswered) && p.recipe.Past.Observed {
			err = errLater // as below
		}
		return Outcome{}, err
	}
	if err := p.storeOrHoldBack(ctx); err != nil {
		return Outcome{}, err
	}
	p.notices = append(p.notices, p.news...)
	outcome, err := p.publish(ctx)
	if p.output == nil && problem.Is(err, problem.APIError) {
		err = cmp.Or(p.restoreFormerContent(ctx), err)
	}
	if err == nil && p.undecided && p.recipe.Past.Observed {
		// Status must not flap at each start. What it says stands until the store answers.
		return outcome, errLater
	}
	if p.undecided && outcome.Problem == nil {
		outcome.Problem = errUnanswered
	}
	return outcome, err
}

// load reads the Secret and the ledger, in that order: the ledger is written
// first, so it can then never be the older of the two.
func (p *pass) load(ctx context.Context) (err error) {
	if err := p.Cluster.Resume(ctx, p.recipe.Ref(), p.now); err != nil {
		return err
	}
	if p.output, err = p.read(ctx, p.recipe.Ref()); err != nil {
		return err
	}
	if p.output == nil {
		if err := p.Cluster.CheckVacant(p.recipe.Ref()); err != nil {
			return err
		}
	}
	if p.stored, err = p.read(ctx, ledger.Ref(p.recipe.Owner)); err != nil {
		return err
	}
	for _, object := range []*kube.Object{p.output, p.stored} {
		if object == nil {
			continue
		}
		if later := owned.CheckFormat(&object.Meta); later != nil {
			return later
		}
	}
	if p.output != nil {
		if mark := owned.Produced.Read(&p.output.Meta); mark != nil && mark.Owner == p.recipe.Owner {
			p.mark = mark
		}
	}
	if wait := p.mem.firstSeen.Add(restoreGrace).Sub(p.now); wait > 0 && p.awaitsBackup() {
		p.queue.AddAfter(wait, p.recipe.Owner)
		return errLater
	}
	if p.isExpendableCopy(ctx, p.stored) {
		return intrusion{&p.stored.Meta}
	}
	if err := p.open(ctx); err != nil {
		return err
	}
	if p.hadItsName() && p.isExpendableCopy(ctx, p.output) {
		return intrusion{&p.output.Meta}
	}
	return nil
}

func (p *pass) awaitsBackup() bool {
	// A Secret with an owner cannot wait: the garbage collector is after it.
	return p.recipe.Past.Restored &&
		(p.output == nil || p.stored == nil && p.mark != nil && p.mark.Ledger != "" && p.output.Controller() == nil)
}

// prepare works out what to store and publish, and writes nothing.
func (p *pass) prepare(ctx context.Context) (err error) {
	if p.recipe.Invalid != nil {
		return p.recipe.Invalid
	}
	if err := p.recipe.validate(p.Trusted); err != nil {
		return err
	}
	if p.tenure, err = p.tenureOf(ctx); err != nil {
		return err
	}
	if p.recipe.Composer != nil {
		return cmp.Or(p.runComposer(ctx), p.Lineage.Check(ctx, p.recipe.Ref(), p.sources))
	}
	if err := p.readInputs(ctx); err != nil {
		return err
	}
	if err := p.Lineage.Check(ctx, p.recipe.Ref(), p.sources); err != nil {
		return err
	}
	if p.output != nil && slices.ContainsFunc(p.recipe.Values, func(v Value) bool { return v.UntilRolledOut }) {
		p.stragglers = p.stragglersOf(p.output.Ref)
	}
	p.distrustFutureTimes()
	// A new process cannot tell whether its ledger was set back while the Secret was gone.
	p.awaitsStores = p.output == nil && p.mem.lastPublished == nil
	return p.composeWhatCanBe()
}

// tenureOf says whose the Secret is, or why we may not go on.
func (p *pass) tenureOf(ctx context.Context) (tenure, error) {
	recipe, output := p.recipe, p.output
	switch {
	case output == nil && !p.hadItsName() && p.isLedgerName(recipe.Ref()):
		return absent, problem.Stall(problem.Conflict, "the name of %s is kept for a ledger; choose another name", recipe.Ref())
	case output == nil:
		return absent, nil
	case output.Terminating:
		return absent, kube.Held(output.Ref)
	case output.Type == kube.LedgerType:
		return absent, problem.Stall(problem.Conflict, "%s is a ledger; choose another name", output.Ref)
	case p.mark != nil, recipe.Policy.Collected && recipe.IsNamedBy(output.Controller()):
		return ours, nil
	case output.UID == recipe.Past.Secret || output.UID == p.mem.published:
		p.wiped = true
		return ours, nil
	case recipe.Policy.Existing == Defer:
		return foreign, nil
	}
	for _, slot := range []owned.Slot{owned.Produced, owned.Delivered} {
		if mark := slot.Read(&output.Meta); mark != nil && !mark.Guest() && p.Lineage.Active(ctx, mark.Owner) {
			// Transient: that owner can go without the Secret changing.
			return absent, problem.Retry(problem.Conflict, "%s is already kept by a %s; choose another name", output.Ref, mark.Owner.Kind)
		}
	}
	if recipe.Policy.Existing == Adopt {
		return adopted, nil
	}
	return absent, problem.Stall(problem.Conflict, "%s already exists and was not made for %s, so it is left alone; delete it or choose another name%s",
		output.Ref, recipe.Owner, recipe.Policy.ConflictHint)
}

// read returns an object, or nil, and has changes to it wake the owner.
func (p *pass) read(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	if object, done := p.objects[ref]; done {
		return object, nil
	}
	p.watch(p.recipe.Owner, p.mem, ref)
	p.seen[ref] = ""
	object, err := p.Cluster.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	if p.objects[ref] = object; object != nil {
		p.seen[ref] = object.Version
	}
	return object, nil
}
