package vault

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
	"keyward.dev/keyward/internal/store"
)

// By default Vault locks a role ID out, for every application that uses it, at the
// fifth refused login. It starts counting again after a login that succeeds, or 15
// minutes without a refusal. These limits keep all our stores together below that.
const (
	maxRefusals = 4
	// maxRefusalsToRepeat is lower, so that secret IDs known to be wrong leave room for a corrected one.
	maxRefusalsToRepeat = 2
	// repeatPause is enough for a standby to learn of a secret ID that is new.
	repeatPause = 30 * time.Second
	countLasts  = 16 * time.Minute

	// forgetAfter and maxRefusedIDs bound the memory that a tenant's wrong logins take.
	forgetAfter   = time.Hour
	maxRefusedIDs = 64
)

// roles is shared by the whole process, because the count at Vault outlives a
// client, its Store and a term as leader.
var roles = roleTable{byKey: map[roleKey]*roleState{}}

// roleKey stands for a role ID at one auth mount of one server.
type roleKey [sha256.Size]byte

// keyOfRole includes the address, or a tenant's own server could hold up another's logins.
func keyOfRole(address, namespace, mount, roleID string) roleKey {
	address = strings.ToLower(strings.TrimRight(address, "/"))
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", address, strings.Trim(namespace, "/"), mount, roleID))
}

type roleTable struct {
	// mu also guards each roleState.
	mu    sync.Mutex
	byKey map[roleKey]*roleState
	swept time.Time
}

type roleState struct {
	// loginLock is held during a login, so that each login knows whether the one before was refused.
	loginLock chan struct{}
	// used is when a store last wanted to log in.
	used time.Time

	refusals    int
	lastRefusal time.Time
	refusedIDs  map[sensitive.Digest]bool
}

func (t *roleTable) get(key roleKey, now time.Time) *roleState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept).Abs() > time.Minute {
		t.swept = now
		maps.DeleteFunc(t.byKey, func(_ roleKey, role *roleState) bool { return now.Sub(role.used) > forgetAfter })
	}
	if t.byKey[key] == nil {
		t.byKey[key] = &roleState{loginLock: make(chan struct{}, 1), refusedIDs: map[sensitive.Digest]bool{}}
	}
	t.byKey[key].used = now
	return t.byKey[key]
}

// count is the number of our refusals that Vault may still remember.
func (r *roleState) count(now time.Time) int {
	if now.Sub(r.lastRefusal) >= countLasts {
		return 0
	}
	return r.refusals
}

func (r *roleState) mayTry(secretID sensitive.Digest, now time.Time) bool {
	if !r.refusedIDs[secretID] {
		return r.count(now) < maxRefusals
	}
	return r.count(now) < maxRefusalsToRepeat && now.Sub(r.lastRefusal) >= repeatPause
}

// lockoutGuard decides when one secret ID may be sent.
type lockoutGuard struct {
	role     roleKey
	secretID sensitive.Digest
}

// try calls login unless that could lock the role out. login says whether Vault refused the secret ID.
func (g *lockoutGuard) try(ctx context.Context, what string, now func() time.Time, login func() (refused bool, err error)) error {
	role := roles.get(g.role, now())
	select {
	case role.loginLock <- struct{}{}:
		defer func() { <-role.loginLock }()
	case <-ctx.Done():
		return egress.Unanswered(what, ctx.Err())
	}
	if err := g.hold(role, what, now()); err != nil {
		return err
	}
	refused, err := login()

	roles.mu.Lock()
	defer roles.mu.Unlock()
	switch {
	case refused:
		if len(role.refusedIDs) >= maxRefusedIDs {
			clear(role.refusedIDs)
		}
		role.refusedIDs[g.secretID] = true
		role.refusals = role.count(now()) + 1
		role.lastRefusal = now()
		return secretIDRefused(what)
	case err == nil:
		delete(role.refusedIDs, g.secretID)
		role.refusals = 0
	}
	return err
}

// hold returns why the secret ID must not be sent now, or nil.
func (g *lockoutGuard) hold(role *roleState, what string, now time.Time) error {
	roles.mu.Lock()
	defer roles.mu.Unlock()
	switch {
	case role.mayTry(g.secretID, now):
		return nil
	case role.refusedIDs[g.secretID]:
		return secretIDRefused(what)
	}
	return problem.Retry(problem.StoreDenied, "%s: Vault has refused %d logins with this role ID, and one more could lock the role out; "+
		"Keyward tries again %d minutes after the last, so mend every store that has a wrong secret ID for it", what, maxRefusals, int(countLasts.Minutes()))
}

// secretIDRefused is the same whether or not the login was just tried, so that the status does not keep changing.
func secretIDRefused(what string) error {
	return problem.Retry(problem.StoreDenied, "%s: refused (HTTP 400), as the role ID or secret ID is wrong or has expired; put a valid secret ID in its Secret. "+
		"So that Vault does not lock the role out, this one is tried at most twice in %d minutes", what, int(countLasts.Minutes()))
}

// pause is what the next process must know in order to go on counting.
func (g *lockoutGuard) pause(now time.Time) store.LoginPause {
	role := roles.get(g.role, now)
	roles.mu.Lock()
	defer roles.mu.Unlock()
	switch {
	case role.count(now) >= maxRefusals:
		return store.TooManyRefusals
	case role.refusedIDs[g.secretID]:
		return store.CredentialRefused
	}
	return ""
}

// resume takes up an earlier process's pause. Its last refusal may have been a moment ago.
func (g *lockoutGuard) resume(pause store.LoginPause, now time.Time) {
	role := roles.get(g.role, now)
	roles.mu.Lock()
	defer roles.mu.Unlock()
	switch pause {
	case store.TooManyRefusals:
		role.refusals = maxRefusals
		role.lastRefusal = now
	case store.CredentialRefused:
		role.refusedIDs[g.secretID] = true
		role.refusals = max(role.count(now), maxRefusalsToRepeat)
		role.lastRefusal = now
	}
}
