package pool

import (
	"sync"
	"time"
)

// LaneWait is how soon a job tries again for a lane.
const LaneWait = 100 * time.Millisecond

// Lanes bounds the calls in flight, so that a slow store holds up only its own users.
type Lanes struct {
	mu   sync.Mutex
	busy map[Store]int
}

// Enter takes a lane of the store, if one is free. The caller must then call leave.
func (l *Lanes) Enter(s Store) (leave func(), free bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	tenant := Store{Namespace: s.Namespace}
	if l.busy[s] >= CallsPerStore || s.Namespace != "" && l.busy[tenant] >= CallsPerTenant {
		return nil, false
	}
	l.add(1, s, tenant)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.add(-1, s, tenant)
	}, true
}

func (l *Lanes) add(n int, stores ...Store) {
	if l.busy == nil {
		l.busy = map[Store]int{}
	}
	for _, s := range stores {
		if l.busy[s] += n; l.busy[s] == 0 {
			delete(l.busy, s)
		}
	}
}
