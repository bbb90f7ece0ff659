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
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/store/storetest"
)

// Interceptor may answer a call itself. It passes the call on by calling next.
type Interceptor func(call Call, w http.ResponseWriter, next func(http.ResponseWriter))

// Proxy stands between the controller and an API server or a secret manager, on
// loopback. It records each call, and lets a test interfere.
type Proxy struct {
	server  *httptest.Server
	forward http.Handler
	// changesStore is nil before an API server.
	changesStore func(*http.Request) bool

	mu        sync.Mutex
	calls     []Call
	inFlight  int
	intercept Interceptor
	around    func(write func())
	agent     string
	// open counts the connections.
	open atomic.Int64
}

// NewProxy starts a proxy to the server of config. The caller must Close it.
func NewProxy(config *rest.Config) (*Proxy, error) {
	p, err := unstartedProxy(config)
	if err == nil {
		p.server.EnableHTTP2 = true
		p.server.StartTLS()
	}
	return p, err
}

// Front puts a proxy before the secret manager at a plain HTTP URL, and returns
// the URL to use instead. The closing checks cover it.
func (h *Harness) Front(storeURL string) string {
	h.T.Helper()
	return h.FrontIssuer(storeURL, func(r *http.Request) bool { return storetest.KindOf(r) == storetest.Write })
}

// FrontIssuer is Front for a server at which other calls count as writes, such as the GET that issues a lease.
func (h *Harness) FrontIssuer(issuerURL string, isWrite func(*http.Request) bool) string {
	h.T.Helper()
	p, err := unstartedProxy(&rest.Config{Host: issuerURL})
	must(h.T, err)
	p.changesStore = isWrite
	p.server.Start()
	h.AfterChecks(p.Close)
	h.stores = append(h.stores, p)
	return p.server.URL
}

func unstartedProxy(config *rest.Config) (*Proxy, error) {
	upstream, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{forward: &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.Config.ErrorLog = quiet
	p.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		p.open.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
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
// Before a database it does nothing, as no connection lasts there.
func (p *Proxy) Sever() {
	if p.server != nil {
		p.server.CloseClientConnections()
	}
}

// Hang leaves the calls that match unanswered, for as long as their client waits.
func (p *Proxy) Hang(matches func(Call) bool) {
	p.Intercept(func(call Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if matches(call) {
			<-call.Abandoned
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

// AroundWrites has around carry out each write that is passed on, whatever intercepts it.
// write returns once the server has answered, even if the controller has died meanwhile.
func (p *Proxy) AroundWrites(around func(write func())) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.around = around
}

// Refuse answers the calls that match with an error of that status code.
func (p *Proxy) Refuse(code int, matches func(Call) bool) {
	p.Intercept(func(call Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
		if matches(call) {
			Refuse(w, code)
		} else {
			next(w)
		}
	})
}

// Refuse answers one call as an API server would refuse it.
func Refuse(w http.ResponseWriter, code int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Message: "refused by the test",
	})
}

// Deliver passes a call on, whatever has become of its sender, and answers to w.
func (p *Proxy) Deliver(call Call, w http.ResponseWriter) {
	if around := p.aroundFor(call); around != nil {
		around(func() { p.deliver(call, w) })
	} else {
		p.deliver(call, w)
	}
}

// aroundFor returns nil unless AroundWrites applies to the call.
func (p *Proxy) aroundFor(call Call) func(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !call.IsWrite() {
		return nil
	}
	return p.around
}

func (p *Proxy) deliver(call Call, w http.ResponseWriter) {
	if call.send != nil {
		call.send(w)
		return
	}
	request := httptest.NewRequest(call.Method, (&url.URL{Path: call.Path, RawQuery: call.Query.Encode()}).String(), bytes.NewReader(call.Body))
	request.Header = call.Header
	// The wrapper hides from the forwarder that the sender has gone, at which it would give up.
	p.forward.ServeHTTP(struct{ http.ResponseWriter }{w}, request)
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

// Busy reports whether a call is in progress, other than those that go on for ever.
func (p *Proxy) Busy() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inFlight > 0
}

// begin has the proxy count as busy until end is called.
func (p *Proxy) begin() (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inFlight--
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	call := Call{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body, At: time.Now(), Abandoned: r.Context().Done()}
	if p.changesStore != nil {
		call.ToStore = true
		call.changesStore = p.changesStore(r)
	}
	forward := func(w http.ResponseWriter) { p.forward.ServeHTTP(w, r) }

	p.mu.Lock()
	isUnseen := p.agent != "" && r.UserAgent() != p.agent
	p.mu.Unlock()
	if isUnseen {
		forward(w)
	} else {
		p.handle(call, w, forward)
	}
}

// handle records a call, and gives it to the interceptor or else to next.
func (p *Proxy) handle(call Call, w http.ResponseWriter, next func(http.ResponseWriter)) {
	if call.isWork() {
		defer p.begin()()
	}
	p.mu.Lock()
	p.calls = append(p.calls, call)
	intercept := p.intercept
	p.mu.Unlock()

	if p.aroundFor(call) != nil {
		next = func(w http.ResponseWriter) { p.Deliver(call, w) }
	}
	if intercept == nil {
		next(w)
	} else {
		intercept(call, w, next)
	}
}
