package produce

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// This file tells each owner of the others that name its accounts. Package plan says who wins.

const (
	// proofPatience is how long a new process waits for all claims to be made and proven. It allows for one call that hangs.
	proofPatience = 2 * time.Minute
	claimsPoll    = 100 * time.Millisecond
)

// accountClaims has every owner's claims as its last decisions left them. It is safe for concurrent use.
type accountClaims struct {
	// interests has the identities whose claims matter to each owner.
	interests tracker.Tracker[owned.Owner, string]

	mu sync.Mutex
	// byOwner has the claims by their identities.
	byOwner     map[owned.Owner]map[string]plan.AccountClaim
	areComplete bool
	proofsDueBy time.Time
}

func identitiesOf(recipe *Recipe) (identities []string) {
	for _, v := range recipe.Accounts() {
		identities = append(identities, v.Source().Identity())
	}
	return identities
}

func (a *accountClaims) start(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.proofsDueBy = now.Add(proofPatience)
}

// on returns the claims on those accounts, in an order that does not vary. The owner is refreshed when they change.
func (a *accountClaims) on(owner owned.Owner, identities ...string) plan.AccountClaims {
	if len(identities) == 0 {
		return plan.AccountClaims{}
	}
	a.interests.Add(owner, identities...)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isListed := a.byOwner[owner]; !isListed {
		a.put(owner, map[string]plan.AccountClaim{})
	}
	claims := plan.AccountClaims{AreComplete: a.areComplete, ProofsDueBy: a.proofsDueBy}
	for _, identity := range identities {
		for _, other := range a.interests.Dependents(identity) {
			if claim, isMade := a.byOwner[other][identity]; isMade {
				claims.All = append(claims.All, claim)
			}
		}
	}
	slices.SortStableFunc(claims.All, func(a, b plan.AccountClaim) int { return strings.Compare(a.Owner.String(), b.Owner.String()) })
	return claims
}

// put needs the lock.
func (a *accountClaims) put(owner owned.Owner, claims map[string]plan.AccountClaim) {
	if a.byOwner == nil {
		a.byOwner = map[owned.Owner]map[string]plan.AccountClaim{}
	}
	a.byOwner[owner] = claims
}

// set leaves the owner with claims on those accounts only, and with the earlier one where made has none. It returns the other owners whom that concerns.
func (a *accountClaims) set(owner owned.Owner, identities []string, made map[string]plan.AccountClaim) (concerned []owned.Owner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before, isListed := a.byOwner[owner]
	if !isListed {
		return nil
	}
	after := map[string]plan.AccountClaim{}
	maps.Copy(after, before)
	maps.Copy(after, made)
	maps.DeleteFunc(after, func(identity string, _ plan.AccountClaim) bool { return !slices.Contains(identities, identity) })
	for _, identity := range a.interests.Dependencies(owner) {
		if before[identity] == after[identity] {
			continue
		}
		// Merely naming an account causes no work for another namespace.
		countsElsewhere := max(before[identity].Standing, after[identity].Standing) >= plan.Recorded
		for _, other := range a.interests.Dependents(identity) {
			if other != owner && (countsElsewhere || other.Namespace == owner.Namespace) {
				concerned = append(concerned, other)
			}
		}
	}
	a.put(owner, after)
	a.interests.Set(owner, identities...)
	if len(identities) == 0 {
		delete(a.byOwner, owner)
	}
	return concerned
}

// complete returns the owners that may have waited for that.
func (a *accountClaims) complete() []owned.Owner {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.areComplete = true
	return slices.Collect(maps.Keys(a.byOwner))
}

// updateClaims leaves the claims of an invalid recipe as they are, because it may not show all its accounts.
func (e *Engine) updateClaims(recipe *Recipe, decision *plan.Decision) {
	identities := identitiesOf(recipe)
	if recipe.Invalid != nil {
		identities = append(identities, e.accounts.interests.Dependencies(recipe.Owner)...)
	}
	for _, other := range e.accounts.set(recipe.Owner, identities, decision.AccountClaims) {
		e.Refresh(other)
	}
}

func (e *Engine) dropClaims(owner owned.Owner) {
	for _, other := range e.accounts.set(owner, nil, nil) {
		e.Refresh(other)
	}
}

// awaitAllClaims returns once every owner that was there at the start has had a job.
func (e *Engine) awaitAllClaims(ctx context.Context) {
	ticker := time.NewTicker(claimsPoll)
	defer ticker.Stop()
	for e.Started != nil && !e.Started() || !e.CaughtUp() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
	for _, owner := range e.accounts.complete() {
		e.Refresh(owner)
	}
}
