package kube

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Watchdog ends the watches that have gone silent, so that their reflectors start
// others, and knows which cannot be started. A connection can be alive while a
// watch on it is not. The API server sends a bookmark about every minute.
type Watchdog struct {
	Idle time.Duration

	mu sync.Mutex
	// watches is by path.
	watches map[string]watchState
	// breaks has the watches that have not run their course, by watchKey.
	breaks map[string]watchBreak
}

type watchState struct{ hasRun, failing bool }

// Failing counts the watches whose last attempt failed.
func (v *Watchdog) Failing() (count int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, state := range v.watches {
		if state.failing {
			count++
		}
	}
	return count
}

// note takes the status of an attempt, which is zero if there was no answer.
func (v *Watchdog) note(path string, status int, streaming bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.watches == nil {
		v.watches = map[string]watchState{}
	}
	switch hasRun := v.watches[path].hasRun; {
	case status == http.StatusNotFound, status == http.StatusForbidden && !hasRun:
		// Its CRD has gone, or it has been refused from the start, which is reported as that.
		delete(v.watches, path)
	case streaming && slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}, status):
		// So an old server answers a streaming list, and the reflector then does without.
	default:
		v.watches[path] = watchState{hasRun: hasRun || status == http.StatusOK, failing: status != http.StatusOK}
	}
}

// Wrap is for rest.Config.Wrap.
func (v *Watchdog) Wrap(next http.RoundTripper) http.RoundTripper { return watchdogant{v, next} }

type watchdogant struct {
	*Watchdog
	next http.RoundTripper
}

func (v watchdogant) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") != "true" {
		return v.next.RoundTrip(request)
	}
	if !v.mayResume(request) {
		return expired(request), nil
	}
	ctx, end := context.WithCancel(request.Context())
	timer := time.AfterFunc(v.Idle, end)
	response, err := v.next.RoundTrip(request.WithContext(ctx))
	if request.Context().Err() == nil {
		v.note(request.URL.Path, cmp.Or(response, &http.Response{}).StatusCode, isStreamingList(request))
	}
	if err != nil {
		v.noteBreak(request, outage)
		timer.Stop()
		end()
		return nil, err
	}
	if response.StatusCode >= http.StatusInternalServerError {
		v.noteBreak(request, outage)
	}
	deadline := deadlineOf(request)
	closed := func() {
		if response.StatusCode == http.StatusOK && time.Now().Before(deadline) {
			v.noteBreak(request, endedEarly)
		}
	}
	response.Body = &watchBody{response.Body, timer, v.Idle, ctx, end, closed}
	return response, nil
}

type watchBody struct {
	io.ReadCloser
	timer  *time.Timer
	idle   time.Duration
	ctx    context.Context
	end    func()
	closed func()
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
	b.closed()
	defer b.end()
	return b.ReadCloser.Close()
}
