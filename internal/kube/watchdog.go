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

// Watchdog ends the watches that have gone silent, so that their reflectors start new
// ones. A connection can be alive while a watch on it is not, and a healthy watch gets
// a bookmark about every minute. It also counts the watches that cannot be started.
type Watchdog struct {
	Idle time.Duration

	mu sync.Mutex
	// watches is by path.
	watches map[string]watchState
	// breaks has the watches that ended before their timeout, by watchKey.
	breaks map[string]watchBreak
}

type watchState struct{ hasRun, failing bool }

// Failing counts the watches whose last attempt failed.
func (w *Watchdog) Failing() (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, state := range w.watches {
		if state.failing {
			count++
		}
	}
	return count
}

// note records the HTTP status of an attempt to watch. It is zero if there was no answer.
func (w *Watchdog) note(path string, status int, streaming bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watches == nil {
		w.watches = map[string]watchState{}
	}
	switch hasRun := w.watches[path].hasRun; {
	case status == http.StatusNotFound, status == http.StatusForbidden && !hasRun:
		// Its CRD has gone, or it has been forbidden from the start. Neither should make the process unready.
		delete(w.watches, path)
	case streaming && slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}, status):
		// This is how an old server refuses a streaming list. The reflector then makes a plain one.
	default:
		w.watches[path] = watchState{hasRun: hasRun || status == http.StatusOK, failing: status != http.StatusOK}
	}
}

// Wrap is for rest.Config.Wrap.
func (w *Watchdog) Wrap(next http.RoundTripper) http.RoundTripper { return watchdogTransport{w, next} }

type watchdogTransport struct {
	*Watchdog
	next http.RoundTripper
}

func (w watchdogTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Get("watch") != "true" {
		return w.next.RoundTrip(request)
	}
	if !w.mayResume(request) {
		return expired(request), nil
	}
	ctx, end := context.WithCancel(request.Context())
	timer := time.AfterFunc(w.Idle, end)
	response, err := w.next.RoundTrip(request.WithContext(ctx))
	if request.Context().Err() == nil {
		w.note(request.URL.Path, cmp.Or(response, &http.Response{}).StatusCode, isStreamingList(request))
	}
	if err != nil {
		w.noteBreak(request, outage)
		timer.Stop()
		end()
		return nil, err
	}
	if response.StatusCode >= http.StatusInternalServerError {
		w.noteBreak(request, outage)
	}
	deadline := deadlineOf(request)
	closed := func() {
		if response.StatusCode == http.StatusOK && time.Now().Before(deadline) {
			w.noteBreak(request, endedEarly)
		}
	}
	response.Body = &watchBody{
		ReadCloser: response.Body,
		timer:      timer,
		idle:       w.Idle,
		ctx:        ctx,
		end:        end,
		closed:     closed,
	}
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

// Read ends a silent watch with io.EOF, as the server would, so that it resumes without a new list.
func (b *watchBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.idle)
	n, err := b.ReadCloser.Read(p)
	b.timer.Stop()
	if err != nil && b.ctx.Err() != nil {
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
