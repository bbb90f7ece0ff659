package externalsecrets

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"keyward.dev/keyward/test/harness"
)

const webhookToken = "webhook-token-1"

// webhookServer answers a GET with its own path, and notes each request as "METHOD PATH BODY".
type webhookServer struct {
	url      string
	h        *harness.Harness
	mu       sync.Mutex
	requests []string
}

// newWebhookServer also makes the Secret ~app/login, with the token that the server wants and without the label.
func newWebhookServer(h *harness.Harness) *webhookServer {
	s := &webhookServer{h: h}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)))
		s.mu.Unlock()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+webhookToken:
			w.WriteHeader(http.StatusUnauthorized)
		case strings.HasSuffix(r.URL.Path, "/huge"):
			_, _ = w.Write(make([]byte, 2<<20))
		default:
			_, _ = fmt.Fprintf(w, `{"data": {"value": %q}}`, "value-of"+r.URL.Path)
		}
	}))
	h.AfterChecks(server.Close)
	s.url = server.URL
	h.Namespace("~app")
	h.Object("secret", "~app/login", "stringData: {token: "+webhookToken+"}")
	return s
}

func (s *webhookServer) spec(path string) string {
	return fmt.Sprintf(`spec: {provider: {webhook: {url: %q, result: {jsonPath: $.data.value}, headers: {Authorization: "Bearer {{ .login.token }}"},
  secrets: [{name: login, secretRef: {name: login, namespace: ~app}}]}}}`, s.url+path)
}

func (s *webhookServer) consent() {
	s.h.Patch("secret", "~app/login", "metadata: {labels: {external-secrets.io/type: webhook}}")
}

func (s *webhookServer) count(request string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.requests), func(seen string) bool { return seen != s.h.Name(request) }))
}

func (s *webhookServer) awaitOnce(request string) {
	s.h.T.Helper()
	s.h.Eventually(func() error {
		if count := s.count(request); count != 1 {
			return fmt.Errorf("%s has come %d times", request, count)
		}
		return nil
	})
}

// awaitDeletion allows for a repeat, which comes if the PushSecret is looked at again before the deletion has been recorded.
func (s *webhookServer) awaitDeletion(path string) {
	s.h.T.Helper()
	s.h.Eventually(func() error {
		if s.count("DELETE "+path) == 0 {
			return fmt.Errorf("%s has not been deleted", path)
		}
		return nil
	})
}

func TestAWebhookSharesReadsOnlyWhereTheNamespaceCannotMatter(t *testing.T) {
	h := harness.New(t)
	server := newWebhookServer(h)
	h.Namespace("~other")
	h.Object(clusterSecretStore, "~common", server.spec("/common/{{ .remoteRef.key }}"))
	h.Object(clusterSecretStore, "~own", server.spec("/{{ .remoteRef.namespace }}/{{ .remoteRef.key }}"))
	awaitFailure(h, clusterSecretStore, "~common", "InvalidProviderConfig", "external-secrets.io/type: webhook")
	server.consent()
	awaitReady(h, clusterSecretStore, "~common", "Valid")

	entry := func(name, store, key string) string {
		return fmt.Sprintf("{secretKey: %s, remoteRef: {key: %s}, sourceRef: {storeRef: {name: %s, kind: ClusterSecretStore}}}", name, key, store)
	}
	h.Object(externalSecret, "~app/huge", "spec: {data: ["+entry("a", "~common", "huge")+"]}")
	for _, namespace := range []string{"~app", "~other"} {
		h.Object(externalSecret, namespace+"/db", "spec: {data: ["+entry("a", "~common", "db")+", "+entry("b", "~own", "db")+", "+entry("c", "~own", "db")+"]}")
		own := h.Name("value-of/" + namespace + "/db")
		h.AwaitData(namespace+"/db", data{"a": "value-of/common/db", "b": own, "c": own})
		equal(t, "the reads for "+namespace, server.count("GET /"+namespace+"/db"), 1)
	}
	equal(t, "the shared reads", server.count("GET /common/db"), 1)
	awaitFailure(h, externalSecret, "~app/huge", "SecretSyncedError", "larger than any secret")
}

func TestAWebhookGetsEachChangeOnceAndAFakeStoreKeepsIt(t *testing.T) {
	h := harness.New(t)
	server := newWebhookServer(h)
	server.consent()
	h.Object(secretStore, "~app/webhook", server.spec("/{{ .remoteRef.remoteKey }}"))
	h.Object(secretStore, "~app/fake", "spec: {provider: {fake: {data: []}}}")
	awaitReady(h, secretStore, "~app/webhook", "Valid")
	awaitReady(h, secretStore, "~app/fake", "Valid")
	h.Object("secret", "~app/source", "stringData: {password: pushed-password-1}")
	h.Object(pushSecret, "~app/db", `spec: {deletionPolicy: Delete, secretStoreRefs: [{name: webhook}, {name: fake}], selector: {secret: {name: source}},
  data: [{match: {secretKey: password, remoteRef: {remoteKey: orders-db}}}]}`)
	awaitSynced(h, pushSecret, "~app/db")
	h.Object(externalSecret, "~app/back", "spec: {secretStoreRef: {name: fake}, data: [{secretKey: password, remoteRef: {key: orders-db}}]}")
	h.AwaitData("~app/back", data{"password": "pushed-password-1"})

	h.WhileDown(func() {})
	h.Settle()
	equal(t, "the pushes of the first value", server.count("POST /orders-db pushed-password-1"), 1)

	h.WhileDown(func() { h.Patch("secret", "~app/source", "stringData: {password: pushed-password-2}") })
	server.awaitOnce("POST /orders-db pushed-password-2")
	h.Delete(pushSecret, "~app/db")
	server.awaitDeletion("/orders-db")
}

func TestAWebhookIsPushedToAndDeletedFromAtOneAddress(t *testing.T) {
	h := harness.New(t)
	server := newWebhookServer(h)
	server.consent()
	h.Object(secretStore, "~app/keys", server.spec("/{{ .remoteRef.namespace }}/{{ .remoteRef.remoteKey }}/{{ .remoteRef.secretKey }}"))
	h.Object(secretStore, "~app/reading", server.spec("/{{ .remoteRef.key }}"))
	h.Object("secret", "~app/source", "stringData: {a: value-of-key-a, b: value-of-key-b}")

	pushTo(h, "db", "keys", to("a", "db", ""), to("b", "db", ""))
	awaitSynced(h, pushSecret, "~app/db")
	server.awaitOnce("POST /~app/db/a value-of-key-a")
	server.awaitOnce("POST /~app/db/b value-of-key-b")
	pushTo(h, "db", "keys", to("b", "db", ""))
	server.awaitDeletion("/~app/db/a")
	h.Settle()
	equal(t, "the deletions of the entry that stays", server.count("DELETE /~app/db/b"), 0)

	// A push has no .remoteRef.key, so every value would go to the same path.
	pushTo(h, "lost", "reading", to("a", "db", ""))
	awaitFailure(h, pushSecret, "~app/lost", "Errored", ".remoteRef.remoteKey")
	pushTo(h, "properties", "reading", to("a", "db", "a"), to("b", "db", "b"))
	awaitFailure(h, pushSecret, "~app/properties", "Errored", "writes only whole secrets")
}
