package webhook

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/template"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

const canary = storetest.Canary

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func wantProblem(t *testing.T, err error, reason problem.Reason, says string) {
	t.Helper()
	if !problem.Is(err, reason) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), says) {
		t.Fatalf("got %v, want %s with %q", err, reason, says)
	}
	if strings.Contains(err.Error(), canary) || strings.Contains(err.Error(), "127.0.0.1") {
		t.Fatalf("the error quotes an answer or the URL: %v", err)
	}
}

func render(_ context.Context, text string, variables Variables) (sensitive.Value, error) {
	var out bytes.Buffer
	err := template.Must(template.New("").Parse(text)).Execute(&out, variables)
	return sensitive.New(out.Bytes()), err
}

// service is a server of our own, which notes each request as "METHOD URI [X-Key] BODY".
type service struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, handler http.HandlerFunc) *service {
	s := &service{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, fmt.Sprintf("%s %s [%s] %s", r.Method, r.RequestURI, r.Header.Get("X-Key"), body))
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func answer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func (s *service) wantRequests(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.requests, want) {
		t.Fatalf("got the requests %q, want %q", s.requests, want)
	}
	s.requests = nil
}

// connect takes config.URL as a path on the server.
func (s *service) connect(t *testing.T, config Config) *Client {
	t.Helper()
	config.URL = s.URL + config.URL
	config.Render = render
	config.Network = egress.Network{LoopbackOnly: true}
	config.Secrets = map[string]sensitive.Data{"login": {"token": sensitive.FromString(canary)}}
	client, err := New(config)
	must(t, err)
	return client
}

func TestAUsersTextStaysText(t *testing.T) {
	s := serve(t, answer(http.StatusOK, "value"))
	client := s.connect(t, Config{
		Method: http.MethodPost, URL: "/{{.remoteRef.namespace}}/{{.remoteRef.key}}?p={{.remoteRef.property}}&v={{.remoteRef.version}}",
		Headers: map[string]string{"X-Key": "{{.remoteRef.key}}"}, Body: "{{.login.token}} {{.remoteRef.property}}", Namespace: "shop",
	})
	v, err := client.Read(t.Context(), "a/b?c#{{.login.token}}", Version("1 2", "x&admin=1"))
	must(t, err)
	if got := string(v.Payload.Bytes.Reveal()); got != "value" {
		t.Fatalf("got %q", got)
	}
	s.wantRequests(t, "POST /shop/a%2Fb%3Fc%23%7B%7B.login.token%7D%7D?p=x%26admin%3D1&v=1+2 [a/b?c#{{.login.token}}] "+canary+" x&admin=1")

	for _, key := range []string{"..", "../other/db", `..\x`, "..;/other"} {
		wantProblem(t, errorOf(client.Read(t.Context(), key, "")), problem.InvalidSpec, ".. in its path")
	}
	wantProblem(t, errorOf(client.Read(t.Context(), "a\r\nX-Admin: 1", "")), problem.InvalidSpec, "the header X-Key")
	s.wantRequests(t)
}

