package harness

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Call is one request that the controller made.
type Call struct {
	Method, Path string
	Query        url.Values
	Accept       string
	Body         []byte
	At           time.Time

	abandoned <-chan struct{}
}

// IsWatch reports whether the call opens a watch.
func (c Call) IsWatch() bool { return c.Query.Get("watch") == "true" }

// IsLease reports whether the call is for leader election.
func (c Call) IsLease() bool { return strings.Contains(c.Path, "/leases") }

// IsWrite reports whether the call tries to store anything but the lease. A token request stores nothing.
func (c Call) IsWrite() bool {
	return c.Method != http.MethodGet && !c.IsLease() && (!strings.Contains(c.Path, "/serviceaccounts/") || !strings.HasSuffix(c.Path, "/token"))
}

// isWork is false for watches, the lease and the check of a member.
func (c Call) isWork() bool { return !c.IsWatch() && !c.IsLease() && c.Path != "/version" }

func (c Call) String() string { return c.Method + " " + c.Path }

// Interceptor may answer a call itself. It passes the call on by calling next.
type Interceptor func(call Call, w http.ResponseWriter, next func(http.ResponseWriter))

// Proxy stands between the controller and an API server, on loopback. It
// records each call, and lets a test interfere.
type Proxy struct {
	server *httptest.Server

	mu        sync.Mutex
	calls     []Call
	inFlight  int
	intercept Interceptor
	agent     string
	// open counts the connections.
	open atomic.Int64
}

// NewProxy starts a proxy to the server of config. The caller must Close it.
func NewProxy(config *rest.Config) (*Proxy, error) {
	upstream, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}
	p := &Proxy{}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { p.serve(forward, w, r) }))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, quiet
	p.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		p.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	p.server.StartTLS()
	return p, nil
}

// Config returns config, changed to go through the proxy.
func (p *Proxy) Config(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host, config.CAData = p.server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return config
}

// Close stops the proxy.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Only has the calls of every other user agent passed on unseen.
func (p *Proxy) Only(agent string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.agent = agent
}

// Connections counts those that are open.
func (p *Proxy) Connections() int { return int(p.open.Load()) }

// Sever ends the calls in progress, watches too.
func (p *Proxy) Sever() { p.server.CloseClientConnections() }

// Hang leaves the calls that match unanswered, for as long as their client waits.
func (p *Proxy) Hang(matches func(Call) bool) {
	p.Intercept(func(call Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if matches(call) {
			<-call.abandoned
		} else {
			next(w)
		}
	})
}

// Intercept sends all later calls through intercept, or none if it is nil.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Refuse answers the calls that match with an error of that status code.
func (p *Proxy) Refuse(code int, matches func(Call) bool) {
	p.Intercept(func(call Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if !matches(call) {
			next(w)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Code: int32(code), Message: "refused by the test",
		})
	})
}

// Calls returns the calls so far that match.
func (p *Proxy) Calls(matches func(Call) bool) []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.calls), func(c Call) bool { return !matches(c) })
}

// Since returns the calls that match and were made after start.
func (p *Proxy) Since(start time.Time, matches func(Call) bool) []Call {
	return p.Calls(func(c Call) bool { return c.At.After(start) && matches(c) })
}

func (p *Proxy) busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inFlight > 0
}

func (p *Proxy) serve(forward http.Handler, w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := Call{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Accept: r.Header.Get("Accept"), Body: body, At: time.Now(), abandoned: r.Context().Done()}

	p.mu.Lock()
	if p.agent != "" && r.UserAgent() != p.agent {
		p.mu.Unlock()
		forward.ServeHTTP(w, r)
		return
	}
	p.calls = append(p.calls, call)
	intercept := p.intercept
	if call.isWork() {
		p.inFlight++
		defer func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.inFlight--
		}()
	}
	p.mu.Unlock()

	next := func(w http.ResponseWriter) { forward.ServeHTTP(w, r) }
	if intercept == nil {
		next(w)
	} else {
		intercept(call, w, next)
	}
}
