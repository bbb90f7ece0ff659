package storetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// Fault is what a Proxy does to a request: a constant below, or an HTTP status
// to answer with in the server's place.
type Fault int

const (
	// Pass forwards the request and its reply.
	Pass Fault = iota
	// Hang forwards nothing, and holds the request until the client gives up or the rule changes.
	Hang
	// DropReply lets the server act, and closes the connection in place of its reply.
	DropReply
)

// Canary is in the body of each injected reply, and so must be in no error.
const Canary = "canary-in-a-response-body"

// Rule chooses the fault for each request. It is called for one at a time.
type Rule func(Call) Fault

// Always applies fault to each request of the given kinds, or with none to all.
func Always(fault Fault, kinds ...Kind) Rule {
	return func(call Call) Fault {
		if len(kinds) == 0 || slices.Contains(kinds, call.Kind) {
			return fault
		}
		return Pass
	}
}

// Nth applies fault to the nth request of a kind, counting from 1.
func Nth(n int, kind Kind, fault Fault) Rule {
	return func(call Call) Fault {
		if call.Kind == kind {
			if n--; n == 0 {
				return fault
			}
		}
		return Pass
	}
}

// Proxy stands on loopback between a client and a store, to watch and to inject faults.
type Proxy struct {
	// URL is the base URL to give the client.
	URL string

	forward *httputil.ReverseProxy

	mu      sync.Mutex
	rule    Rule
	changed chan struct{}
	calls   []Call
}

// NewProxy starts a proxy to the base URL upstream, until the test ends.
func NewProxy(t testing.TB, upstream string) *Proxy {
	t.Helper()
	target, err := url.Parse(upstream)
	if err != nil {
		t.Fatal(err)
	}
	transport := &http.Transport{}
	p := &Proxy{changed: make(chan struct{}), forward: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			// One server stands for all of Azure's hosts, and tells them apart by this.
			r.Out.Host = r.In.Host
		},
		Transport:    transport,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	p.URL = server.URL
	t.Cleanup(func() {
		p.Inject(nil)
		server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

// Inject applies rule from now on. With nil, everything passes.
func (p *Proxy) Inject(rule Rule) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	p.rule, p.changed = rule, make(chan struct{})
}

// Calls returns every request so far, in order.
func (p *Proxy) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// Count is the number of requests of a kind so far, faulted or not.
func (p *Proxy) Count(kind Kind) int {
	return len(slices.DeleteFunc(p.Calls(), func(call Call) bool { return call.Kind != kind }))
}

func (p *Proxy) admit(call Call) (fault Fault, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
	if p.rule != nil {
		fault = p.rule(call)
	}
	return fault, p.changed
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch fault, changed := p.admit(callOf(r)); fault {
	case Pass:
		p.forward.ServeHTTP(w, r)
	case Hang:
		// The server notices a client leaving only once the body is read.
		_, _ = io.Copy(io.Discard, r.Body)
		select {
		case <-r.Context().Done():
		case <-changed:
		}
		panic(http.ErrAbortHandler)
	case DropReply:
		p.forward.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	default:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(fault))
		_, _ = io.WriteString(w, `{"message":"`+Canary+`","errors":["`+Canary+`"],"error":{"message":"`+Canary+`"}}`)
	}
}
