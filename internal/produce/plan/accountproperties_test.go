package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/account"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
)

func (s *accountScene) heal() {
	s.server.isAway, s.server.losesReplies, s.server.lags = false, false, false
	s.extras = []option{pin}
	if s.backup != nil {
		s.backup.Wait = nil
	}
	s.wait(2 * time.Hour)
}

func TestAPublishedLoginAlwaysWorksAndARetiredOneNever(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := newAccountScene(t, seed%2 == 0), rand.New(rand.NewPCG(seed, 0))
			if seed%4 < 2 {
				s.backup = &plan.Backup{IsKnown: true}
			}
			s.rules.Schedule = rotation.Every(5 * day)
			s.heal()
			s.server.beforeSet = func(wanted account.Wanted) {
				if !hasPassword(s.objects[ledgerRef].Data, wanted.Current.Password) {
					t.Fatal("a password is set that the ledger lacks")
				}
				if s.backup != nil && !hasPassword(must(s.backup.Content.Encode()), wanted.Current.Password) {
					t.Fatal("a password is set that the backup lacks")
				}
			}
			for range 40 {
				if random.IntN(12) == 0 {
					s.surviveAChangeBySomeoneElse()
				}
				next := accountHappenings[random.IntN(len(accountHappenings))]
				t.Log(next.name)
				next.happen(s)
				for range random.IntN(6) {
					s.job(crashPoint(max(random.IntN(12)-7, 0)))
					s.wantPodsToLogIn("after a job")
					if login := s.published(); login != (pair{}) && !s.server.accepts(login) {
						t.Fatal("the published login does not work")
					}
				}
			}

			s.heal()
			s.endPods()
			s.run()
			s.want("the end", fmt.Sprint(s.state().Phase, s.last.Outcome.Problem, s.server.logins), fmt.Sprint(plan.AccountSettled, nil, []pair{s.published()}))
			writes, sets := s.writes, s.server.sets
			s.crash()
			s.run()
			s.want("writes and changes after a restart", fmt.Sprint(s.writes-writes, s.server.sets-sets), "0 0")
		})
	}
}

// surviveAChangeBySomeoneElse has the server lose the logins, and demands that those in use come back.
func (s *accountScene) surviveAChangeBySomeoneElse() {
	s.Log("someone changes the password")
	s.heal()
	s.run()
	s.server.logins = []pair{{s.published().username, theirPassword}}
	s.wait(2 * time.Hour)
	s.run()
	s.wantPodsToLogIn("after a repair")
	if !s.server.accepts(s.published()) {
		s.Fatal("the published login has not been set again")
	}
}
