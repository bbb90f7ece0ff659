package vault_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
)

const rightSecretID = "the-right-secret-id"

// role is an AppRole of a real Vault, which Keyward reaches through a proxy.
type role struct {
	server
	id    string
	proxy *storetest.Proxy
	clock *clocktesting.FakePassiveClock
}

func startWithAppRole(t *testing.T) server {
	s := start(t)
	s.admin(t, "sys/auth/approle", object{"type": "approle"})
	s.admin(t, "sys/policies/acl/narrow", object{"policy": `path "secret/data/ours/*" { capabilities = ["read"] }`})
	s.admin(t, "secret/data/ours/db", object{"data": object{"value": "ours"}})
	s.admin(t, "secret/data/theirs/db", object{"data": object{"value": "theirs"}})
	return s
}

func (s server) newRole(t *testing.T, settings object) role {
	id := storetest.NewKey()
	s.admin(t, "auth/approle/role/"+id, object{"role_id": id, "token_policies": "narrow"})
	s.admin(t, "auth/approle/role/"+id, settings)
	s.admin(t, "auth/approle/role/"+id+"/custom-secret-id", object{"secret_id": rightSecretID})
	return role{s, id, storetest.NewProxy(t, s.Address), clocktesting.NewFakePassiveClock(time.Now())}
}

func (r role) config(secretID string) vault.Config {
	c := config(r.proxy.URL, "")
	c.Clock, c.AppRole = r.clock, &hashicorp.AppRole{RoleID: r.id, SecretID: sensitive.FromString(secretID)}
	return c
}

func (r role) pass(d time.Duration) { r.clock.SetTime(r.clock.Now().Add(d)) }

func (r role) wantLogins(t *testing.T, want int) {
	t.Helper()
	if got := r.proxy.Count(storetest.Login); got != want {
		t.Fatalf("got %d logins, want %d", got, want)
	}
}

// wantNotLocked logs in as another application of the role would. That also resets Vault's count.
func (r role) wantNotLocked(t *testing.T) {
	t.Helper()
	r.admin(t, "auth/approle/login", object{"role_id": r.id, "secret_id": rightSecretID})
}

func (s server) liveTokens(t *testing.T) int {
	return len(s.admin(t, "auth/token/accessors?list=true", nil).Data["keys"].([]any))
}

func TestADeniedPathMintsNoTokens(t *testing.T) {
	s := startWithAppRole(t)
	for name, settings := range map[string]object{
		"with the default policy": {},
		"without it":              {"token_no_default_policy": true},
		"a batch token":           {"token_type": "batch"},
		"no right on the mount":   {"token_policies": "none"},
	} {
		t.Run(name, func(t *testing.T) {
			r := s.newRole(t, settings)
			client := connect(t, r.config(rightSecretID))
			for range 8 {
				_, err := client.Read(t.Context(), "theirs/db", "")
				want(t, err, problem.StoreDenied)
				r.pass(30 * time.Second)
			}
			r.wantLogins(t, 1)
		})
	}
}

func TestAPolicyAddedToTheRoleArrivesAndLeavesOneToken(t *testing.T) {
	s := startWithAppRole(t)
	r, before := s.newRole(t, object{}), s.liveTokens(t)
	client := connect(t, r.config(rightSecretID))
	for range 30 {
		_, err := client.Read(t.Context(), "theirs/db", "")
		want(t, err, problem.StoreDenied)
		r.pass(time.Minute)
	}
	s.admin(t, "auth/approle/role/"+r.id, object{"token_policies": "keyward"})
	r.pass(5 * time.Minute)
	_, err := client.Read(t.Context(), "theirs/db", "")
	want(t, err, "")
	if got := s.liveTokens(t) - before; got != 1 {
		t.Errorf("got %d live tokens", got)
	}
}

func TestTokensThatCannotBeRevokedAreReplacedEverMoreRarely(t *testing.T) {
	s := startWithAppRole(t)
	r := s.newRole(t, object{"token_no_default_policy": true})
	client := connect(t, r.config(rightSecretID))
	for range 24 * 6 {
		_, err := client.Read(t.Context(), "theirs/db", "")
		want(t, err, problem.StoreDenied)
		r.pass(10 * time.Minute)
	}
	if got := r.proxy.Count(storetest.Login); got > 10 {
		t.Errorf("got %d logins in a day", got)
	}
}

func TestATokenWithFewUsesIsReplacedWhenItIsUsedUp(t *testing.T) {
	s := startWithAppRole(t)
	for _, uses := range []int{1, 3} {
		client := connect(t, s.newRole(t, object{"token_num_uses": uses}).config(rightSecretID))
		for range 5 {
			_, err := client.Read(t.Context(), "ours/db", "")
			want(t, err, "")
		}
	}
}

