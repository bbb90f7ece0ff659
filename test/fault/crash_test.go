package fault

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"slices"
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
	if r.excuse != nil {
		r.excuse(s, m, at)
	}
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

// sweep has each of mishaps befall each write. `make test` takes one pair, by the flow's position.
func (r *reference) sweep(t *testing.T, mishaps ...mishap) {
	writes := r.writes
	if !thorough {
		turn := positionOf(r.name)
		writes = []write{r.sampleWrite(turn / len(mishaps))}
		mishaps = []mishap{mishaps[turn%len(mishaps)]}
	}
	for _, at := range writes {
		for _, m := range mishaps {
			t.Run(m.name+" "+at.String(), func(t *testing.T) {
				s := r.arranged(t, "")
				r.strike(s, m, at)
				r.check(s)
			})
		}
	}
}

// sampleWrite returns the same write in every run. So it leaves out reports and repeats, and does not go by the order of sending.
func (r *reference) sampleWrite(turn int) write {
	sure := slices.DeleteFunc(slices.Clone(r.writes), func(w write) bool { return w.isReport() || w.nth > 1 })
	slices.SortFunc(sure, func(a, b write) int { return cmp.Or(a.server-b.server, cmp.Compare(a.String(), b.String())) })
	return sure[turn%len(sure)]
}

func TestFlows(t *testing.T) {
	forEachFlow(t, func(t *testing.T, r *reference) {
		if r.crashesOnly {
			r.sweep(t, crashAfter, crashBefore, lostReply)
			return
		}
		r.sweep(t, crashAfter, crashBefore, lostReply, lateArrival)
		if thorough || r.quick {
			r.usurpEach(t)
			r.regretEach(t)
			r.disturb(t)
		}
	})
}
