package queue_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/queue"
)

// key is tenant/group/name.
type key string

func (k key) part(i int) string { return strings.Split(string(k), "/")[i] }

func keys(prefix string, count int) (all []key) {
	for i := range count {
		all = append(all, key(fmt.Sprint(prefix, "/", i)))
	}
	return all
}

// trial is a queue that records its jobs. Its tests run under synctest, where time passes only while all jobs are blocked.
type trial struct {
	*queue.Queue[key]
	mu      sync.Mutex
	started []key
	running map[key]bool
}

func newTrial(t *testing.T, config queue.Config[key]) *trial {
	tr, job := &trial{running: map[key]bool{}}, config.Job
	config.Tenant = func(k key) string { return k.part(0) }
	config.Group = func(k key) string { return k.part(1) }
	config.Job = func(ctx context.Context, k key) error {
		tr.mu.Lock()
		if tr.running[k] {
			t.Errorf("%s runs twice at once", k)
		}
		tr.started, tr.running[k] = append(tr.started, k), true
		tr.mu.Unlock()
		defer func() {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			delete(tr.running, k)
		}()
		return job(ctx, k)
	}
	tr.Queue = queue.New(config)
	return tr
}

func (tr *trial) start(t *testing.T) *trial {
	var running sync.WaitGroup
	running.Go(func() { tr.Run(t.Context()) })
	t.Cleanup(running.Wait)
	synctest.Wait()
	return tr
}

// after lets time pass, and returns the keys that have been started so far.
func (tr *trial) after(d time.Duration) []key {
	time.Sleep(d)
	synctest.Wait()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.started)
}

func taking(d time.Duration) func(context.Context, key) error {
	return func(ctx context.Context, _ key) error {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return nil
	}
}

func count(started []key, prefix string) int {
	return len(slices.DeleteFunc(started, func(k key) bool { return !strings.HasPrefix(string(k), prefix) }))
}

func TestTenantsWhoseJobsHangLeaveAWorkerForAnother(t *testing.T) {
	for tenants, want := range map[int]int{1: 16, 2: 24, 9: 31} {
		synctest.Test(t, func(t *testing.T) {
			q := newTrial(t, queue.Config[key]{Workers: 32, Job: taking(time.Minute)}).start(t)
			for i := range tenants {
				q.Add(queue.Prompt, keys(fmt.Sprint("greedy", i, "/g"), 100)...)
			}
			q.Add(queue.Retry, "other/g/one")
			started := q.after(0)
			if got := count(slices.Clone(started), "greedy"); got != want || !slices.Contains(started, "other/g/one") {
				t.Errorf("%d tenants hold %d workers, want %d, and the other tenant's job among %v", tenants, got, want, started)
			}
		})
	}
}

func TestOrderOfTurns(t *testing.T) {
	type addition struct {
		tenant   string
		priority queue.Priority
		keys     []key
	}
	for name, test := range map[string]struct {
		additions []addition
		want      string
	}{
		"tenants alternate": {
			[]addition{{"a", queue.Bulk, keys("a/g", 3)}, {"b", queue.Bulk, keys("b/g", 2)}},
			"[a/g/0 b/g/0 a/g/1 b/g/1 a/g/2]",
		},
		"a tenant's groups alternate": {
			[]addition{{"a", queue.Bulk, keys("a/g", 2)}, {"a", queue.Bulk, keys("a/h", 2)}},
			"[a/g/0 a/h/0 a/g/1 a/h/1]",
		},
		"a repair overtakes a fan-out": {
			[]addition{{"a", queue.Bulk, keys("a/g", 3)}, {"a", queue.Prompt, []key{"a/g/2"}}},
			"[a/g/2 a/g/0 a/g/1]",
		},
		"small edits starve neither a fan-out nor a retry": {
			[]addition{{"a", queue.Prompt, keys("a/g", 6)}, {"b", queue.Bulk, keys("b/g", 2)}, {"c", queue.Retry, keys("c/g", 1)}},
			"[a/g/0 a/g/1 b/g/0 a/g/2 a/g/3 b/g/1 a/g/4 c/g/0 a/g/5]",
		},
		"a fan-out counts for the tenant that caused it": {
			[]addition{{"a", queue.Bulk, []key{"x/g/0", "y/g/0", "z/g/0"}}, {"b", queue.Bulk, keys("b/g", 1)}},
			"[x/g/0 b/g/0 y/g/0 z/g/0]",
		},
		"a key that two want waits in the shorter line": {
			[]addition{{"a", queue.Bulk, keys("a/g", 4)}, {"b", queue.Bulk, []key{"a/g/3"}}},
			"[a/g/0 a/g/3 a/g/1 a/g/2]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := newTrial(t, queue.Config[key]{Workers: 1, Job: taking(time.Second)})
				for _, a := range test.additions {
					q.AddFor(a.tenant, a.priority, a.keys...)
				}
				if got := fmt.Sprint(q.start(t).after(time.Minute)); got != test.want {
					t.Errorf("got %s, want %s", got, test.want)
				}
			})
		})
	}
}

func TestAFullGroupHoldsUpOnlyItsOwnKeysAndTenantsShareIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, queue.Config[key]{Workers: 32, GroupLimit: 4, Job: taking(time.Second)}).start(t)
		q.Add(queue.Prompt, keys("greedy/shared", 1000)...)
		q.Add(queue.Prompt, "other/shared/0", "greedy/own/0")
		if started := q.after(0); len(started) != 5 || !slices.Contains(started, "greedy/own/0") {
			t.Errorf("started %v, want four of the shared group and the one of the other", started)
		}
		if started := q.after(time.Second); !slices.Contains(started, "other/shared/0") {
			t.Errorf("started %v, want the other tenant's key in the second round", started)
		}
	})
}

