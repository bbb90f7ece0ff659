package fault

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"keyward.dev/keyward/test/harness"
)

// disturbance runs a flow's act under a fault that is not of one write, and ends the fault.
type disturbance struct {
	name  string
	flags []string
	run   func(*reference, *stage)
}

var disturbances = []disturbance{
	{name: "the watch of Secrets is late", run: heldWatches(only("secrets"), (*dam).open)},
	{name: "the other watches are late", run: heldWatches(allBut("secrets"), (*dam).open)},
	{name: "the watches stall", flags: []string{"--watch-idle-timeout=2s"}, run: heldWatches(everything, (*dam).bypass)},
	{name: "the resource versions expire", run: expiredVersions},
	{name: "a burst of 429", run: refusals(http.StatusTooManyRequests, 4, anyCall)},
	{name: "a burst of 500", run: refusals(http.StatusInternalServerError, 4, anyCall)},
	{name: "each different call fails once", run: refusals(http.StatusInternalServerError, 1, eachCall)},
	{name: "two leaders", run: twoLeaders},
}

// disturb runs the flow under each disturbance. `make test` shares them out among its flows.
func (r *reference) disturb(t *testing.T) {
	turn, turns := quickTurn(r.name)
	for i, d := range disturbances {
		if thorough || i%turns == turn {
			t.Run(d.name, func(t *testing.T) {
				s := r.arranged(t, "", d.flags...)
				d.run(r, s)
				r.check(s)
			})
		}
	}
}

// quickTurn returns a flow's position among the quick ones, and their number.
func quickTurn(name string) (turn, turns int) {
	for _, f := range flows {
		if f.name == name {
			turn = turns
		}
		if f.quick {
			turns++
		}
	}
	return turn, turns
}

// heldWatches lets the controller do all that it will with some caches behind.
func heldWatches(holds func(resource string) bool, end func(*dam)) func(*reference, *stage) {
	return func(r *reference, s *stage) {
		d := s.dam()
		d.close(holds)
		r.act(s)
		s.Settle()
		end(d)
	}
}

// expiredVersions ends the watches before they see the act, and lets none resume.
func expiredVersions(r *reference, s *stage) {
	d := s.dam()
	d.close(everything)
	r.act(s)
	var expired sync.Map
	var refused atomic.Int32
	for server, proxy := range s.Proxies() {
		proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
			if !call.IsWatch() || call.Query.Has("sendInitialEvents") {
				next(w)
			} else if _, again := expired.LoadOrStore(fmt.Sprint(server, call.Path), true); again {
				next(w)
			} else {
				// So the server itself says that it is too old.
				call.Query = url.Values{"watch": {"true"}, "resourceVersion": {"1"}, "timeoutSeconds": {"1"}}
				answer := httptest.NewRecorder()
				if proxy.Deliver(call, answer); strings.Contains(answer.Body.String(), "too old") {
					refused.Add(1)
				}
				relay(answer, w)
			}
		})
		proxy.Sever()
	}
	s.Eventually(func() error {
		if refused.Load() == 0 {
			return errors.New("no watch was refused as too old")
		}
		return nil
	})
}

func anyCall(*reference, *stage, harness.Call) string { return "" }

func eachCall(r *reference, s *stage, call harness.Call) string {
	if call.ToStore && r.pulls {
		return call.Method
	}
	return call.Method + s.objectOf(call)
}

// refusals has each server refuse the first few calls of each sort.
func refusals(code, times int, sortOf func(*reference, *stage, harness.Call) string) func(*reference, *stage) {
	return func(r *reference, s *stage) {
		var mu sync.Mutex
		seen := map[string]int{}
		for server, proxy := range s.Proxies() {
			proxy.Intercept(func(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
				key := fmt.Sprint(server, sortOf(r, s, call))
				mu.Lock()
				seen[key]++
				nth := seen[key]
				mu.Unlock()
				if nth > times {
					next(w)
					return
				}
				// With this the client sends it again by itself, and without it the job is run again.
				if nth%2 == 0 {
					w.Header().Set("Retry-After", "1")
				}
				harness.Refuse(w, code)
			})
		}
		r.act(s)
		r.check(s)
		s.stopIntercepting()
	}
}

// twoLeaders has two controllers do the same work at once. Each write waits a
// moment for the other's, so that both have read before either has written.
func twoLeaders(r *reference, s *stage) {
	promote := s.Standby()
	s.hadRivals = true
	s.Settle()
	meeting := make(chan struct{})
	s.interceptWrites(func(interception, http.ResponseWriter) bool {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-time.After(100 * time.Millisecond):
		}
		return false
	}, pass)
	if r.act(s); r.vendor == google {
		// For as long as both lead, each puts the version that it added in status.
		s.Eventually(func() error { return r.difference(s) })
	} else {
		r.check(s)
	}
	s.stopIntercepting()
	s.Crash()
	promote()
	s.checkStore()
}