func TestABadAnswerFailsWithItsCause(t *testing.T) {
	elsewhere := serve(t, answer(http.StatusOK, `{"a": 1}`))
	redirect := func(code int, to string) http.HandlerFunc { return http.RedirectHandler(to, code).ServeHTTP }
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		reason  problem.Reason
		says    string
	}{
		"denied":       {answer(http.StatusForbidden, canary), problem.StoreDenied, "HTTP 403"},
		"failed":       {answer(http.StatusBadGateway, canary), problem.StoreError, "HTTP 502"},
		"not modified": {answer(http.StatusNotModified, ""), problem.StoreError, "HTTP 304"},
		"malformed":    {answer(http.StatusOK, canary), problem.StoreError, "not JSON"},
		"no match":     {answer(http.StatusOK, `{"`+canary+`": 1}`), problem.KeyMissing, "matches nothing"},
		"oversized":    {answer(http.StatusOK, strings.Repeat("a", 2<<20)), problem.TooLarge, "larger than any secret"},
		"too complex":  {answer(http.StatusOK, strings.Repeat("[", 100_000)), problem.TooLarge, "JSON elements"},
		"cut short": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"a": 1}`)
		}, problem.StoreError, "connection to the store failed"},
		"another server":    {redirect(http.StatusTemporaryRedirect, elsewhere.URL), problem.StoreError, "another server"},
		"endless redirects": {redirect(http.StatusTemporaryRedirect, "/again"), problem.StoreError, "more than 5 times"},
		"a lost body":       {redirect(http.StatusMovedPermanently, "/moved"), problem.StoreError, "into a GET"},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, test.handler).connect(t, Config{Method: http.MethodPost, URL: "/?token={{.login.token}}", JSONPath: "$.a"})
			wantProblem(t, errorOf(client.Read(t.Context(), "db", "")), test.reason, test.says)
		})
	}
	elsewhere.wantRequests(t)
}

func TestAHangingAnswerEnds(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	wantProblem(t, errorOf(s.connect(t, Config{Timeout: 50 * time.Millisecond}).Read(t.Context(), "db", "")), problem.StoreError, "in time")
	for given, want := range map[time.Duration]time.Duration{0: store.Timeout, -1: store.Timeout, time.Hour: maxTimeout} {
		if got := s.connect(t, Config{Timeout: given}).via.Timeout; got != want {
			t.Errorf("%v gives a limit of %v, want %v", given, got, want)
		}
	}
}

func TestARedirectOnTheSameServerIsFollowed(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/old":
			http.Redirect(w, r, "/new", http.StatusFound)
		case "/new":
			_, _ = io.WriteString(w, `{"db": {"list": ["first", "second"]}}`)
		default:
			http.NotFound(w, r)
		}
	})
	client := s.connect(t, Config{URL: "/{{.remoteRef.key}}", JSONPath: "$.{{.remoteRef.property}}"})
	v, err := client.Read(t.Context(), "old", Version("", "db.list"))
	if got := string(v.Fields.Reveal()); err != nil || got != `["first"]` {
		t.Fatalf("got %s and %v", got, err)
	}
	if _, err := client.Read(t.Context(), "absent", Version("", "a")); !errors.Is(err, store.ErrNotFound) {
		t.Fatalf("got %v", err)
	}
}

func TestTheCAIsUsed(t *testing.T) {
	s := &service{Server: httptest.NewTLSServer(answer(http.StatusOK, "value"))}
	defer s.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	must(t, errorOf(s.connect(t, Config{CA: ca}).Read(t.Context(), "db", "")))
	wantProblem(t, errorOf(s.connect(t, Config{}).Read(t.Context(), "db", "")), problem.StoreError, "unknown authority")
}

func TestACheckSendsNothing(t *testing.T) {
	s := serve(t, answer(http.StatusOK, ""))
	client := s.connect(t, Config{URL: "/{{.remoteRef.key}}"})
	must(t, client.Check(t.Context()))

	config := client.config
	config.Network = egress.Network{}
	tenants, err := New(config)
	must(t, err)
	wantProblem(t, tenants.Check(t.Context()), problem.InvalidStore, "loopback")
	wantProblem(t, errorOf(tenants.Read(t.Context(), "db", "")), problem.InvalidStore, "loopback")
	s.wantRequests(t)
}

func TestPushes(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/absent" {
			http.NotFound(w, r)
		}
	})
	config := Config{URL: "/{{.remoteRef.remoteKey}}", Headers: map[string]string{"X-Key": "{{.login.token}}"}}
	plain := s.connect(t, config)
	must(t, plain.Send(t.Context(), "db-1/a", storetest.Raw("\xff{{.login.token}}")))
	s.wantRequests(t, "POST /db-1%2Fa ["+canary+"] \xff{{.login.token}}")

	config.Method, config.Body = http.MethodPut, "{{.remoteRef.secretKey}}={{.remoteRef.db}}"
	configured, err := Settings{SecretKey: "password"}.Configure(s.connect(t, config))
	must(t, err)
	sender := configured.(store.Sender)
	must(t, sender.Send(t.Context(), "db", storetest.Raw("new")))
	for _, key := range []string{"db", "absent"} {
		if has, err := sender.Has(t.Context(), key); err != nil || has != (key == "db") {
			t.Fatalf("for %s, got %t and %v", key, has, err)
		}
		must(t, sender.Recall(t.Context(), key))
	}
	header := " [" + canary + "] "
	s.wantRequests(t, "PUT /db"+header+"password=new", "GET /db"+header, "DELETE /db"+header, "GET /absent"+header, "DELETE /absent"+header)

	wantProblem(t, sender.Send(t.Context(), "absent", storetest.Raw(canary)), problem.StoreError, "HTTP 404")
	perNamespace := s.connect(t, Config{URL: "/{{.remoteRef.namespace}}"})
	wantProblem(t, perNamespace.Send(t.Context(), "namespace", storetest.Raw("other")), problem.InvalidSpec, "would pass for")
}

func TestMayUseNamespace(t *testing.T) {
	for text, want := range map[string]bool{
		`https://example.test/namespace`: false,
		`{{ .remoteRef.key }}{{ printf "%s:%s" .login.user (.login.password | trim) | b64enc }}`: false,
		`{{ if .remoteRef.version }}{{ $v := $.remoteRef.version }}{{ $v }}{{ end }}`:            false,
		`{{ index .login "api-key" }}`: false,

		`{{ .remoteRef.namespace }}`:                                    true,
		`{{ $.remoteRef.namespace }}`:                                   true,
		`{{ index .remoteRef (print "name" "space") }}`:                 true,
		`{{ toJson . }}`:                                                true,
		`{{ $all := $ }}`:                                               true,
		`{{ with .remoteRef }}{{ .namespace }}{{ end }}`:                true,
		`{{ if .remoteRef.key }}{{ else }}{{ (.).remoteRef }}{{ end }}`: true,
		`{{ unclosed`:                                                   true,
	} {
		for _, config := range []Config{{URL: text}, {Body: text}, {JSONPath: text}, {Headers: map[string]string{"A": text}}} {
			if got := config.MayUseNamespace(); got != want {
				t.Errorf("%s: got %t", text, got)
			}
		}
	}
}
