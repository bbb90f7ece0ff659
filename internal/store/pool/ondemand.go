package pool

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/queue"
)

// maxIdle is how long a store on demand keeps a client that makes no call. It outlasts the usual hour between reads.
const maxIdle = 2 * time.Hour

// Open follows the credentials of a store on demand, for as long as it has users. Call it
// after AddUser and before RemoteSecret, each time that a user is translated.
func (p *Pool) Open(ctx context.Context, id Store) error {
	if _, err := p.translate(ctx, id); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.stateOf(id); !state.isOnDemand {
		state.isOnDemand = true
		p.checks.AddAfter(checkInterval, id)
	}
	return nil
}

// checkUse takes the place of the check of a store on demand. It gives back a client that nobody needs.
func (p *Pool) checkUse(id Store) {
	// A user who comes now opens the store after this has ended, or is seen by it.
	p.translating.Lock()
	defer p.translating.Unlock()
	if !p.users.IsDependedOn(id) {
		p.credentials.Forget(id)
		p.forgetStore(id)
		return
	}
	p.checks.AddAfter(checkInterval, id)
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.stateOf(id); time.Since(state.usedAt) >= maxIdle {
		closeInBackground(state.client)
		state.client = nil
		state.clientSetup = ""
	}
}

// recheckUnused has those of the stores checked that are on demand, and have lost their last user.
func (p *Pool) recheckUnused(stores []Store) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range stores {
		if state := p.states[id]; state != nil && state.isOnDemand && !p.users.IsDependedOn(id) {
			p.checks.Add(queue.Bulk, id)
		}
	}
}

// recheckInstancesOf has the instances of a cluster-wide store checked, since they end with it.
func (p *Pool) recheckInstancesOf(shared Store) {
	if !shared.isClusterWide() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, state := range p.states {
		if state.isOnDemand && id.Kind == shared.Kind && id.Name == shared.Name {
			p.checks.Add(queue.Bulk, id)
		}
	}
}
