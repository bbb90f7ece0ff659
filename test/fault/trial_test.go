package fault

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// reference is the clean run of a flow, which every disturbed one must end like.
type reference struct {
	flow
	manager *manager
	writes  []write
	outcome outcome
}

// forEachFlow records each flow's clean run, and gives it to test.
func forEachFlow(t *testing.T, test func(*testing.T, *reference)) {
	t.Parallel()
	for _, f := range flows {
		if f.slow && !thorough {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			test(t, record(t, f))
		})
	}
}

func positionOf(name string) int {
	return slices.IndexFunc(flows, func(f flow) bool { return f.name == name })
}

func flowCalled(name string) flow { return flows[positionOf(name)] }

func record(t *testing.T, f flow) *reference {
	t.Helper()
	r := &reference{flow: f, manager: startManager(t, f.vendor)}
	recorded := false
	t.Run("clean", func(t *testing.T) {
		s := r.arranged(t, "")
		writes := s.recordWrites()
		f.act(s)
		f.await(s)
		s.Settle()
		r.writes, r.outcome, recorded = writes(), s.outcomeOf(f), true
		t.Logf("%d writes: %v", len(r.writes), r.writes)
		if f.inspect != nil {
			_, err := f.inspect(s, numbering{})
			must(t, err)
			t.Logf("the server has %q", r.outcome.Server)
		}
		if len(r.writes) == 0 || len(r.outcome.Unstored) > 0 {
			t.Fatalf("it made the writes %v, and published %v before storing them", r.writes, r.outcome.Unstored)
		}
	})
	if t.Failed() {
		t.FailNow()
	} else if !recorded {
		t.Skip("there is no clean run")
	}
	return r
}

// arranged returns a settled stage, ready for the flow's act. An empty binary is the real one.
func (r *reference) arranged(t *testing.T, binary string, flags ...string) *stage {
	t.Helper()
	s := newStage(t, r.manager, binary, slices.Concat(r.flags, flags)...)
	r.arrange(s)
	if s.IsRunning() {
		s.Settle()
	}
	if r.always != nil {
		s.checkAfterEachWrite(r.always)
	}
	return s
}

// difference is nil if the stage is as the clean run left its own.
func (r *reference) difference(s *stage) error {
	clean, this := r.outcome, s.outcomeOf(r.flow)
	// Google has no compare-and-set, so each of two writers can add the same value.
	if s.hadRivals && r.vendor == google {
		clean, this = clean.withoutRepeats(), this.withoutRepeats()
	}
	if diff := cmp.Diff(clean, this); diff != "" {
		return fmt.Errorf("it did not end like the clean run (-clean +this):\n%s", diff)
	}
	return nil
}

// check fails unless the stage settles where the clean run did.
func (r *reference) check(s *stage) {
	s.T.Helper()
	s.Eventually(func() error {
		s.Settle()
		r.playTheWorld(s)
		return r.difference(s)
	})
}

func (f flow) playTheWorld(s *stage) {
	s.T.Helper()
	if f.meanwhile != nil {
		f.meanwhile(s)
	}
}

// actUntil acts, and returns once struck is closed. If the run ends like the clean
// one without that write, as it may without a report, the test is skipped.
func (r *reference) actUntil(s *stage, at write, struck <-chan struct{}) {
	s.T.Helper()
	r.act(s)
	s.Eventually(func() error {
		select {
		case <-struck:
			return nil
		case <-time.After(time.Second):
		}
		r.playTheWorld(s)
		if (at.isReport() || r.timed) && r.difference(s) == nil {
			if s.Settle(); !isClosed(struck) {
				s.T.Skip("this run did without that write")
			}
		}
		return errors.New("the controller did not make the write")
	})
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
