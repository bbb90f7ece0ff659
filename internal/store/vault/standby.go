package vault

import (
	"maps"
	"sync"
	"time"

	"keyward.dev/keyward/internal/store"
)

// recentWrites has the keys that we wrote within store.MaxLag, for servers that give no index.
// It shows when a standby answers from a copy that lacks our last write.
type recentWrites struct {
	mu   sync.Mutex
	keys map[string]recentWrite
}

type recentWrite struct {
	// version is 0 for a secret that we created and gave no version yet.
	version int
	until   time.Time
}

func (r *recentWrites) note(key string, version int, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.keys == nil {
		r.keys = map[string]recentWrite{}
	}
	maps.DeleteFunc(r.keys, func(_ string, w recentWrite) bool { return !now.Before(w.until) })
	r.keys[key] = recentWrite{version, now.Add(store.MaxLag)}
}

func (r *recentWrites) forget(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.keys, key)
}

// version returns the version that an up-to-date node has at least, if key was written recently.
func (r *recentWrites) version(key string, now time.Time) (version int, recent bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := r.keys[key]
	if !now.Before(w.until) {
		return 0, false
	}
	return w.version, true
}
