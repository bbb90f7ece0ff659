package produce

import (
	"context"
	"sync"

	"keyward.dev/keyward/internal/kube/owned"
)

// exclusiveCalls keeps a call that has been cancelled from reaching a server after the
// one that replaces it, and so from undoing that. It is safe for concurrent use.
type exclusiveCalls struct {
	mu sync.Mutex
	// running has a channel for each call, which is closed as it returns.
	running map[exclusiveKey]chan struct{}
}

type exclusiveKey struct {
	owner owned.Owner
	name  string
}

// enter waits until no other call has the key. The caller must call leave.
func (x *exclusiveCalls) enter(ctx context.Context, key exclusiveKey) (leave func(), err error) {
	own := make(chan struct{})
	for other := x.take(key, own); other != nil; other = x.take(key, own) {
		select {
		case <-other:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.running, key)
		close(own)
	}, nil
}

// take gives the key to own, or returns the channel of the call that has it.
func (x *exclusiveCalls) take(key exclusiveKey, own chan struct{}) chan struct{} {
	x.mu.Lock()
	defer x.mu.Unlock()
	if other := x.running[key]; other != nil {
		return other
	}
	if x.running == nil {
		x.running = map[exclusiveKey]chan struct{}{}
	}
	x.running[key] = own
	return nil
}
