package harness

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"
)

const (
	// quiet is how long the controller must stay idle to count as settled. It is
	// longer than any of its debounces.
	quiet = 650 * time.Millisecond
	// patience bounds every wait. It is generous, since a test that passes never uses it up.
	patience = 60 * time.Second
	poll     = 20 * time.Millisecond
)

var queuedWork = regexp.MustCompile(`(?m)^workqueue_depth\{.*\} [1-9]`)

// Settle returns once the controller has nothing to do, and fails the test if it keeps writing.
func (h *Harness) Settle() {
	h.T.Helper()
	h = cmp.Or(h.hub, h)
	must(h.T, awaitSilence(h.proxies(), quiet, patience, func() bool {
		metrics, err := h.controller.Metrics(context.Background())
		return err == nil && !queuedWork.MatchString(metrics)
	}))
}

// proxies is all that stand between a controller and its servers.
type proxies []*Proxy

// Proxies returns the hub's, then the members', then those before stores, issuers and databases.
func (h *Harness) Proxies() []*Proxy { return h.proxies() }

func (h *Harness) proxies() proxies {
	all := proxies{h.Proxy}
	for _, m := range h.members {
		all = append(all, m.Proxy)
	}
	return append(all, h.stores...)
}

func (all proxies) since(start time.Time, matches func(Call) bool) (calls []Call) {
	for _, p := range all {
		calls = append(calls, p.Since(start, matches)...)
	}
	return calls
}

// awaitSilence waits for a window in which all see no call but those that go
// on for ever, and at whose end idle holds.
func awaitSilence(all proxies, window, limit time.Duration, idle func() bool) error {
	start := time.Now()
	for last := start; time.Since(start) < limit; time.Sleep(poll) {
		due := time.Since(last) >= window && idle()
		if len(all.since(last, Call.isWork)) > 0 || slices.ContainsFunc(all, (*Proxy).Busy) {
			last = time.Now()
		} else if due {
			return nil
		}
	}
	writes := all.since(start, Call.IsWrite)
	return fmt.Errorf("the controller did not settle in %v; it made %d writes, the last being %v", limit, len(writes), writes[max(len(writes)-5, 0):])
}

// pauseAfter grows with the wait. Most checks call the API server, and on a busy machine they would slow down what they wait for.
func pauseAfter(waited time.Duration) time.Duration { return min(poll+waited/5, 5*poll) }

// Eventually returns once check passes, and fails the test with its last error if it never does.
func (h *Harness) Eventually(check func() error) {
	h.T.Helper()
	for start := time.Now(); ; time.Sleep(pauseAfter(time.Since(start))) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > patience+h.extraPatience {
			h.T.Fatal(err)
		}
	}
}

// AllowFor makes each Eventually more patient, for a test in which the controller itself waits that long.
func (h *Harness) AllowFor(wait time.Duration) { h.extraPatience = wait }
