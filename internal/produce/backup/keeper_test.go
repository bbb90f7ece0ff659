package backup

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/go-logr/logr"
	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

// world is a store and a clock, which several clusters share. The test makes each poll and each job itself.
type world struct {
	*testing.T
	memory *storetest.InMemory
	clock  *clocktesting.FakeClock
	// spec stands for the store's settings.
	spec string
	// cut, unless it is nil, stands between the keeper and the store.
	cut *cutWriter
}

func newWorld(t *testing.T) *world {
	return &world{T: t, memory: &storetest.InMemory{}, clock: clocktesting.NewFakeClock(time.Date(2030, time.March, 1, 0, 0, 0, 0, time.UTC))}
}

func (w *world) Resolve(context.Context) (pool.RemoteSecret, error) {
	var client store.Client = w.memory
	if w.cut != nil {
		client = through(recordsIn(w.memory), w.cut).client
	}
	return pool.RemoteSecret{StoreSpec: w.spec, Connect: func(context.Context) (store.Client, error) { return client, nil }}, nil
}

func (*world) Report(context.Context, *problem.Problem) error { return nil }

// process is one run of Keyward in a cluster named prod.
type process struct {
	*world
	*Keeper
	memory claimMemory
}

func (w *world) start(clusterID string) *process {
	p := &process{world: w, Keeper: New(Config{
		StoreName: "backup", ClusterName: "prod", Clock: w.clock, Log: logr.Discard(), Wake: func(owned.Owner) {},
		ClusterID: func(context.Context) (string, error) { return clusterID, nil },
	})}
	p.Use(w)
	_ = p.poll(w.Context(), &p.memory)
	return p
}

// pass lets time go by, in which those processes poll.
func (w *world) pass(d time.Duration, alive ...*process) {
	for range d / PollInterval {
		w.clock.Step(PollInterval)
		for _, p := range alive {
			_ = p.poll(w.Context(), &p.memory)
		}
	}
}

// work makes the calls that are due for an owner, and returns what is known then.
func (p *process) work(owner owned.Owner) plan.Backup {
	p.Lookup(owner, false)
	_ = p.serve(p.Context(), owner)
	return p.Lookup(owner, false)
}

// write reports whether the store has taken the content.
func (p *process) write(owner owned.Owner, content *ledger.Ledger) bool {
	p.Update(owner, plan.BackupUpdate{Serial: p.work(owner).Serial, Content: content})
	p.work(owner)
	return isSameLedger(must(recordsIn(p.world.memory).load(p.Context(), owner)).content, content)
}

func (p *process) wantSummary(when string, want problem.Reason) {
	p.Helper()
	var got problem.Reason
	if summary, _ := p.progress().summary(); summary != nil {
		got = summary.Reason
	}
	if got != want {
		p.Errorf("%s: the store shows %q, want %q", when, got, want)
	}
}

func TestANewClusterReadsAtOnceAndOverwritesAfterItsClaim(t *testing.T) {
	w, first, second := newWorld(t), ledgerOf(32), ledgerOf(32)
	lost := w.start("lost")
	lost.write(shop, first)
	w.pass(time.Hour, lost)
	if writes := len(w.memory.Versions(ClusterRecordName("prod"))); writes != 1 {
		t.Errorf("a settled cluster wrote its record %d times", writes)
	}

	rebuilt := w.start("rebuilt")
	if found := rebuilt.work(shop); !isSameLedger(found.Content, first) || found.IsDisputed || found.Wait == nil {
		t.Fatalf("the new cluster found %+v", found)
	}
	if !rebuilt.write(ownerNamed("new"), second) {
		t.Error("a new object had to wait, although it overwrites nothing")
	}
	w.pass(ClaimWait-PollInterval, rebuilt)
	if rebuilt.write(shop, second) {
		t.Fatal("it overwrote a backup before its claim had run its time")
	}
	w.pass(PollInterval, rebuilt)
	if found := rebuilt.work(shop); !isSameLedger(found.Content, second) || found.Wait != nil {
		t.Errorf("after the claim it has %+v", found)
	}

	// The first cluster was only cut off. It neither writes nor takes the other's values.
	if lost.write(shop, ledgerOf(32)) {
		t.Error("a cluster that had missed the claim overwrote a backup")
	}
	back := w.start("lost")
	if !back.work(shop).IsDisputed {
		t.Error("the former holder would take the values of the present one")
	}
	w.pass(time.Minute, rebuilt, back)
	back.wantSummary("the former holder", problem.ClusterNameInUse)
	rebuilt.wantSummary("the present holder", problem.ClusterNameInUse)
}

