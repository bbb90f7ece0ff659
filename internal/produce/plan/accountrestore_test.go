package plan_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
)

const restoredPassword = "the password in the backup"

// restore makes a login the ledger's current version, as keyward restore does.
func (s *accountScene) restore(login pair) {
	s.edit(ledgerRef, func(object *kube.Object) {
		content := must(ledger.Decode(object.Data))
		version := content.Entries["login"].Current
		version.Revision++
		version.Parts = sensitive.Data{"username": sensitive.FromString(login.username), "password": sensitive.FromString(login.password)}
		content.Put("login", version)
		object.Data = must(content.Encode())
	})
}

// loseAllButTheSecret is a restore by a tool that brings back neither the ledger nor the owner's status.
func (s *accountScene) loseAllButTheSecret() {
	s.remove(ledgerRef)
	s.past, s.unsettled = plan.Past{}, nil
	s.crash()
}

var accountRestoreCases = map[string]func(t *testing.T, takesTurns bool){
	"a restored login is set before it is published": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		restored := pair{s.server.NextUsername(s.published().username), restoredPassword}
		s.restore(restored)
		s.server.isAway = true
		s.then("the restore", "ServerUnreachable, 1 login")
		s.want("whether the Secret is as it was", fmt.Sprint(s.published() == s.pods[0]), "true")
		s.server.isAway = false
		s.wait(time.Second)
		s.then("the server's return", "Ready Overlap, 2 logins")
		s.want("whether it is published", fmt.Sprint(s.published() == restored), "true")
		s.wantPodsToLogIn("after the restore")
	},
	"a restored password of the published username does not shut its pods out": func(t *testing.T, takesTurns bool) {
		s := withFirstLogin(t, takesTurns)
		s.restore(pair{s.published().username, restoredPassword})
		s.then("the restore", "Ready Overlap, 2 logins")
		s.wantPodsToLogIn("after the restore")
		s.want("the password", s.published().password, restoredPassword)
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a Secret that is restored alone may be in an overlap": func(t *testing.T, takesTurns bool) {
		s := inOverlap(t, takesTurns)
		s.loseAllButTheSecret()
		s.request("second")
		s.run()
		s.wantPodsToLogIn("after the restore")
		s.request()
		s.endPods()
		s.then("the pod's end", "Ready Settled, 1 login (RolledOut, Retired)")
	},
	"a Secret that is restored alone keeps the existing login": func(t *testing.T, takesTurns bool) {
		s := newAccountScene(t, takesTurns)
		s.source.Existing = "app"
		existing := pair{"app", theirPassword}
		s.server.logins = []pair{existing}
		s.run()
		s.loseAllButTheSecret()
		s.request("first")
		s.run()
		s.want("whether the existing login works", fmt.Sprint(s.server.accepts(existing)), "true")
	},
	"a restart does not end the wait for the object that it has moved from": func(t *testing.T, takesTurns bool) {
		for _, requests := range [][]string{nil, {"second"}} {
			s := inOverlap(t, takesTurns)
			former := s.pods[0]
			predecessor := plan.AccountClaim{Owner: formerOwner, Identity: s.server.Identity(), Standing: plan.Recorded, MovedTo: "shop/db"}
			s.extras = []option{moved}
			s.claims.All = []plan.AccountClaim{predecessor}
			s.rules.Grace = time.Duration(len(requests)) * time.Hour
			s.endPods()
			s.request(requests...)
			s.run()
			s.wait(time.Minute)

			s.crash()
			s.claims = plan.AccountClaims{ProofsDueBy: s.now.Add(time.Minute)}
			s.run()
			s.claims.AreComplete, s.claims.All = true, []plan.AccountClaim{predecessor}
			s.run()
			s.want("whether that object's pods log in", fmt.Sprint(s.server.accepts(former)), "true")
			s.claims.All = nil
			s.run()
			s.want("whether they do once it is deleted", fmt.Sprint(s.server.accepts(former)), "false")
		}
	},
}

func TestAccountsThroughRestoresAndMoves(t *testing.T) {
	for name, test := range accountRestoreCases {
		t.Run(name, func(t *testing.T) { onBothKinds(t, test) })
	}
}

func TestWhichChecksProveAClaim(t *testing.T) {
	putLogin := func(s *accountScene, login pair) {
		s.restore(login)
		s.edit(ledgerRef, func(object *kube.Object) {
			content := must(ledger.Decode(object.Data))
			record := content.Account("login")
			record.Current.Username, record.Current.Password = login.username, sensitive.FromString(login.password)
			content.PutAccount("login", record)
			object.Data = must(content.Encode())
		})
		s.server.logins = append(slices.Clone(s.server.logins), login)
	}
	for name, c := range map[string]struct {
		arrange func(*accountScene)
		want    plan.Standing
	}{
		"a login":                   {func(*accountScene) {}, plan.Proven},
		"a hash in place of one":    {func(s *accountScene) { s.server.comparesHashes = true }, plan.Proven},
		"a login of another role":   {func(s *accountScene) { putLogin(s, pair{"another", theirPassword}) }, plan.Recorded},
		"a login with no password":  {func(s *accountScene) { putLogin(s, pair{"app_a", ""}) }, plan.Recorded},
		"a server that is not here": {func(s *accountScene) { s.server.isAway = true }, plan.Recorded},
	} {
		t.Run(name, func(t *testing.T) {
			s := withFirstLogin(t, true)
			c.arrange(s)
			s.crash()
			s.run()
			s.want("the standing", fmt.Sprint(s.last.AccountClaims[s.server.Identity()].Standing), fmt.Sprint(c.want))
		})
	}
}
