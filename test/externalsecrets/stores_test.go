package externalsecrets

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

const (
	storeIsInvalid = "InvalidProviderConfig"
	syncHasFailed  = "SecretSyncedError"
)

// pullFrom makes an ExternalSecret with all of one key, which is not due again for an hour.
func pullFrom(h *harness.Harness, path, storeRef, key string) {
	h.T.Helper()
	h.Object(externalSecret, path, fmt.Sprintf("spec: {secretStoreRef: {%s}, dataFrom: [{extract: {key: %s}}]}", storeRef, key))
}

// addAppRole makes a role that may read the mount "secret", and returns a store's provider for it. Its secret ID is in the Secret "login".
func (v *vault) addAppRole(roleID, secretID string) (provider string) {
	v.h.T.Helper()
	for _, step := range []struct {
		path string
		body map[string]any
	}{
		{"sys/auth/" + roleID, map[string]any{"type": "approle"}},
		{"sys/policies/acl/reader", map[string]any{"policy": `path "secret/data/*" { capabilities = ["read"] }`}},
		{"auth/" + roleID + "/role/app", map[string]any{"role_id": roleID, "token_policies": "reader"}},
		{"auth/" + roleID + "/role/app/custom-secret-id", map[string]any{"secret_id": secretID}},
	} {
		_, err := v.admin.Logical().Write(step.path, step.body)
		must(v.h.T, err)
	}
	return fmt.Sprintf("{vault: {server: %q, path: secret, auth: {appRole: {path: %s, roleId: %[2]s, secretRef: {name: login, key: id}}}}}", v.URL, roleID)
}

func (v *vault) countCalls(suffix string) (count int) {
	for _, call := range v.Calls() {
		if strings.HasSuffix(call.Path, suffix) {
			count++
		}
	}
	return count
}

