package member

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

var onLoopback = Settings{Dial: egress.Network{LoopbackOnly: true}.Dial}

func serve(t *testing.T, handler http.HandlerFunc) Access {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return Access{
		Server: server.URL, Token: sensitive.FromString(secretToken + "\n"),
		CA: sensitive.New(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}
}

// echo answers with who it takes the caller to be.
func echo(w http.ResponseWriter, r *http.Request) {
	_, _ = fmt.Fprint(w, r.Header.Get("Authorization"), ", certificates: ", len(r.TLS.PeerCertificates))
}

func caller(t *testing.T, settings Settings, access Access) func() (string, error) {
	t.Helper()
	config, err := settings.config(t.Context(), access, func() {})
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	return func() (string, error) {
		response, err := client.Get(config.Host)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
}

func TestEachFailureIsNamedWithoutQuotingTheMember(t *testing.T) {
	var strays atomic.Int32
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	answering := func(code int) Access {
		return serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.Header.Get("Authorization"), code) })
	}
	with := func(change func(*Access)) Access {
		access := answering(http.StatusOK)
		change(&access)
		return access
	}
	for want, access := range map[string]Access{
		"does not accept the credential": answering(http.StatusUnauthorized),
		"answers Bad Gateway":            answering(http.StatusBadGateway),
		"not a Kubernetes API server":    answering(http.StatusOK),
		"redirects":                      serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.Server, http.StatusFound) }),
		"its certificate":                with(func(a *Access) { a.ServerName = "another.test" }),
		"https URL":                      with(func(a *Access) { a.Server = strings.Replace(a.Server, "https", "http", 1) }),
		"no PEM certificate":             with(func(a *Access) { a.CA = sensitive.FromString(secretToken) }),
		"not a PEM pair":                 with(func(a *Access) { a.Key = sensitive.FromString(secretToken) }),
		"cannot be sent":                 with(func(a *Access) { a.Token = sensitive.FromString(secretToken + "\nX: y") }),
		"--member-commands":              with(func(a *Access) { a.Helper = &Helper{Command: "unlisted"} }),
	} {
		c, err := connect(t.Context(), "one", access, Config{Settings: onLoopback})
		c.close()
		if err == nil {
			t.Fatalf("%s: connected", want)
		}
		if got := explain(err).Message; !strings.Contains(got, want) || strings.Contains(got, secretToken) || strings.Contains(got, "127.0.0.1") {
			t.Errorf("got %q, want %q and neither token nor address", got, want)
		}
	}
	if strays.Load() > 0 {
		t.Error("a redirect was followed")
	}
}

func TestAClientCertificateIsPresented(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	access := serve(t, echo)
	access.Token, access.Certificate, access.Key = sensitive.Value{}, sensitive.New(chain), sensitive.New(key)
	if got, err := caller(t, onLoopback, access)(); got != ", certificates: 2" {
		t.Errorf("the server saw %q, %v", got, err)
	}
}

func TestAProxyGetsItsHeadersAndNotTheToken(t *testing.T) {
	access, seen := serve(t, echo), make(chan http.Header, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header
		upstream, err := net.Dial("tcp", strings.TrimPrefix(access.Server, "https://"))
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = upstream.Close() }()
		w.WriteHeader(http.StatusOK)
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		go func() { _, _ = io.Copy(conn, upstream) }()
		// The server may have read the client's first byte already.
		_, _ = io.Copy(upstream, buffered)
	}))
	defer proxy.Close()
	access.ProxyURL, access.ProxyHeader, access.CA, access.Insecure = proxy.URL, map[string]string{"X-Route": "edge"}, sensitive.Value{}, true
	if got, err := caller(t, onLoopback, access)(); got != "Bearer "+secretToken+", certificates: 0" {
		t.Fatalf("the server saw %q, %v", got, err)
	}
	if header := <-seen; header.Get("X-Route") != "edge" || header.Get("Authorization") != "" {
		t.Errorf("the proxy saw %v", header)
	}
}

func helperRunning(t *testing.T, script string) *Helper {
	t.Helper()
	path := filepath.Join(t.TempDir(), "helper")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	return &Helper{Command: "sh", Args: []string{path}, Env: []string{"REGION=east"}}
}

func TestAHelperRunsAgainOnlyNearExpiry(t *testing.T) {
	for lifetime, want := range map[time.Duration]string{time.Hour: "Bearer east-1,", time.Second: "Bearer east-2,"} {
		access, settings := serve(t, echo), onLoopback
		access.Token, settings.Helpers = sensitive.Value{}, []string{"sh"}
		access.Helper = helperRunning(t, fmt.Sprintf(`echo >> "$0.runs"; printf '{"status": {"token": "%%s-%%d", "expirationTimestamp": %q}}' "$REGION" $(wc -l < "$0.runs")`,
			time.Now().Add(lifetime).UTC().Format(time.RFC3339)))
		call := caller(t, settings, access)
		_, _ = call()
		if got, err := call(); !strings.HasPrefix(got, want) {
			t.Errorf("with a lifetime of %v the second call had %q, %v", lifetime, got, err)
		}
	}
}

func TestAFailingHelperShowsNothingThatItPrinted(t *testing.T) {
	stopped, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for _, test := range []struct {
		ctx          context.Context
		script, want string
	}{
		{stopped, "exec sleep 600", "in time"},
		{t.Context(), "echo " + secretToken + " >&2; exit 3", "exit status 3"},
		{t.Context(), "echo " + secretToken, "no token"},
		{t.Context(), "exec yes " + secretToken, "failed"},
	} {
		_, err := helperRunning(t, test.script).run(test.ctx)
		if !problem.Is(err, problem.InvalidMember) || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), secretToken) {
			t.Errorf("%s: %v", test.script, err)
		}
	}
}
