package plan_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
)

const theirPassword = "the application's own password"

var accountCases = map[string]func(t *testing.T, takesTurns bool){
	"the former login is retired a grace period after its users have gone": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.rules.Grace = time.Minute
		former := s.pods[0]
		s.want("whether the username changed", fmt.Sprint(former.username != s.published().username), fmt.Sprint(takesTurns))
		s.wait(day)
		s.then("a day", "Ready Overlap, 2 logins")
		s.endPods()
		s.then("the pod's end", "Ready Overlap, 2 logins (RolledOut)")
		s.wait(time.Minute)
		s.then("the grace period", "Ready Settled, 1 login (Retired)")
		s.want("failed logins", fmt.Sprint(s.server.failedLogins), "1")
	},
	"a timed overlap ends by the clock, and a request waits for that": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.rules = plan.Rotation{KeepPrevious: time.Hour}
		s.request("first")
		s.then("a rotation", "Ready Overlap, 2 logins (Rotated)")
		s.request("second")
		s.then("another", "Ready Overlap, 2 logins")
		s.wait(time.Hour)
		s.then("an hour", "Ready Overlap, 2 logins (Rotated, Retired)")
	},
	"a request waits for only the beginning of the grace period": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.rules.Grace = time.Hour
		s.endPods()
		s.request("second")
		s.then("a request", "Ready Overlap, 2 logins (RolledOut)")
		s.now = s.last.Wake
		s.want("the wait", s.now.Sub(epoch).String(), "30s")
		s.then("the wait", "Ready Overlap, 2 logins (Rotated, RolledOut, Retired)")
	},
	"at the maximum the user chooses": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.wait(8 * day)
		s.then("the maximum", "Ready TimedOut, 2 logins (RolloutTimedOut)")
		s.wantMessage("onTimeout")
		s.want("who has it", fmt.Sprint(s.last.Outcome.Values[0].Rollout.WaitingFor), "[Pod shop/old may have the former value]")
		s.crash()
		s.then("a restart", "Ready TimedOut, 2 logins")
		s.source.RetiresOnTimeout = true
		s.then("the choice", "Ready Settled, 1 login (RolloutTimedOut, Retired)")
	},
	"past the maximum it is retired once its users have gone": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.wait(8 * day)
		s.run()
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a rotation waits for the former login, and holds up no other value": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.rules.Schedule = rotation.Every(day)
		s.extras = []option{pin}
		s.then("another value", "Ready Overlap, 2 logins (Generated)")
		s.wait(2 * day)
		s.request("all", "one; values=pin")
		s.then("a schedule and two requests", "Ready Overlap, 2 logins (Rotated)")
		s.wantMessage("--force")
		s.wantPodsToLogIn("while rotations wait")
		s.want("the answers", fmt.Sprint(s.past.Answered), "[one]")
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Rotated, Rotated, RolledOut, Retired)")
		s.want("the revisions", fmt.Sprint(s.past.Revisions), "map[login:5 pin:5]")
	},
	"force takes the former login away, and answers a request that waits": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.startPod()
		s.request("waiting", "now; force")
		s.then("force", "Ready Overlap, 2 logins (Rotated, Retired)")
		s.want("which pods log in", fmt.Sprint(s.server.accepts(s.pods[0]), s.server.accepts(s.pods[1])), "false true")
		s.want("the answers", fmt.Sprint(s.past.Answered), "[waiting now]")
	},
	"a purge retires both logins, ends their sessions and forgets them": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.startPod()
		s.request("leak; purge; end-sessions")
		s.then("a purge", "Ready Settled, 1 login (Rotated, Retired)")
		s.want("the sessions", fmt.Sprint(len(s.server.ended)), "2")
		for _, leaked := range s.pods {
			if hasPassword(s.objects[ledgerRef].Data, sensitive.FromString(leaked.password)) {
				t.Error("the ledger keeps a purged password")
			}
		}
	},
	"a purge does not publish a password that was stored before it": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.server.lags = true
		s.request("first")
		s.then("a lagging replica", "LoginRefused Setting, 2 logins")
		stored := s.server.logins[0]
		s.server.lags = false
		s.request("first", "leak; purge")
		s.then("a purge", "Ready Settled, 1 login (Rotated, Retired)")
		if s.published() == stored {
			t.Error("it is published")
		}
	},
	"a rollback during the overlap swaps the two logins": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.startPod()
		s.request("undo; rollback")
		s.then("a rollback", "Ready Overlap, 2 logins (RolledBack)")
		s.wantPodsToLogIn("after a rollback")
		s.want("whether the first is back", fmt.Sprint(s.published() == s.pods[0]), "true")
	},
	"a rollback sets a retired password beside the published one": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		first := s.pods[0]
		s.endPods()
		s.request("second")
		s.run()
		s.startPod()
		s.request("undo; rollback=1")
		s.then("a rollback", "Ready Overlap, 2 logins (RolledBack)")
		s.wantPodsToLogIn("after a rollback")
		s.want("whether the first password is back", fmt.Sprint(s.published().password == first.password), "true")
	},
	"while the server is away the Secret is repaired and nothing new is published": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.server.isAway = true
		s.wait(time.Hour)
		s.then("a check", "Ready but Doubtful Settled, 1 login")
		s.request("first")
		s.remove(secretRef)
		s.then("a rotation", "ServerUnreachable Setting, 1 login")
		s.want("whether the Secret is as it was", fmt.Sprint(s.published() == s.pods[0]), "true")
		s.server.isAway = false
		s.wait(time.Second)
		s.then("its return", "Ready Overlap, 2 logins (Rotated)")
	},
	"the login of a withdrawn request is retired": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.server.losesReplies = true
		s.request("first")
		s.then("a lost reply", "ServerUnreachable Setting, 2 logins")
		s.server.losesReplies = false
		s.request()
		s.then("the withdrawal", "Ready Settled, 1 login (Retired)")
	},
	"a login that is still accepted is not called retired": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.server.keepsRetired = true
		s.endPods()
		s.then("the pod's end", "LoginRefused Retiring, 2 logins (RolledOut)")
		s.wantMessage("still accepted")
	},
	"a changed password is set again, but not without end": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		change := func(after time.Duration) {
			s.server.logins = []pair{{s.published().username, theirPassword}}
			s.wait(after)
		}
		for range 8 {
			change(2 * time.Hour)
			s.then("a rare change", "Ready Settled, 1 login (LoginRestored)")
		}
		for range 4 {
			change(2 * time.Minute)
			s.then("a frequent change", "Ready Settled, 1 login (LoginRestored)")
		}
		change(2 * time.Minute)
		s.then("a fight", "Contended Repairing, 1 login")
		calls := s.server.sets + s.server.checks
		s.rules.Schedule = rotation.Every(day)
		s.wait(30 * day)
		s.crash()
		s.then("a month", "Contended Repairing, 1 login")
		s.want("further calls", fmt.Sprint(s.server.sets+s.server.checks-calls), "0")
		s.rules.Schedule = nil
		s.refreshes = []string{"again"}
		s.then("a refresh", "Ready Settled, 1 login (LoginRestored)")
	},
	"a refused login is not tried again before it has been set": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.server.logins = nil
		inner := s.adjust
		s.adjust = func(snapshot *plan.Snapshot) {
			inner(snapshot)
			snapshot.Recovering = true
		}
		for range 5 {
			s.wait(time.Hour)
			s.crash()
			s.then("a check", "Recovering Repairing, no login")
		}
		s.want("failed logins", fmt.Sprint(s.server.failedLogins), "1")
	},
	"a mistake in the spec stops no repair": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.extras = []option{input}
		s.server.logins = nil
		s.wait(time.Hour)
		s.then("a restored server", "InputMissing, 2 logins (LoginRestored)")
		s.wantPodsToLogIn("after the repair")
	},
	"someone else's account is not taken over, and an existing login stays until the spec lets it go": func(t *testing.T, takesTurns bool) {
		s := newAccountScene(t, takesTurns)
		s.pods = []pair{{"app", theirPassword}}
		s.server.logins = slices.Clone(s.pods)
		s.then("naming it", "Conflict, 1 login")
		s.source.Existing = "app"
		s.then("naming its login", "Ready Overlap, 2 logins (Generated)")
		s.wait(30 * day)
		s.request("first")
		s.then("a month and a request", "Ready Overlap, 2 logins")
		s.wantPodsToLogIn("while it is named")
		s.request()
		s.source.Existing = ""
		s.then("letting it go", "Ready Settled, 1 login (Retired)")
	},
	"an adopted login stays until its users have gone": func(t *testing.T, takesTurns bool) {
		s := adoptable(t, takesTurns, theirPassword)
		s.then("the adoption", "Ready Settled, 1 login")
		s.want("changes", fmt.Sprint(s.server.sets), "0")
		s.request("first")
		s.then("a rotation", "Ready Overlap, 2 logins (Rotated)")
		s.wantPodsToLogIn("after the rotation")
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"an adopted login that has never worked is not set": func(t *testing.T, takesTurns bool) {
		s := adoptable(t, takesTurns, "another password")
		s.then("the adoption", "LoginRefused Settled, 1 login")
		s.wait(day)
		s.run()
		s.want("changes and failed logins", fmt.Sprint(s.server.sets, s.server.failedLogins), "0 1")
	},
	"a new address gets the same logins": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		before := s.published()
		s.server = &modelServer{name: "app", address: "taken", takesTurns: takesTurns, logins: []pair{{before.username, theirPassword}}}
		s.then("someone else's server", "Conflict Repairing, 1 login")
		s.server = &modelServer{name: "app", address: "new", takesTurns: takesTurns}
		s.then("a new server", "Ready Overlap, 2 logins (AddressChanged)")
		s.wantPodsToLogIn("at the new address")
		s.want("whether the login is the same", fmt.Sprint(s.published() == before), "true")
	},
	"another account takes effect at the next rotation": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		former := s.server
		s.server = &modelServer{name: "other", address: "db", takesTurns: takesTurns}
		s.want("the edit", s.run(), "Ready but ChangePending Settled, no login")
		s.request("first")
		s.then("a rotation", "Ready Settled, 1 login (AccountLeft, Rotated)")
		s.want("whether the pod logs in", fmt.Sprint(former.accepts(s.pods[0])), "true")
		s.request("undo; rollback")
		s.then("a rollback to the former account", "Ready but RequestRefused Settled, 1 login")
	},
	"a value of another kind becomes an account when it is rotated": func(t *testing.T, takesTurns bool) {
		s := newAccountScene(t, takesTurns)
		s.setSpec(generated("login", value.UUID{}))
		s.settle()
		s.setSpec(s.addSpec)
		s.then("the edit", "ChangePending, no login")
		s.request("first")
		s.then("a rotation", "Ready Settled, 1 login (Rotated, RolledOut)")
	},
	"a renamed value keeps its account and its overlap": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.valueName = "db"
		s.then("the rename", "Ready Overlap, 2 logins (Renamed)")
		s.wantPodsToLogIn("after the rename")
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a ledger that is lost during the overlap takes no login away": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.remove(ledgerRef)
		s.crash()
		s.request("first", "second")
		s.then("the loss", "Ready Overlap, 2 logins (LedgerRebuilt)")
		s.wantPodsToLogIn("after the loss")
		s.request()
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a value that is lost altogether gets a new login on request": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.remove(ledgerRef, secretRef)
		s.crash()
		s.then("the loss", "ValueLost, 1 login")
		s.request("new")
		s.then("a request", "Ready Settled, 1 login (Rotated)")
	},
	"an older ledger does not set its password": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.endPods()
		s.request("first")
		s.job(noCrash)
		older := s.objects[ledgerRef]
		s.run()
		s.request("second")
		s.run()
		s.objects[ledgerRef] = older
		s.crash()
		s.extras = []option{input}
		s.then("with a spec that cannot be served", "InputMissing, 1 login")
		s.want("whether the Secret's login works", fmt.Sprint(s.server.accepts(s.published())), "true")
		s.extras = nil
		s.then("with one that can", "Ready Settled, 1 login (LedgerRebuilt, RolledOut, Retired)")
	},
	"a rebuilt cluster carries on with the overlap in its backup": func(t *testing.T, takesTurns bool) {
		s := newAccountScene(t, takesTurns)
		s.backup = &plan.Backup{Wait: storeIsAway}
		s.then("with the store away", "BackupUnavailable, no login")
		s.backup = &plan.Backup{IsKnown: true}
		s.run()
		s.startPod()
		s.request("first")
		s.then("a rotation", "Ready Overlap, 2 logins (Rotated)")
		s.remove(ledgerRef, secretRef)
		s.past, s.unsettled = plan.Past{}, nil
		s.crash()
		s.then("the new cluster", "Ready Overlap, 2 logins (RestoredFromBackup)")
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a restart adds no costly check": func(t *testing.T, takesTurns bool) {
		s := newAccountScene(t, takesTurns)
		s.source.IsCostly, s.source.CheckInterval = true, time.Hour
		s.run()
		checks := s.server.checks
		s.wait(90 * time.Minute)
		s.crash()
		s.run()
		s.want("checks after a restart", fmt.Sprint(s.server.checks-checks), "0")
		s.want("the next", s.last.Wake.String(), epoch.Add(2*time.Hour).String())
		s.wait(30 * time.Minute)
		s.run()
		s.want("checks when one is due", fmt.Sprint(s.server.checks-checks), "1")
	},
}

