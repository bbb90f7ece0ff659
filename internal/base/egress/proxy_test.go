package egress

import (
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

func mustProxy(t *testing.T, address, login string, hosts ...string) *Proxy {
	t.Helper()
	p, err := NewProxy(address, sensitive.FromString(login), hosts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// This test only asks which way a request would go. It sends none.
func TestWhatAProxyServes(t *testing.T) {
	p := mustProxy(t, "http://proxy.example.test:3128", "", "Vault.example.test:8200", "*.corp.example.test")
	network := Network{Proxy: p}.For(Service{Hosts: regexp.MustCompile(`^own\.example\.test:443$`)})
	for want, targets := range map[bool][]string{
		true: {
			"https://own.example.test", "https://Own.example.test:443/path", "https://vault.example.test:8200", "https://a.b.corp.example.test",
		},
		false: {
			"http://own.example.test", "https://own.example.test:22",
			"https://vault.example.test", "http://vault.example.test:8200", "https://corp.example.test", "https://evilcorp.example.test",
			"https://localhost;.corp.example.test", "https://192.0.2.1", "https://[::1]", "https://localhost", "https://proxy.example.test:3128",
		},
	} {
		for _, target := range targets {
			u, err := url.Parse(target)
			if err != nil || (network.ProxyFor(u) != nil) != want {
				t.Errorf("%s: want %t; %v", target, want, err)
			}
		}
	}
}

func TestBadProxySettings(t *testing.T) {
	for _, address := range []string{"", "proxy:3128", "socks5://proxy", "http://a:hunter2@proxy", "http://proxy/path", "http://a:hunter2%@proxy"} {
		if _, err := NewProxy(address, sensitive.Value{}, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", address, err)
		}
	}
	for _, host := range []string{"*", "*.com", "localhost", "192.0.2.1", "192.0.2.0x1", "[::1]", "https://vault.example.test", "a.*.example.test", "192.0.2.0/24"} {
		if _, err := NewProxy("http://proxy", sensitive.Value{}, []string{host}); err == nil {
			t.Errorf("%q was accepted", host)
		}
	}
}

// tunnel is a proxy that joins every tunnel to one server of the test's.
type tunnel struct {
	to string

	mu sync.Mutex
	// refusal, unless 0, is the answer to every request.
	refusal int
	asked   []string
}

func (p *tunnel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.asked = append(p.asked, r.Method+" "+r.Host+" "+r.Header.Get("Proxy-Authorization"))
	refusal := p.refusal
	p.mu.Unlock()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d hunter2\r\n\r\n", cmp.Or(refusal, http.StatusOK))
	server, err := net.Dial("tcp", p.to)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server) }()
	_, _ = io.Copy(server, client)
}

func TestThroughAProxy(t *testing.T) {
	// The certificate of every httptest server is valid for example.com.
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	proxy := &tunnel{to: server.Listener.Addr().String()}
	front := httptest.NewServer(proxy)
	defer front.Close()
	get := func(n Network, target string) *problem.Problem {
		client, err := n.HTTPClient(ca)
		if err != nil {
			t.Fatal(err)
		}
		defer client.CloseIdleConnections()
		response, err := client.Get(target)
		if err != nil {
			return Unanswered("reading", err)
		}
		_ = response.Body.Close()
		return nil
	}
	wantText := func(p *problem.Problem, text string) {
		t.Helper()
		if p == nil || !strings.Contains(p.Message, text) || strings.Contains(p.Message, "hunter2") {
			t.Errorf("got %v, want %q", p, text)
		}
	}

	guarded := Network{LoopbackOnly: true, Proxy: mustProxy(t, front.URL, "user:hunter2\n", "example.com")}
	if p := get(guarded, "https://example.com"); p != nil {
		t.Fatal(p)
	}
	// A tenant gets no way to loopback from a proxy that is there, and no other host goes to the proxy.
	tenant := Network{Proxy: guarded.Proxy}
	for _, target := range []string{server.URL, front.URL} {
		wantText(get(tenant, target), "is a loopback address")
	}
	wantText(get(guarded, "https://unlisted.example.test"), "is not a loopback address")
	proxy.mu.Lock()
	if got, want := strings.Join(proxy.asked, "\n"), "CONNECT example.com:443 Basic "+base64.StdEncoding.EncodeToString([]byte("user:hunter2")); got != want {
		t.Errorf("the proxy was asked %q", got)
	}
	proxy.mu.Unlock()

	for status, text := range map[int]string{407: "valid login", 403: "does not allow", 502: "HTTP 502"} {
		proxy.mu.Lock()
		proxy.refusal = status
		proxy.mu.Unlock()
		wantText(get(guarded, "https://example.com"), text)
	}

	// The store's CA bundle would accept this proxy's certificate, and the system's does not.
	secure := httptest.NewTLSServer(proxy)
	defer secure.Close()
	guarded.Proxy = mustProxy(t, secure.URL, "", "example.com")
	wantText(get(guarded, "https://example.com"), "the proxy's certificate")

	front.Close()
	guarded.Proxy = tenant.Proxy
	wantText(get(guarded, "https://example.com"), "the proxy cannot be reached")
}