func TestOnlyAnEventOfOthersCutsABackOffShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q *trial
		q = newTrial(t, queue.Config[key]{Workers: 4, Job: func(_ context.Context, k key) error {
			q.AddUnlessBackingOff(queue.Prompt, k)
			return errors.New("refused after a write")
		}}).start(t)
		q.Add(queue.Prompt, "a/g/0")
		// The attempts come after 0, 20, 60, 140, 300 and 620 ms.
		if got := len(q.after(time.Second)); got != 6 {
			t.Errorf("%d attempts in a second, want 6", got)
		}
		q.AddUnlessBackingOff(queue.Prompt, "a/g/0")
		if got := len(q.after(0)); got != 6 {
			t.Errorf("%d attempts after a late event of our own, want 6", got)
		}
		q.Add(queue.Prompt, "a/g/0")
		if got := len(q.after(0)); got != 7 {
			t.Errorf("%d attempts after someone else's event, want 7", got)
		}
	})
}

func TestAnEventOfOurOwnRunsAJobThatSucceededAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, queue.Config[key]{Workers: 4, Job: taking(time.Second)}).start(t)
		q.Add(queue.Prompt, "a/g/0")
		q.AddUnlessBackingOff(queue.Prompt, "a/g/0")
		if got := len(q.after(time.Hour)); got != 2 {
			t.Errorf("%d runs, want 2", got)
		}
	})
}

// sleeper is a clock that can jump, as when a machine wakes.
type sleeper struct {
	clock.RealClock
	slept atomic.Int64
}

func (s *sleeper) Now() time.Time { return time.Now().Add(time.Duration(s.slept.Load())) }

func TestALongTimerFollowsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		machine := &sleeper{}
		q := newTrial(t, queue.Config[key]{Workers: 4, Job: taking(0), Clock: machine}).start(t)
		q.AddAt(machine.Now().Add(30*day), "a/g/0")
		q.AddAfter(60*day, "a/g/0")
		if started := q.after(10 * day); len(started) != 0 {
			t.Fatalf("started %v early", started)
		}
		machine.slept.Store(int64(20 * day))
		if started := q.after(time.Hour); len(started) != 1 {
			t.Errorf("started %v, want one run within an hour of waking", started)
		}
	})
}

func TestARemovedKeyIsCancelledAndNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTrial(t, queue.Config[key]{Workers: 1, Job: func(ctx context.Context, _ key) error {
			<-ctx.Done()
			return ctx.Err()
		}}).start(t)
		q.Add(queue.Prompt, keys("a/g", 3)...)
		q.Remove("a/g/1")
		q.Remove("a/g/0")
		if got := fmt.Sprint(q.after(time.Second)); got != "[a/g/0 a/g/2]" {
			t.Errorf("started %s", got)
		}
	})
}

func TestAPanicIsRetriedAndTheQueueCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		q := newTrial(t, queue.Config[key]{Workers: 1, Job: func(context.Context, key) error {
			if attempts.Add(1) == 1 {
				panic("the first attempt")
			}
			return nil
		}})
		q.Add(queue.Prompt, "a/g/0")
		if q.CaughtUp() {
			t.Error("it has caught up before it ran")
		}
		if got := len(q.start(t).after(time.Minute)); got != 2 || !q.CaughtUp() {
			t.Errorf("%d attempts, caught up: %v", got, q.CaughtUp())
		}
	})
}

func TestEveryKeyRunsAfterItsLastAdditionAndWithinTheLimits(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var q *trial
			owed := sync.Map{}
			q = newTrial(t, queue.Config[key]{Workers: 8, GroupLimit: 3, Job: func(_ context.Context, k key) error {
				owed.Delete(k)
				q.mu.Lock()
				busy := map[string]int{}
				for other := range q.running {
					busy[other.part(0)]++
					busy[other.part(1)]++
				}
				if len(q.running) > 8 || busy[k.part(0)] > 4 || busy[k.part(1)] > 3 {
					t.Errorf("seed %d: too many are running: %v", seed, q.running)
				}
				q.mu.Unlock()
				time.Sleep(time.Duration(len(k)) * time.Millisecond)
				return nil
			}}).start(t)
			for range 500 {
				k := key(fmt.Sprintf("t%d/g%d/%d", random.IntN(4), random.IntN(4), random.IntN(12)))
				owed.Store(k, true)
				switch random.IntN(3) {
				case 0:
					q.Add(queue.Priority(random.IntN(3)), k)
				case 1:
					q.AddUnlessBackingOff(queue.Bulk, k)
				default:
					q.AddAfter(time.Duration(random.IntN(20))*time.Millisecond, k)
				}
				time.Sleep(time.Duration(random.IntN(2)) * time.Millisecond)
			}
			q.after(time.Minute)
			for k := range owed.Range {
				t.Errorf("seed %d: %s never ran", seed, k)
			}
		})
	}
}

func TestMetricsShowTheWaitingKeys(t *testing.T) {
	q := newTrial(t, queue.Config[key]{Name: "measured", Workers: 1, Job: taking(0)})
	q.Add(queue.Bulk, keys("a/g", 3)...)
	families, err := queue.Registry().Gather()
	if err != nil {
		t.Fatal(err)
	}
	depth := 0.0
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "workqueue_depth" {
				depth += series.GetGauge().GetValue()
			}
		}
	}
	if len(families) != 7 || depth != 3 {
		t.Errorf("%d metrics and a depth of %v, want 7 and 3", len(families), depth)
	}
	if drained := q.Drain(); len(drained) != 3 || len(q.Drain()) != 0 {
		t.Errorf("drained %v, want three keys once", drained)
	}
}