// adoptable returns a scene with an application whose Secret has that password.
func adoptable(t *testing.T, takesTurns bool, password string) *accountScene {
	s := newAccountScene(t, takesTurns)
	s.extras = []option{adopting}
	s.setKey(secretRef, "login.username", "app")
	s.setKey(secretRef, "login.password", password)
	s.server.logins = []pair{{"app", theirPassword}}
	s.startPod()
	return s
}

func TestAccounts(t *testing.T) {
	for name, test := range accountCases {
		t.Run(name, func(t *testing.T) { onBothKinds(t, test) })
	}
}

func TestWhoseAnAccountIs(t *testing.T) {
	neighbour, stranger := owner.Owner("shop", "other"), owner.Owner("elsewhere", "other")
	earlier, later := epoch.Add(-day), epoch.Add(day)
	for name, c := range map[string]struct {
		other plan.AccountClaim
		// isStarting says that the process is new. newcomer and holder are what an owner with no login, and with one, makes of a request.
		isStarting       bool
		newcomer, holder string
	}{
		"named elsewhere":          {plan.AccountClaim{Owner: stranger, Created: earlier, Standing: plan.Setting}, true, "Ready", "Ready"},
		"recorded elsewhere":       {plan.AccountClaim{Owner: stranger, Created: earlier, Standing: plan.Recorded}, false, "Ready", "Ready"},
		"yet to be proven":         {plan.AccountClaim{Owner: stranger, Created: earlier, Standing: plan.Recorded}, true, "waits", "waits"},
		"proven by an older one":   {plan.AccountClaim{Owner: stranger, Created: earlier, Standing: plan.Proven}, false, "Conflict", "Conflict"},
		"proven by a younger one":  {plan.AccountClaim{Owner: stranger, Created: later, Standing: plan.Proven}, false, "Conflict", "Ready"},
		"named by an older one":    {plan.AccountClaim{Owner: neighbour, Created: earlier}, false, "Conflict", "Ready"},
		"named by a younger one":   {plan.AccountClaim{Owner: neighbour, Created: later}, false, "Ready", "Ready"},
		"being set by a neighbour": {plan.AccountClaim{Owner: neighbour, Created: later, Standing: plan.Setting}, false, "Conflict", "Ready"},
		"recorded by an older one": {plan.AccountClaim{Owner: neighbour, Created: earlier, Standing: plan.Recorded}, false, "Conflict", "Conflict"},
		"said to have moved here":  {plan.AccountClaim{Owner: stranger, Created: earlier, Standing: plan.Proven, MovedTo: "shop/db"}, false, "Ready", "Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			for want, s := range map[*string]*accountScene{&c.newcomer: newAccountScene(t, true), &c.holder: withFirstLogin(t, true)} {
				c.other.Identity = s.server.Identity()
				s.claims.All = []plan.AccountClaim{c.other}
				if s.last != nil {
					s.claims.All = append(s.claims.All, s.last.AccountClaims[c.other.Identity])
				}
				if c.isStarting {
					s.claims.AreComplete, s.claims.ProofsDueBy = true, epoch.Add(time.Minute)
				}
				sets := s.server.sets
				s.request("first")
				s.run()
				got := statusOf(s.last)
				if s.server.sets == sets && got != "Conflict" {
					got = "waits"
				}
				s.want("the outcome", got, *want)
				if got == "Conflict" && s.server.sets != sets {
					t.Error("the server was changed")
				}
			}
		})
	}
}

