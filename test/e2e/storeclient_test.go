package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	vaultapi "github.com/hashicorp/vault/api"
	authenticationv1 "k8s.io/api/authentication/v1"

	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// withAppRole starts a Vault with the role "app", which may read under ours/, and returns a secret ID of it.
func withAppRole(t *testing.T) (h *harness.Harness, m *manager, server *testbed.Vault, secretID string) {
	h = harness.Stopped(t)
	m, server = newVault(t, h)
	m.serve()
	administer(t, server, "sys/policies/acl/reader", map[string]any{"policy": `path "secret/data/ours/*" { capabilities = ["read"] }`})
	administer(t, server, "sys/auth/approle", map[string]any{"type": "approle"})
	administer(t, server, "auth/approle/role/app", map[string]any{"token_policies": "reader", "role_id": "app"})
	return h, m, server, administer(t, server, "auth/approle/role/app/secret-id", nil)["secret_id"].(string)
}

func (m *manager) appRoleStore(name, secretID string) {
	m.h.Object("secret", "~data/"+name, fmt.Sprintf("stringData: {id: %q}", secretID))
	m.h.Object("store", "~data/"+name, fmt.Sprintf("spec: {vault: {address: %q, auth: {appRole: {roleID: app, secretID: {name: %s, key: id}}}}}", m.URL, name))
}

func TestAWrongSecretIDLocksNobodyOutAcrossRestarts(t *testing.T) {
	h, m, server, secretID := withAppRole(t)
	for _, name := range []string{"one", "two", "three"} {
		m.appRoleStore(name, "an-expired-secret-id")
		h.AwaitNotReady("store", "~data/"+name, "StoreDenied", "secret ID")
	}
	for range 5 {
		h.WhileDown(func() {})
	}
	h.Settle()
	if logins := m.Count(storetest.Login); logins > 2 {
		t.Errorf("got %d logins", logins)
	}
	h.AwaitTrue("store", "~data/one", "LoginPaused")

	// A corrected secret ID is tried at once, also if it came while Keyward was down.
	m.appRoleStore("one", secretID)
	h.AwaitReady("store", "~data/one")
	h.WhileDown(func() { m.appRoleStore("two", secretID) })
	h.AwaitReady("store", "~data/two")
	h.Delete("store", "~data/three")
	administer(t, server, "auth/approle/login", map[string]any{"role_id": "app", "secret_id": secretID})
}

func TestAStoreKeepsOneVaultTokenAndGivesItBack(t *testing.T) {
	h, m, server, secretID := withAppRole(t)
	root, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	must(t, err)
	root.SetToken(server.Token)
	awaitTokens := func(want int) {
		t.Helper()
		h.Eventually(func() error {
			listed, err := root.Logical().ListWithContext(t.Context(), "auth/token/accessors")
			if err != nil {
				return err
			}
			if got := len(listed.Data["keys"].([]any)) - 1; got != want {
				return fmt.Errorf("there are %d tokens beside root's, want %d", got, want)
			}
			return nil
		})
	}

	m.appRoleStore("role", secretID)
	h.Object(managed, "~data/denied", "spec: {values: {token: {store: {name: role, key: theirs/api}}}}")
	h.AwaitNotReady(managed, "~data/denied", "StoreDenied")
	logins, reads := m.Count(storetest.Login), m.Count(storetest.Read)
	h.Eventually(func() error {
		if retries := m.Count(storetest.Read) - reads; retries < 2 {
			return fmt.Errorf("got %d retries", retries)
		}
		return nil
	})
	equal(t, "logins", m.Count(storetest.Login), logins)

	h.Patch("store", "~data/role", `{"spec": {"vault": {"mount": "secret/"}}}`)
	h.AwaitReady("store", "~data/role")
	awaitTokens(1)
	h.WhileDown(func() { awaitTokens(0) })
	awaitTokens(1)
	h.Delete("store", "~data/role")
	awaitTokens(0)
}

