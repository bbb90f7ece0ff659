package configconnector

import (
	"context"
	"sync"
)

// secretLocks has the Versions of one secret act one at a time, so that none takes a version that
// another has just added. A queue's groups cannot do this, because a job learns its secret only as it runs.
type secretLocks struct {
	// held has a channel for each locked secret, which is closed when that is unlocked.
	held sync.Map
}

func (l *secretLocks) lock(ctx context.Context, at address) (unlock func(), err error) {
	at.version = ""
	mine := make(chan struct{})
	for {
		other, isHeld := l.held.LoadOrStore(at, mine)
		if !isHeld {
			return func() {
				l.held.Delete(at)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
