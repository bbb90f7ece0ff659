package kubernetes

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

const emptySecret = `{"kind":"Secret","metadata":{"namespace":"shop","name":"db","resourceVersion":"1"}}`

func TestOnlyTheAPIServersWordMeansAbsent(t *testing.T) {
	notFound := func(kind, name string) string {
		return fmt.Sprintf(`{"kind":"Status","reason":"NotFound","message":%q,"details":{"kind":%q,"name":%q}}`, storetest.Canary, kind, name)
	}
	for name, test := range map[string]struct {
		code   int
		body   string
		reason problem.Reason
		says   string
	}{
		"a gateway's 404":     {http.StatusNotFound, storetest.Canary, problem.StoreError, "not the API server's own"},
		"another Secret":      {http.StatusNotFound, notFound("secrets", "other"), problem.StoreError, "not the API server's own"},
		"another resource":    {http.StatusNotFound, notFound("clusters", "db"), problem.StoreError, "not the API server's own"},
		"another status code": {http.StatusBadGateway, notFound("secrets", "db"), problem.StoreError, "HTTP 502"},
		"a redirect":          {http.StatusFound, "", problem.StoreError, "HTTP 302"},
		"an empty object":     {http.StatusOK, "{}", problem.StoreError, "not that of an API server"},
		"a login page":        {http.StatusOK, storetest.Canary, problem.StoreError, "not that of an API server"},
		"another namespace":   {http.StatusOK, strings.Replace(emptySecret, "shop", "other", 1), problem.StoreError, "not that of an API server"},
		"too much":            {http.StatusOK, strings.Repeat("a", 4<<20), problem.TooLarge, "larger than any secret"},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(test.code)
				_, _ = io.WriteString(w, test.body)
			})
			wantProblem(t, errorOf(client.Read(t.Context(), "db", "")), test.reason, test.says)
		})
	}
}

func TestAListingEnds(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"kind":"PartialObjectMetadataList","metadata":{"continue":"more"}}`)
	})
	wantProblem(t, errorOf(store.List(t.Context(), client, store.Query{})), problem.TooLarge, "has not ended")
}

func TestABareHostSpeaksHTTPS(t *testing.T) {
	if got := serverURL("kubernetes.default"); got != "https://kubernetes.default" {
		t.Fatalf("got %s", got)
	}
}

func TestIssuedTokensAreKeptUntilTheyAgeOrAreRefused(t *testing.T) {
	seen := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if strings.HasSuffix(r.URL.Path, "/refused") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = io.WriteString(w, emptySecret)
	}))
	defer server.Close()
	clock, issued := clocktesting.NewFakeClock(time.Now()), 0
	client, err := New(Config{Namespace: "shop", Network: loopback, Clock: clock, Access: Access{Server: server.URL, NewToken: func(context.Context) (sensitive.Value, error) {
		issued++
		return sensitive.FromString(fmt.Sprint(issued)), nil
	}}})
	must(t, err)
	var got []string
	for _, step := range []struct {
		after time.Duration
		key   string
	}{{0, "db"}, {time.Minute, "db"}, {renewTokenAfter, "refused"}, {0, "db"}} {
		clock.Step(step.after)
		_, _ = client.Read(t.Context(), step.key, "")
		got = append(got, <-seen)
	}
	if want := []string{"1", "1", "2", "3"}; !slices.Equal(got, want) {
		t.Fatalf("got the tokens %q, want %q", got, want)
	}
}

func kubeconfig(cluster, user string) sensitive.Value {
	return sensitive.FromString(fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
		clusters: [{name: c, cluster: {%s}}], users: [{name: u, user: {%s}}]}`, cluster, user))
}

func TestAKubeconfigGivesACertificateAndAServerName(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("api.example.test", nil, nil)
	must(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, emptySecret) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()

	encode := base64.StdEncoding.EncodeToString
	access, err := FromKubeconfig(kubeconfig(
		fmt.Sprintf("server: %q, tls-server-name: api.example.test, certificate-authority-data: %s", server.URL, encode(certificate)),
		fmt.Sprintf("client-certificate-data: %s, client-key-data: %s", encode(certificate), encode(key))))
	must(t, err)
	must(t, errorOf(connect(t, access, "shop").Read(t.Context(), "db", "")))
}

func TestAKubeconfigGetsNothingOfTheControllers(t *testing.T) {
	for field, text := range map[string]sensitive.Value{
		"exec":                     kubeconfig("", "token: a, exec: {command: "+storetest.Canary+"}"),
		"auth-provider":            kubeconfig("", "auth-provider: {name: oidc}"),
		"username":                 kubeconfig("", "username: a, password: "+storetest.Canary),
		"tokenFile":                kubeconfig("", "tokenFile: "+storetest.Canary),
		"client-certificate":       kubeconfig("", "client-certificate: "+storetest.Canary),
		"client-key":               kubeconfig("", "client-key: "+storetest.Canary),
		"as":                       kubeconfig("", "token: a, as-groups: [a]"),
		"certificate-authority":    kubeconfig("certificate-authority: "+storetest.Canary, "token: a"),
		"insecure-skip-tls-verify": kubeconfig("insecure-skip-tls-verify: true", "token: a"),
		"proxy-url":                kubeconfig("proxy-url: "+storetest.Canary, "token: a"),
	} {
		wantProblem(t, errorOf(FromKubeconfig(text)), problem.InvalidStore, "sets "+field+",")
	}
	wantProblem(t, errorOf(FromKubeconfig(sensitive.FromString(storetest.Canary))), problem.InvalidStore, "cannot be parsed")
	wantProblem(t, errorOf(New(Config{Access: Access{Server: "api.example.test"}, Namespace: "shop", Network: loopback})), problem.InvalidStore, "no credential")
}
