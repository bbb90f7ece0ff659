package queue_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"keyward.dev/keyward/internal/base/queue"
)

// computing is a Background with two slots, whose owners are named tenant/name.
type computing struct {
	*queue.Background[string]
	mu  sync.Mutex
	log []string
}

func withBackground(t *testing.T, test func(*testing.T, *computing)) {
	synctest.Test(t, func(t *testing.T) {
		c := &computing{}
		c.Background = queue.NewBackground(queue.BackgroundConfig[string]{
			Slots:  2,
			Tenant: func(owner string) string { return strings.Split(owner, "/")[0] },
			Wake:   func(owner string) { c.note("woke " + owner) },
		})
		var running sync.WaitGroup
		running.Go(func() { c.Run(t.Context()) })
		t.Cleanup(running.Wait)
		test(t, c)
	})
}

func (c *computing) note(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, text)
}

// lasting returns a computation that takes that long, and whose result is its key.
func (c *computing) lasting(d time.Duration, key string, size int) queue.Computation {
	return queue.Computation{Key: key, Size: size, Run: func(ctx context.Context) any {
		select {
		case <-time.After(d):
		case <-ctx.Done():
			c.note("cancelled " + key)
		}
		return key
	}}
}

// after lets time pass, and checks what has happened since the last check.
func (c *computing) after(t *testing.T, d time.Duration, want string) {
	t.Helper()
	time.Sleep(d)
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.log, ", "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	c.log = nil
}

func TestAResultStaysWhileItIsWanted(t *testing.T) {
	withBackground(t, func(t *testing.T, c *computing) {
		c.Want("a/1", c.lasting(time.Second, "k", 0))
		c.Want("a/1", c.lasting(time.Second, "k", 0))
		c.after(t, time.Minute, "woke a/1")
		c.Want("a/1", queue.Computation{Key: "k"})
		c.after(t, time.Minute, "")
		if got := c.Results("a/1")["k"]; got != "k" {
			t.Errorf("the result is %v", got)
		}
		c.Want("a/1")
		if got := c.Results("a/1"); len(got) > 0 {
			t.Errorf("%v is still kept", got)
		}
	})
}

func TestOneTenantLeavesASlotToTheOthers(t *testing.T) {
	withBackground(t, func(t *testing.T, c *computing) {
		for i := range 48 {
			c.Want(fmt.Sprint("greedy/", i), c.lasting(2*time.Second, "k", 0))
		}
		c.Want("other/1", c.lasting(time.Second, "k", 0))
		c.after(t, time.Second, "woke other/1")
		c.after(t, time.Second, "woke greedy/0")
	})
}

func TestAComputationThatNobodyWantsIsCancelled(t *testing.T) {
	withBackground(t, func(t *testing.T, c *computing) {
		c.Want("a/1", c.lasting(time.Second, "running", 0))
		c.Want("a/2", c.lasting(time.Second, "waiting", 0))
		c.after(t, time.Millisecond, "")
		c.Want("a/2")
		c.Want("a/1", c.lasting(time.Second, "next", 0))
		c.after(t, time.Minute, "cancelled running, woke a/1")
		if got := fmt.Sprint(c.Results("a/1"), c.Results("a/2")); got != "map[next:next] map[]" {
			t.Errorf("the results are %s", got)
		}
	})
}

func TestLargeInputsWaitOutsideMemory(t *testing.T) {
	withBackground(t, func(t *testing.T, c *computing) {
		large := c.lasting(time.Second, "k", 20<<20)
		for _, owner := range []string{"a/1", "a/2", "a/3", "a/4"} {
			c.Want(owner, large)
		}
		c.Want("a/2")
		// The next owner is woken to bring its input again, and nothing runs until it has.
		c.after(t, time.Minute, "woke a/3, woke a/1")
		c.Want("a/3")
		c.after(t, 0, "woke a/4")
		c.Want("a/4", large)
		c.after(t, time.Second, "woke a/4")
		if len(c.Results("a/4")) != 1 {
			t.Error("the last owner has no result")
		}
	})
}

func TestAComputationMayTakeLongerThanAJob(t *testing.T) {
	withBackground(t, func(t *testing.T, c *computing) {
		c.Want("shop/db", c.lasting(90*time.Second, "key", 0))
		c.after(t, 10*time.Minute, "woke shop/db")
	})
}
