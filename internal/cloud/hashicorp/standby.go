package hashicorp

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
)

// A standby of Vault Enterprise or OpenBao answers reads from a copy that can lack
// our last write. This file has the means to notice that. The headers that have a
// request forwarded to the active node are sent only on request: Vault answers those
// with 400 unless its operator has allowed them.

// StandbyBackoff has a few short pauses, because a standby is usually only
// milliseconds behind. A longer lag is left to the caller's back-off.
var StandbyBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 5}

// Lagging is the problem of an answer that lacks a write of ours.
func Lagging(what string) error {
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