// accountHappenings take no login away on purpose.
var accountHappenings = []struct {
	name   string
	happen func(*accountScene)
}{
	{"rotate", func(s *accountScene) { s.request(fmt.Sprint(s.writes)) }},
	{"rotate", func(s *accountScene) { s.request(fmt.Sprint(s.writes)) }},
	{"roll back", func(s *accountScene) { s.request(fmt.Sprint(s.writes, "; rollback")) }},
	{"roll far back", func(s *accountScene) { s.request(fmt.Sprint(s.writes, "; rollback=1")) }},
	{"withdraw", func(s *accountScene) { s.request() }},
	{"a minute", func(s *accountScene) { s.wait(time.Minute) }},
	{"ten days", func(s *accountScene) { s.wait(10 * day) }},
	{"start a pod", func(s *accountScene) {
		if s.objects[secretRef] != nil {
			s.startPod()
		}
	}},
	{"end the pods", (*accountScene).endPods},
	{"end the pods", (*accountScene).endPods},
	{"an outage", func(s *accountScene) { s.server.isAway = true }},
	{"lost replies", func(s *accountScene) { s.server.losesReplies = true }},
	{"a lagging replica", func(s *accountScene) { s.server.lags = true }},
	{"the store is away", func(s *accountScene) {
		if s.backup != nil {
			s.backup.Wait = storeIsAway
		}
	}},
	{"a broken template", func(s *accountScene) { s.extras = []option{pin, brokenKey} }},
	{"a missing input", func(s *accountScene) { s.extras = []option{pin, input} }},
	{"all is well", (*accountScene).heal},
	{"all is well", (*accountScene).heal},
	{"all is well", (*accountScene).heal},
	{"delete the Secret", func(s *accountScene) { s.remove(secretRef) }},
}
