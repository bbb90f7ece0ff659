package kube

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Vigil ends the watches that have gone silent, so that their reflectors start
// others, and knows which cannot be started. A connection can be alive while a
// watch on it is not. The API server sends a bookmark about every minute.
type Vigil struct {
	Idle time.Duration

	mu      sync.Mutex
	failing sets.Set[string]
}

// Failing counts the watches whose last attempt failed. A refusal is no failure: it is reported as that.
func (v *Vigil) Failing() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.failing)
}

func (v *Vigil) note(path string, failed bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failing = v.failing.Clone().Delete(path); failed {
		v.failing.Insert(path)
	}
}

// Wrap is for rest.Config.Wrap.
func (v *Vigil) Wrap(next http.RoundTripper) http.RoundTripper { return vigilant{v, next} }

type vigilant struct {
	*Vigil
	next http.RoundTripper
}

func (v vigilant) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") != "true" {
		return v.next.RoundTrip(request)
	}
	ctx, end := context.WithCancel(request.Context())
	timer := time.AfterFunc(v.Idle, end)
	response, err := v.next.RoundTrip(request.WithContext(ctx))
	if request.Context().Err() == nil {
		// An old server answers 500 to a streaming list, and the reflector then does without.
		streaming := request.URL.Query().Get("sendInitialEvents") == "true"
		v.note(request.URL.Path, err != nil || response.StatusCode == http.StatusUnauthorized || response.StatusCode >= http.StatusInternalServerError && !streaming)
	}
	if err != nil {
		timer.Stop()
		end()
		return nil, err
	}
	response.Body = &watchBody{response.Body, timer, v.Idle, ctx, end}
	return response, nil
}

type watchBody struct {
	io.ReadCloser
	timer *time.Timer
	idle  time.Duration
	ctx   context.Context
	end   func()
}

// Read ends as the server would have, so the watch resumes with no new list.
func (b *watchBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idle)
	n, err := b.ReadCloser.Read(p)
	if b.timer.Stop(); err != nil && b.ctx.Err() != nil {
		err = io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.timer.Stop()
	defer b.end()
	return b.ReadCloser.Close()
}
