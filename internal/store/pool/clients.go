package pool

import (
	"context"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/store"
)

// clientOf returns the store's client for a setup, and makes it if need be.
// Each store has a client of its own, so tenants never share one.
func (p *Pool) clientOf(ctx context.Context, definition *Definition, setup string) (store.Client, error) {
	if client := p.heldClient(definition.Store, setup); client != nil {
		return client, nil
	}
	client, err := definition.Connect(ctx, p.credentialVersions(definition))
	if err != nil {
		return nil, err
	}
	return p.keepClient(definition.Store, setup, client), nil
}

func (p *Pool) heldClient(id Store, setup string) store.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.states[id]; state != nil && state.clientSetup == setup {
		state.usedAt = time.Now()
		return state.client
	}
	return nil
}

// keepClient returns the client that the store has from now on. If another job was faster to make
// one for the same setup, that one stays. The new one has made no call, so it has nothing to give back.
func (p *Pool) keepClient(id Store, setup string, client store.Client) store.Client {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.states[id] == nil {
		// The store may have been deleted since this job began. Its check then gives the client back.
		p.checks.Add(queue.Prompt, id)
	}
	state := p.stateOf(id)
	if state.clientSetup != setup {
		closeInBackground(state.client)
		state.client = client
		state.clientSetup = setup
		state.usedAt = time.Now()
	}
	return state.client
}

// forgetStore is for a store that has gone.
func (p *Pool) forgetStore(id Store) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.states[id]; state != nil {
		closeInBackground(state.client)
	}
	delete(p.states, id)
}

// closeInBackground gives back the login and connections of a client, which may be nil.
// Nobody waits for that, because the store may hang.
func closeInBackground(client store.Client) {
	if closer, ok := client.(store.Closer); ok {
		go closer.Close(context.Background())
	}
}

// closeClients gives back every login, so that restarts leave no live tokens behind.
func (p *Pool) closeClients(ctx context.Context) {
	var closing sync.WaitGroup
	p.mu.Lock()
	for _, state := range p.states {
		if closer, ok := state.client.(store.Closer); ok {
			closing.Go(func() { closer.Close(ctx) })
		}
	}
	p.mu.Unlock()
	closing.Wait()
}