func TestAStandbysNotFoundIsNoDeletion(t *testing.T) {
	h := harness.Stopped(t)
	m, server := newVault(t, h)
	standby := storetest.NewStandby(h.Lasting(), server.Address, server.Token)
	standby.Lag("db", 0)
	m.serve()
	setSource(h, first)
	delivered(h, `spec: {source: {name: db}, to: [{store: {name: remote, key: db, deletionPolicy: Delete}}]}`)
	m.await("db", firstJSON)
	// The next process, which knows nothing of the write, reaches the standby.
	h.WhileDown(func() {
		h.Object("store", "~data/remote", "spec:\n"+strings.Replace(m.spec, m.URL, standby.URL, 1))
		h.Delete(delivery, "~data/db")
	})
	h.Eventually(func() error {
		if standby.StaleAnswers() == 0 {
			return errors.New("the standby has not been asked")
		}
		return nil
	})
	standby.CatchUp()
	h.AwaitGone(delivery, "~data/db")
	equal(t, "the remote secret exists", m.has("db"), false)
}

func TestARemoteRecordOfALaterFormatIsLeftAlone(t *testing.T) {
	h, m := withVault(t)
	setSource(h, first)
	delivered(h, `spec: {source: {name: db}, to: [{store: {name: remote, key: db}}]}`)
	version := m.await("db", firstJSON)
	h.WhileDown(func() {
		state, err := m.client.Inspect(t.Context(), "db")
		must(t, err)
		must(t, m.client.SetRecord(t.Context(), "db", state, store.Record{Owner: state.Record.Owner, Versions: "1_pinned.1"}))
		setSource(h, second)
	})
	h.AwaitNotReady(delivery, "~data/db", "LaterFormat", "later release")
	equal(t, "version", m.await("db", firstJSON), version)
}

func TestACredentialHasALimit(t *testing.T) {
	h, _ := withVault(t)
	h.Object("secret", "~data/~login", fmt.Sprintf("stringData: {token: %s}", strings.Repeat("a", cloud.MaxCredential+1)))
	h.AwaitNotReady("store", "~data/remote", "TooLarge", "key token")
}

func TestTheAudienceForAWSCanBeChosen(t *testing.T) {
	h := harness.Stopped(t)
	m := newAWS(t, h).serve()
	moto, err := url.Parse(m.URL)
	must(t, err)
	const audience = "sts.example.test"
	// moto takes any token, so this checks the audience as an identity provider in IAM does.
	var accepted atomic.Int32
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: r.FormValue("WebIdentityToken"), Audiences: []string{audience}}}
		if err := h.Client().Create(r.Context(), review); err != nil || !review.Status.Authenticated {
			http.Error(w, "<ErrorResponse><Error><Code>InvalidIdentityToken</Code></Error></ErrorResponse>", http.StatusBadRequest)
			return
		}
		accepted.Add(1)
		forward := httptest.NewRequestWithContext(r.Context(), http.MethodPost, "/", strings.NewReader(r.PostForm.Encode()))
		forward.Header, forward.Host = r.Header, r.Host
		httputil.NewSingleHostReverseProxy(moto).ServeHTTP(w, forward)
	}))
	h.AfterChecks(sts.Close)
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	askFor := func(audience string) {
		h.Object("store", "~data/role", fmt.Sprintf(`spec: {aws: {region: eu-west-1, endpoint: %q, stsEndpoint: %q,
  auth: {webIdentity: {serviceAccountName: robot, roleARN: "arn:aws:iam::123456789012:role/app", audience: %q}}}}`, m.URL, sts.URL, audience))
	}
	askFor("")
	h.AwaitNotReady("store", "~data/role", "StoreDenied", "audience")
	askFor(h.Config().Host)
	h.AwaitNotReady("store", "~data/role", "InvalidStore", "API server")
	equal(t, "tokens accepted", accepted.Load(), 0)
	askFor(audience)
	h.AwaitReady("store", "~data/role")
}
