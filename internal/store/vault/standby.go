package vault

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// A standby of Vault Enterprise or OpenBao answers reads from a copy that can lack
// our last write. This file has the means to notice that. The headers that have a
// request forwarded to the active node are not among them: Vault answers those
// with 400 unless its operator has allowed them.

// standbyBackoff has a few short pauses, because a standby is usually only
// milliseconds behind. A longer lag is left to the caller's back-off.
var standbyBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 5}

func lagging(what string) error {
	return problem.Retry(problem.StoreError, "%s: the answer lacks a recent write, as that of a standby does while it lags; if this lasts, give the address of the active node", what)
}

const (
	// indexLasts ends the demand for an index, which a server that was restored or replaced would never meet.
	indexLasts = time.Minute
	maxIndex   = 1024
)

// writeIndex is the X-Vault-Index of our last write or login, where the server
// gives one. A node that is sent it refuses to answer until it has that write.
type writeIndex struct {
	mu    sync.Mutex
	index string
	until time.Time
}

func (w *writeIndex) note(index string, now time.Time) {
	if len(index) > maxIndex || !isVisibleASCII(index) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.index = index
	w.until = now.Add(indexLasts)
}

func (w *writeIndex) required(now time.Time) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !now.Before(w.until) {
		return ""
	}
	return w.index
}

// recentWrites has the keys that we wrote within store.MaxLag, for servers that give no index.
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
