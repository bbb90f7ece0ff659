package fault

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"keyward.dev/keyward/test/harness"
)

// mishap befalls one write.
type mishap struct {
	name string
	// arrives says that the server gets the write in time, and crashes that the controller dies for it.
	arrives, crashes bool
	// late has the server get it once the next process has finished the work.
	late bool
}

var (
	crashBefore = mishap{name: "crash before", crashes: true}
	crashAfter  = mishap{name: "crash after", arrives: true, crashes: true}
	lostReply   = mishap{name: "lost reply to", arrives: true}
	lateArrival = mishap{name: "late arrival of", crashes: true, late: true}
)

// befall runs the flow until a mishap has befallen one write, which it returns.
func (r *reference) befall(s *stage, m mishap, at write) (victim interception) {
	s.T.Helper()
	dying, struck := make(chan struct{}), make(chan struct{})
	s.interceptWrites(func(i interception, _ http.ResponseWriter) bool {
		if i.write != at {
			return false
		}
		if m.crashes {
			close(dying)
		}
		if victim = i; m.arrives {
			i.proxy.Deliver(i.call, httptest.NewRecorder())
		}
		close(struck)
		panic(http.ErrAbortHandler)
	}, func(_ harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		// From the write on, nothing gets through, however long the kill takes.
		if isClosed(dying) {
			panic(http.ErrAbortHandler)
		}
		next(w)
	})
	r.actUntil(s, at, struck)
	if m.crashes {
		s.Crash()
		s.stopIntercepting()
	}
	return victim
}

// strike is befall, and then a new controller if that one died.
func (r *reference) strike(s *stage, m mishap, at write) {
	s.T.Helper()
	victim := r.befall(s, m, at)
	if m.crashes {
		s.Start()
	}
	if m.late {
		s.hadRivals = true
		r.check(s)
		if victim.proxy.Deliver(victim.call, httptest.NewRecorder()); victim.call.ToStore {
			s.checkStore()
		}
	}
}

// sweep has each of mishaps befall each write. `make test` gives each write one of them, in turn.
func (r *reference) sweep(t *testing.T, mishaps ...mishap) {
	for i, at := range r.writes {
		for j, m := range mishaps {
			if !thorough && i%len(mishaps) != j {
				continue
			}
			t.Run(m.name+" "+at.String(), func(t *testing.T) {
				s := r.arranged(t, "")
				r.strike(s, m, at)
				r.check(s)
			})
		}
	}
}

func TestFlows(t *testing.T) {
	forEachFlow(t, func(t *testing.T, r *reference) {
		r.sweep(t, crashAfter, crashBefore, lostReply, lateArrival)
		r.usurpEach(t)
		r.regretEach(t)
		r.disturb(t)
	})
}