// With the operator, a changed store or credential waits for a timer or a back-off.
func TestAChangedStoreOrCredentialTakesEffectAtOnce(t *testing.T) {
	h := harness.Stopped(t)
	v := newVault(t, h)
	h.Start()
	h.Namespace("~shop")
	page, err := os.ReadFile(harness.Path("docs/reference/externalsecrets/stores.md"))
	must(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	h.Apply(strings.NewReplacer("https://vault.example.com:8200", v.URL, "shop", "~shop").Replace(string(example)))
	v.put("db", data{"password": "from-the-first-mount"})
	pullFrom(h, "~shop/app", "name: vault", "db")
	awaitFailure(h, secretStore, "~shop/vault", storeIsInvalid, "~shop/vault-token does not exist")
	awaitFailure(h, externalSecret, "~shop/app", syncHasFailed, "~shop/vault-token does not exist")

	h.Object("secret", "~shop/vault-token", fmt.Sprintf("stringData: {token: %q}", v.admin.Token()))
	h.AwaitData("~shop/app", data{"password": "from-the-first-mount"})
	awaitReady(h, secretStore, "~shop/vault", "Valid", "store validated")

	_, err = v.admin.Logical().Write("sys/mounts/old", map[string]any{"type": "kv"})
	must(t, err)
	_, err = v.admin.Logical().Write("old/db", map[string]any{"password": "from-the-second-mount"})
	must(t, err)
	h.Patch(secretStore, "~shop/vault", "spec: {provider: {vault: {path: old, version: v1}}}")
	h.AwaitData("~shop/app", data{"password": "from-the-second-mount"})

	// The users of a store that is refused get its cause, and are still repaired.
	h.Patch(secretStore, "~shop/vault", "spec: {provider: {vault: {auth: {tokenSecretRef: {namespace: kube-system}}}}}")
	awaitFailure(h, externalSecret, "~shop/app", syncHasFailed, "only its own namespace")
	h.Delete("secret", "~shop/app")
	h.AwaitData("~shop/app", data{"password": "from-the-second-mount"})
	h.Patch(secretStore, "~shop/vault", "spec: {provider: {vault: null, doppler: {project: shop}}}")
	awaitFailure(h, secretStore, "~shop/vault", storeIsInvalid, "the provider doppler")
	awaitFailure(h, externalSecret, "~shop/app", syncHasFailed, "the provider doppler")

	h.Object(clusterSecretStore, "~shared", fmt.Sprintf("spec: {conditions: [{namespaceSelector: {matchLabels: {team: ~shop}}}], "+
		"provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {namespace: ~shop, name: vault-token, key: token}}}}}", v.URL))
	pullFrom(h, "~shop/shared", "kind: ClusterSecretStore, name: ~shared", "db")
	awaitFailure(h, externalSecret, "~shop/shared", syncHasFailed, "does not allow namespace ~shop")
	h.Patch("namespace", "~shop", "metadata: {labels: {team: ~shop}}")
	h.AwaitData("~shop/shared", data{"password": "from-the-first-mount"})

	// What is of another class gets no status, until it is of ours.
	h.Object(secretStore, "~shop/theirs", "spec: {controller: other, provider: {fake: {data: [{key: db, value: '{\"user\": \"from-the-fake\"}'}]}}}")
	pullFrom(h, "~shop/theirs", "name: theirs", "db")
	h.Settle()
	for _, kind := range []string{secretStore, externalSecret} {
		equal(t, "conditions of the "+kind, len(harness.Get[reporter](h, kind, "~shop/theirs").Status.Conditions), 0)
	}
	h.Patch(secretStore, "~shop/theirs", "spec: {controller: default}")
	h.AwaitData("~shop/theirs", data{"user": "from-the-fake"})
}

// The operator logs in, looks its token up and revokes it for each object, and one worker serves all stores.
func TestOneLoginServesAStoresUsersAndASlowStoreDelaysNobody(t *testing.T) {
	h := harness.Stopped(t)
	v := newVault(t, h)
	hanging := storetest.NewProxy(h.Lasting(), v.admin.Address())
	hanging.Inject(storetest.Always(storetest.Hang, storetest.Read))
	h.Start()
	const users = 8
	for _, namespace := range []string{"~app", "~other", "~wrong"} {
		h.Namespace(namespace)
	}
	h.Object("secret", "~app/vault-token", fmt.Sprintf("stringData: {token: %q}", v.admin.Token()))
	h.Object(secretStore, "~app/slow", fmt.Sprintf("spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: vault-token, key: token}}}}}", hanging.URL))
	for i := range users {
		v.put(fmt.Sprint("key-", i), data{"password": fmt.Sprint("the-password-", i)})
		pullFrom(h, fmt.Sprint("~app/slow-", i), "name: slow", fmt.Sprint("key-", i))
	}

	h.Object(clusterSecretStore, "~shared", "spec: {provider: "+v.addAppRole("shared", "the-right-secret-id")+"}")
	awaitReady(h, clusterSecretStore, "~shared", "Valid")
	equal(t, "calls for a store that has no credential of its own", len(v.Calls()), 0)
	h.Object("secret", "~app/login", "stringData: {id: the-right-secret-id}")
	for i := range users {
		pullFrom(h, fmt.Sprint("~app/fast-", i), "kind: ClusterSecretStore, name: ~shared", fmt.Sprint("key-", i))
	}
	for i := range users {
		h.AwaitData(fmt.Sprint("~app/fast-", i), data{"password": fmt.Sprint("the-password-", i)})
	}
	equal(t, "calls for one login and each key", len(v.Calls()), 1+users)
	if !strings.Contains(h.Metrics(), `externalsecret_provider_api_calls_count{call="Login",provider="HashiCorp/Vault",status="success"} 1`) {
		t.Error("the metrics do not count the login")
	}
	hanging.Inject(storetest.Always(storetest.Pass))

	// Another namespace gets neither that login nor what it has read.
	pullFrom(h, "~other/app", "kind: ClusterSecretStore, name: ~shared", "key-0")
	awaitFailure(h, externalSecret, "~other/app", syncHasFailed, "~other/login does not exist")
	h.Object("secret", "~other/login", "stringData: {id: the-right-secret-id}")
	h.AwaitData("~other/app", data{"password": "the-password-0"})
	equal(t, "logins", v.countCalls("/login"), 2)
	h.Delete(externalSecret, "~other/app")
	h.Eventually(func() error {
		if revoked := v.countCalls("/revoke-self"); revoked != 1 {
			return fmt.Errorf("%d tokens have been revoked, want that of the namespace with no user", revoked)
		}
		return nil
	})
	for i := range users {
		h.AwaitData(fmt.Sprint("~app/slow-", i), data{"password": fmt.Sprint("the-password-", i)})
	}

	// A restart does not add to the refusals after which Vault locks a role out.
	h.Object("secret", "~wrong/login", "stringData: {id: the-wrong-secret-id}")
	h.Object(secretStore, "~wrong/vault", "spec: {provider: "+v.addAppRole("guarded", "the-right-secret-id")+"}")
	awaitFailure(h, secretStore, "~wrong/vault", storeIsInvalid, "logins are paused")
	var refused int
	h.WhileDown(func() { refused = v.countCalls("/guarded/login") })
	h.Settle()
	equal(t, "refused logins after a restart", v.countCalls("/guarded/login"), refused)
	h.Object("secret", "~wrong/login", "stringData: {id: the-right-secret-id}")
	awaitReady(h, secretStore, "~wrong/vault", "Valid")
}

// The operator passes a provider's errors on to its log and to Events, with whatever they quote.
func TestAProvidersOwnTextIsShownNowhere(t *testing.T) {
	h, v := withVault(t)
	v.put("db", data{"password": "the-password-in-vault"})
	v.Inject(storetest.Always(http.StatusInternalServerError))
	pullFrom(h, "~app/app", "name: vault", "db")
	h.Patch(secretStore, "~app/vault", "spec: {refreshInterval: 600}")
	awaitFailure(h, secretStore, "~app/vault", storeIsInvalid, "HTTP 500")
	awaitFailure(h, externalSecret, "~app/app", syncHasFailed, "HTTP 500")
	h.AwaitEvent("~app/vault", "StoreError", "HTTP 500")
	shown := h.Kubectl("", "get", "--namespace", h.Name("~app"), "--output=yaml", "events,secretstores,externalsecrets") + h.Log() + h.Metrics()
	if strings.Contains(shown, storetest.Canary) {
		t.Errorf("the body of Vault's answer is shown:\n%s", shown)
	}
	v.Inject(storetest.Always(storetest.Pass))
	h.AwaitData("~app/app", data{"password": "the-password-in-vault"})
	awaitReady(h, secretStore, "~app/vault", "Valid")
}

// loginRecorder stands for Vault. It accepts every login, and notes whose token each role was sent.
type loginRecorder struct {
	mu       sync.Mutex
	subjects data
}

func (l *loginRecorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var login struct{ Role, JWT string }
	var claims jwt.RegisteredClaims
	if json.NewDecoder(r.Body).Decode(&login) == nil && login.Role != "" {
		_, _, _ = jwt.NewParser().ParseUnverified(login.JWT, &claims)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.subjects[login.Role] = claims.Subject
	}
	_, _ = w.Write([]byte(`{"auth": {"client_token": "issued"}, "data": {}}`))
}

func (l *loginRecorder) roles() (roles []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for role, subject := range l.subjects {
		if strings.HasPrefix(subject, "system:serviceaccount:") {
			roles = append(roles, role)
		}
	}
	slices.Sort(roles)
	return roles
}

// The operator lets any tenant's store use the controller's identity, or a token with which any local account can call the API server.
func TestATenantBorrowsTheControllersRightsOnlyAfterAFlag(t *testing.T) {
	h := harness.Stopped(t)
	recorder := &loginRecorder{subjects: data{}}
	server := httptest.NewServer(recorder)
	h.AfterChecks(server.Close)
	h.Namespace("~app")
	h.Object("serviceaccount", "~app/app", "")
	var cluster struct{ Issuer string }
	must(t, json.Unmarshal([]byte(h.Kubectl("", "get", "--raw=/.well-known/openid-configuration")), &cluster))
	for name, login := range (data{
		"foreign":    "serviceAccountRef: {name: app, audiences: [vault]}",
		"usual":      "serviceAccountRef: {name: app}",
		"issuer":     fmt.Sprintf("serviceAccountRef: {name: app, audiences: [vault, %q]}", cluster.Issuer),
		"controller": "",
		"neighbour":  "serviceAccountRef: {name: default, namespace: kube-system, audiences: [vault]}",
	}) {
		h.Object(secretStore, "~app/"+name, fmt.Sprintf("spec: {provider: {vault: {server: %q, auth: {kubernetes: {role: %s, %s}}}}}", server.URL, name, login))
	}
	const (
		identityFlag = "--externalsecrets-controller-identity-namespaces"
		tokenFlag    = "--externalsecrets-api-token-namespaces"
	)

	report, _ := h.Keyward("takeover", "--compat=externalsecrets", "--stores-loopback-only")
	for _, line := range []string{
		`refuse.*~app/usual.*` + tokenFlag, `refuse.*~app/issuer.*` + tokenFlag, `refuse.*~app/controller.*` + identityFlag,
		`refuse.*~app/neighbour.*only its own namespace`, `keep.*~app/foreign`,
	} {
		if !regexp.MustCompile(h.Name(line)).MatchString(report) {
			t.Errorf("the takeover report lacks %s:\n%s", line, report)
		}
	}
	equal(t, "logins of the dry run", recorder.roles(), nil)

	h.Start()
	awaitReady(h, secretStore, "~app/foreign", "Valid")
	awaitFailure(h, secretStore, "~app/usual", storeIsInvalid, tokenFlag)
	awaitFailure(h, secretStore, "~app/issuer", storeIsInvalid, tokenFlag)
	awaitFailure(h, secretStore, "~app/controller", storeIsInvalid, identityFlag)
	equal(t, "logins with no flag", recorder.roles(), []string{"foreign"})

	h.Stop()
	h.Start(identityFlag+"=~app", tokenFlag+"=~a*")
	for _, name := range []string{"usual", "issuer", "controller"} {
		awaitReady(h, secretStore, "~app/"+name, "Valid")
	}
	awaitFailure(h, secretStore, "~app/neighbour", storeIsInvalid, "only its own namespace")
	equal(t, "logins with both flags", recorder.roles(), []string{"controller", "foreign", "issuer", "usual"})
}
