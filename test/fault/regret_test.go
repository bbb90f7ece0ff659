package fault

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// regretEach crashes the controller after each write, and deletes what the flow
// created before it is back. However far it had come, nothing may be left.
func (r *reference) regretEach(t *testing.T) {
	if r.creates == "" {
		return
	}
	for _, at := range r.writes {
		if thorough || !at.isReport() {
			t.Run("deleted after "+at.String(), func(t *testing.T) {
				r.regret(t, at, func(s *stage) {
					s.Delete(r.creates, db)
					s.Start()
				})
			})
		}
	}
}

// regret has undo follow a crash after one write, and fails unless all is then as it was before the flow.
func (r *reference) regret(t *testing.T, at write, undo func(*stage)) {
	t.Helper()
	s := r.arranged(t, "")
	before := s.outcome().present()
	r.befall(s, crashAfter, at)
	undo(s)
	s.Eventually(func() error {
		s.Settle()
		if diff := cmp.Diff(before, s.outcome().present()); diff != "" {
			return errors.New("something is left (-before +now):\n" + diff)
		}
		return nil
	})
}

// present is what exists now, however it came about.
func (o outcome) present() outcome { return outcome{Objects: o.Objects, Versions: o.Versions} }

func TestADestinationThatLeavesAfterACrashIsDeleted(t *testing.T) {
	t.Parallel()
	r := record(t, flowCalled("publish to Google"))
	for _, at := range r.writes {
		if at.server > 0 {
			t.Run(at.String(), func(t *testing.T) {
				r.regret(t, at, func(s *stage) {
					s.Object(delivery, db, to("~none-*"))
					s.Start()
					s.AwaitReady(delivery, db, "nothing matches")
					s.awaitVersions()
					s.Delete(delivery, db)
				})
			})
		}
	}
}