func TestTwoLiveClustersReportUntilOneHasGone(t *testing.T) {
	for _, survivor := range []string{"holder", "claimant", "restarted claimant"} {
		t.Run(survivor, func(t *testing.T) {
			w := newWorld(t)
			holder := w.start("holder")
			holder.write(shop, ledgerOf(32))
			claimant := w.start("claimant")
			claimant.write(ownerNamed("theirs"), ledgerOf(32))
			w.pass(24*time.Hour, claimant, holder)
			holder.wantSummary("the holder", problem.ClusterNameInUse)
			claimant.wantSummary("the claimant", problem.ClusterNameInUse)
			if claimant.write(shop, ledgerOf(32)) || holder.write(ownerNamed("theirs"), ledgerOf(32)) {
				t.Fatal("one has overwritten the other")
			}
			latest := ledgerOf(32)
			if !holder.write(shop, latest) {
				t.Error("the holder cannot rotate its own values")
			}
			if writes := len(w.memory.Versions(ClusterRecordName("prod"))); writes > 100 {
				t.Errorf("a day took %d writes, which is over the quota of AWS", writes)
			}

			left, patience := holder, claimExpiry+time.Minute
			switch survivor {
			case "claimant":
				left = claimant
			case "restarted claimant":
				left, patience = w.start("claimant"), ClaimWait
			}
			w.pass(patience, left)
			if found := left.work(shop); found.Wait != nil || !isSameLedger(found.Content, latest) {
				t.Errorf("the survivor has %+v", found)
			}
			left.work(ownerNamed("theirs"))
			left.wantSummary("the survivor", "")
		})
	}
}

func TestAnOutageOfTheStoreGrantsNoClaim(t *testing.T) {
	w := newWorld(t)
	holder := w.start("holder")
	claimant := w.start("claimant")
	w.memory.Intercept(func(context.Context) error { return errors.New("it is away") })
	w.pass(time.Hour, claimant, holder)
	holder.wantSummary("in the outage", problem.BackupUnavailable)
	if found := holder.work(shop); found.IsKnown || !problem.Is(found.Wait, problem.BackupUnavailable) {
		t.Errorf("a failed read gave %+v", found)
	}
	w.memory.Intercept(nil)
	w.pass(time.Minute, claimant, holder)
	if !holder.name.isOurs || claimant.name.isOurs {
		t.Error("the name has changed hands")
	}
}

func TestAnErasureWhoseLastReplyIsLostEndsWithNoFailure(t *testing.T) {
	w, purged := newWorld(t), ledgerOf(32)
	p := w.start("prod")
	p.write(shop, ledgerOf(32))

	// The first write saves the purged ledger, and the second says that the former values have been erased.
	purged.PurgedEdition++
	w.cut = &cutWriter{n: 2, losesReply: true}
	p.write(shop, purged)
	p.wantSummary("after the lost reply", problem.BackupUnavailable)

	// One job finds that the record has changed, and the next reads it.
	p.work(shop)
	p.work(shop)
	p.wantSummary("after the next read", "")
}

func TestBackupsAreReadAgainWhenTheStoreLeadsElsewhere(t *testing.T) {
	w, first, second := newWorld(t), ledgerOf(32), ledgerOf(32)
	right := w.memory
	w.start("lost").write(shop, first)

	w.memory = &storetest.InMemory{}
	p := w.start("rebuilt")
	p.work(shop)
	wantAfterPoll := func(when string, want *ledger.Ledger) {
		t.Helper()
		w.pass(PollInterval, p)
		if found := p.work(shop); !found.IsKnown || (found.Content == nil) != (want == nil) || want != nil && !isSameLedger(found.Content, want) {
			t.Errorf("%s, what is known is not what the store has", when)
		}
	}
	w.memory = right
	wantAfterPoll("with the credentials of the right account", first)
	w.pass(2*ClaimWait, p)

	w.memory = &storetest.InMemory{}
	wantAfterPoll("after the store has lost everything", nil)
	p.write(shop, second)

	// This cluster has the name in both places, so only the settings tell them apart.
	w.memory, w.spec = right, "another address"
	wantAfterPoll("with another address", first)
	w.pass(time.Hour, p)
	if !p.Lookup(shop, false).IsKnown {
		t.Error("a backup is read again for no reason")
	}
}
