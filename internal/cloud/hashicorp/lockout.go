package hashicorp

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// By default Vault locks an account out, for every application that uses it, at the fifth
// refused login. An account is the role ID of an AppRole, or a user.
// Vault starts counting again after a login that succeeds, or 15
// minutes without a refusal. These limits keep all our stores together below that.
const (
	maxRefusals = 4
	// maxRefusalsToRepeat is lower, so that secrets known to be wrong leave room for a corrected one.
	maxRefusalsToRepeat = 2
	// repeatPause is enough for a standby to learn of a secret that is new.
	repeatPause = 30 * time.Second
	countLasts  = 16 * time.Minute

	// forgetAfter and maxRefusedSecrets bound the memory that a tenant's wrong logins take.
	forgetAfter       = time.Hour
	maxRefusedSecrets = 64
)

// accounts is shared by the whole process, because the count at Vault outlives a
// client, its Store and a term as leader.
var accounts = accountTable{byKey: map[accountKey]*accountState{}}

// accountKey stands for an account at one auth mount of one server.
type accountKey [sha256.Size]byte

// keyOfAccount includes the address, or a tenant's own server could hold up another's logins.
func keyOfAccount(address, namespace, mount, name string) accountKey {
	address = strings.ToLower(strings.TrimRight(address, "/"))
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", address, strings.Trim(namespace, "/"), mount, name))
}

type accountTable struct {
	// mu also guards each accountState.
	mu    sync.Mutex
	byKey map[accountKey]*accountState
	swept time.Time
}

type accountState struct {
	// loginLock is held during a login, so that each login knows whether the one before was refused.
	loginLock chan struct{}
	// used is when a store last wanted to log in.
	used time.Time

	refusals       int
	lastRefusal    time.Time
	refusedSecrets map[sensitive.Digest]bool
}

func (t *accountTable) get(key accountKey, now time.Time) *accountState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept).Abs() > time.Minute {
		t.swept = now
		maps.DeleteFunc(t.byKey, func(_ accountKey, account *accountState) bool { return now.Sub(account.used) > forgetAfter })
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &accountState{loginLock: make(chan struct{}, 1), refusedSecrets: map[sensitive.Digest]bool{}}
	}
	t.byKey[key].used = now
	return t.byKey[key]
}

// count is the number of our refusals that Vault may still remember.
func (r *accountState) count(now time.Time) int {
	if now.Sub(r.lastRefusal) >= countLasts {
		return 0
	}
	return r.refusals
}

func (r *accountState) mayTry(secret sensitive.Digest, now time.Time) bool {
	if !r.refusedSecrets[secret] {
		return r.count(now) < maxRefusals
	}
	return r.count(now) < maxRefusalsToRepeat && now.Sub(r.lastRefusal) >= repeatPause
}

// lockoutGuard decides when one secret ID or password may be sent.
type lockoutGuard struct {
	account accountKey
	secret  sensitive.Digest
	// accountNoun and secretNoun are what messages call the two.
	accountNoun, secretNoun string
}

// try calls login unless that could lock the account out. login says whether Vault refused the secret.
func (g *lockoutGuard) try(ctx context.Context, what string, now func() time.Time, login func() (refused bool, err error)) error {
	account := accounts.get(g.account, now())
	select {
	case account.loginLock <- struct{}{}:
		defer func() { <-account.loginLock }()
	case <-ctx.Done():
		return egress.Unanswered(what, ctx.Err())
	}
	if err := g.hold(account, what, now()); err != nil {
		return err
	}
	refused, err := login()

	accounts.mu.Lock()
	defer accounts.mu.Unlock()
	switch {
	case refused:
		if len(account.refusedSecrets) >= maxRefusedSecrets {
			clear(account.refusedSecrets)
		}
		account.refusedSecrets[g.secret] = true
		account.refusals = account.count(now()) + 1
		account.lastRefusal = now()
		return g.secretRefused(what)
	case err == nil:
		delete(account.refusedSecrets, g.secret)
		account.refusals = 0
	}
	return err
}

// hold returns why the secret must not be sent now, or nil.
func (g *lockoutGuard) hold(account *accountState, what string, now time.Time) error {
	accounts.mu.Lock()
	defer accounts.mu.Unlock()
	switch {
	case account.mayTry(g.secret, now):
		return nil
	case account.refusedSecrets[g.secret]:
		return g.secretRefused(what)
	}
	return problem.Retry(problem.StoreDenied, "%s: Vault has refused %d logins with this %s, and one more could lock it out; "+
		"Keyward tries again %d minutes after the last, so mend everything that has a wrong %s for it", what, maxRefusals, g.accountNoun, int(countLasts.Minutes()), g.secretNoun)
}

// secretRefused is the same whether or not the login was just tried, so that the status does not keep changing.
func (g *lockoutGuard) secretRefused(what string) error {
	return problem.Retry(problem.StoreDenied, "%[1]s: refused (HTTP 400), as the %[2]s or %[3]s is wrong or has expired; put a valid %[3]s in its Secret. "+
		"So that Vault does not lock the %[2]s out, this one is tried at most twice in %[4]d minutes", what, g.accountNoun, g.secretNoun, int(countLasts.Minutes()))
}

// pause is what the next process must know in order to go on counting.
func (g *lockoutGuard) pause(now time.Time) cloud.LoginPause {
	account := accounts.get(g.account, now)
	accounts.mu.Lock()
	defer accounts.mu.Unlock()
	switch {
	case account.count(now) >= maxRefusals:
		return cloud.TooManyRefusals
	case account.refusedSecrets[g.secret]:
		return cloud.CredentialRefused
	}
	return ""
}

// resume takes up an earlier process's pause. Its last refusal may have been a moment ago.
func (g *lockoutGuard) resume(pause cloud.LoginPause, now time.Time) {
	account := accounts.get(g.account, now)
	accounts.mu.Lock()
	defer accounts.mu.Unlock()
	switch pause {
	case cloud.TooManyRefusals:
		account.refusals = maxRefusals
		account.lastRefusal = now
	case cloud.CredentialRefused:
		account.refusedSecrets[g.secret] = true
		account.refusals = max(account.count(now), maxRefusalsToRepeat)
		account.lastRefusal = now
	}
}