func TestWrongSecretIDsDoNotLockTheRoleOut(t *testing.T) {
	s := startWithAppRole(t)
	t.Run("one client that keeps trying", func(t *testing.T) {
		r := s.newRole(t, object{})
		client := connect(t, r.config("wrong"))
		for range 28 {
			want(t, client.Check(t.Context()), problem.StoreDenied)
			r.pass(30 * time.Second)
		}
		r.wantNotLocked(t)
		r.wantLogins(t, 2)
		want(t, connect(t, r.config(rightSecretID)).Check(t.Context()), "")
	})
	t.Run("a client that is made again and again", func(t *testing.T) {
		r := s.newRole(t, object{})
		for range 10 {
			want(t, connect(t, r.config("wrong")).Check(t.Context()), problem.StoreDenied)
		}
		r.wantNotLocked(t)
		want(t, connect(t, r.config(rightSecretID)).Check(t.Context()), "")
	})
	t.Run("many stores at once", func(t *testing.T) {
		r := s.newRole(t, object{})
		tryAll := func() {
			var group sync.WaitGroup
			for i := range 10 {
				client := connect(t, r.config(fmt.Sprint("wrong-", i)))
				group.Go(func() {
					if err := client.Check(t.Context()); !problem.Is(err, problem.StoreDenied) {
						t.Errorf("got %v", err)
					}
				})
			}
			group.Wait()
			r.wantNotLocked(t)
		}
		// Each pause is as long as Vault remembers, so all come to be refused in the end.
		for range 5 {
			tryAll()
			r.pass(16 * time.Minute)
		}
		// They then leave room for one that is right.
		tryAll()
		want(t, connect(t, r.config(rightSecretID)).Check(t.Context()), "")
	})
	t.Run("a secret ID that becomes right", func(t *testing.T) {
		r := s.newRole(t, object{})
		client := connect(t, r.config("early"))
		for range 3 {
			want(t, client.Check(t.Context()), problem.StoreDenied)
			r.pass(time.Minute)
		}
		s.admin(t, "auth/approle/role/"+r.id+"/custom-secret-id", object{"secret_id": "early"})
		r.pass(15 * time.Minute)
		want(t, client.Check(t.Context()), "")
	})
	t.Run("an outage is no refusal", func(t *testing.T) {
		r := s.newRole(t, object{})
		client := connect(t, r.config(rightSecretID))
		r.proxy.Inject(storetest.Always(http.StatusServiceUnavailable))
		for range 10 {
			want(t, client.Check(t.Context()), problem.StoreError)
		}
		r.proxy.Inject(nil)
		want(t, client.Check(t.Context()), "")
	})
	t.Run("a role that others have locked out", func(t *testing.T) {
		r := s.newRole(t, object{})
		for range 5 {
			response, err := http.Post(s.Address+"/v1/auth/approle/login", "application/json", strings.NewReader(`{"role_id":"`+r.id+`","secret_id":"wrong"}`))
			want(t, err, "")
			_ = response.Body.Close()
		}
		wantText(t, connect(t, r.config(rightSecretID)).Check(t.Context()), "locked out")
	})
}

func wantText(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), storetest.Canary) {
		t.Errorf("got %v, want %q in our own words", err, text)
	}
}

func TestAPauseIsTakenUpByTheNextProcess(t *testing.T) {
	s := startWithAppRole(t)
	for _, wrong := range []int{1, 6} {
		r := s.newRole(t, object{})
		pauses := make([]store.LoginPause, wrong)
		for range 6 {
			// The count is kept by address, so another proxy is as good as another process.
			r.proxy = storetest.NewProxy(t, s.Address)
			var clients []store.Writer
			for i, pause := range pauses {
				c := r.config(fmt.Sprint("wrong-", i))
				c.Pause = pause
				clients = append(clients, connect(t, c))
			}
			for i, client := range clients {
				want(t, client.Check(t.Context()), problem.StoreDenied)
				pauses[i] = client.(store.LoginPauser).LoginPause()
			}
			r.pass(time.Minute)
		}
		r.wantNotLocked(t)
	}
}

func TestClosingRevokesOnlyWhatALoginGave(t *testing.T) {
	s := startWithAppRole(t)
	before := s.liveTokens(t)
	for _, c := range []vault.Config{s.newRole(t, object{}).config(rightSecretID), config(s.Address, s.Token)} {
		client := connect(t, c)
		want(t, client.Check(t.Context()), "")
		client.(store.Closer).Close(t.Context())
		if got := s.liveTokens(t); got != before {
			t.Errorf("got %d tokens, want %d", got, before)
		}
		// A job that got the client a moment earlier.
		_, err := client.Read(t.Context(), "ours/db", "")
		want(t, err, "")
		if got := s.liveTokens(t); got != before {
			t.Errorf("after a late call, got %d tokens, want %d", got, before)
		}
	}
}
