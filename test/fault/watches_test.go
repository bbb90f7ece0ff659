package fault

import (
	"net/http"
	"path"
	"sync"

	"keyward.dev/keyward/test/harness"
)

// dam holds back what some watches are told, until it is opened.
type dam struct {
	mu sync.Mutex
	// holds is nil while it is open.
	holds  func(resource string) bool
	opened chan struct{}
}

// dam puts one in every watch of every cluster. The controller restarts for it.
func (s *stage) dam() *dam {
	s.T.Helper()
	d := &dam{}
	s.WhileDown(func() {
		for _, proxy := range s.Proxies() {
			proxy.Intercept(d.intercept)
		}
	})
	s.Settle()
	return d
}

func (d *dam) close(holds func(resource string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holds, d.opened = holds, make(chan struct{})
}

func (d *dam) open() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holds = nil
	close(d.opened)
}

// bypass lets later watches through, and leaves those that wait stalled for good.
func (d *dam) bypass() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holds = nil
}

func (d *dam) intercept(call harness.Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
	if call.IsWatch() {
		w = dammed{w, d, call}
	}
	next(w)
}

type dammed struct {
	http.ResponseWriter
	dam  *dam
	call harness.Call
}

func (w dammed) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w dammed) Write(events []byte) (int, error) {
	w.dam.mu.Lock()
	held, opened := w.dam.holds != nil && w.dam.holds(path.Base(w.call.Path)), w.dam.opened
	w.dam.mu.Unlock()
	if held {
		select {
		case <-opened:
		case <-w.call.Abandoned:
			return 0, http.ErrAbortHandler
		}
	}
	return w.ResponseWriter.Write(events)
}

func only(resource string) func(string) bool {
	return func(other string) bool { return other == resource }
}

func allBut(resource string) func(string) bool {
	return func(other string) bool { return other != resource }
}

func everything(string) bool { return true }
