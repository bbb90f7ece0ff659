package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	azurestore "keyward.dev/keyward/internal/store/azure"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

func newAzure(t *testing.T, h *harness.Harness) (*manager, *azuretest.Server, *keyvaulttest.Vault) {
	t.Helper()
	server := azuretest.Start()
	h.AfterChecks(server.Close)
	vault, identity := keyvaulttest.Add(server, azure.Public, "example"), server.NewIdentity()
	m := &manager{Proxy: storetest.NewProxy(h.Lasting(), server.URL), h: h, credential: fmt.Sprintf("stringData: {secret: %q}", identity.ClientSecret.Reveal())}
	m.spec = fmt.Sprintf("  azure: {vaultURL: %q, auth: {tenantID: %q, clientID: %q, clientSecret: {name: ~login, key: secret}}}\n", vault.URL, identity.TenantID, identity.ClientID)
	m.flags = []string{"--azure-endpoint=" + m.URL}
	var err error
	m.client, err = azurestore.New(azurestore.Config{VaultURL: vault.URL, Endpoint: server.URL, Identity: identity, Network: loopback})
	must(t, err)
	return m, server, vault
}

// federatedWith is a federated credential that checks a token's subject and audience, but not its signature.
func federatedWith(subject string) azuretest.Application {
	return azuretest.Application{Federated: func(token string) bool {
		var claims jwt.RegisteredClaims
		_, _, err := jwt.NewParser().ParseUnverified(token, &claims)
		return err == nil && claims.Subject == subject && slices.Equal(claims.Audience, jwt.ClaimStrings{azure.DefaultAudience})
	}}
}

func TestAzureExample(t *testing.T) {
	h := harness.Stopped(t)
	m, server, vault := newAzure(t, h)
	m.serve()
	vault.Put(strings.ToUpper(h.Name("~checkout--provider-key")), keyvaulttest.Version{Value: "the-providers-key"})
	h.Kubectl(strings.NewReplacer(
		"11111111-1111-1111-1111-111111111111", azuretest.TenantID,
		"22222222-2222-2222-2222-222222222222", server.Register(federatedWith(h.Name("system:serviceaccount:keyward-system:~key-vault"))),
	).Replace(h.Example("azure.yaml", "checkout", "key-vault")), "apply", "-f", "-")
	secret := harness.DataOf(h.AwaitSecret("~checkout/app", has("providerKey", "the-providers-key")))
	m.await("~checkout--db-password", secret["password"])
	h.AwaitReady(delivery, "~checkout/app")

	// With its prefix, this namespace's key would be the other's "db--password".
	vault.Put(h.Name("~checkout--db--password"), keyvaulttest.Version{Value: "not-for-the-neighbour"})
	h.Namespace("~checkout--db")
	h.Patch("clusterstore", "~key-vault", `{spec: {allowedNamespaces: {names: ["~checkout*"]}}}`)
	h.Object(managed, "~checkout--db/app", "spec: {values: {a: {store: {kind: ClusterStore, name: ~key-vault, key: password}}}}")
	h.AwaitNotReady(managed, "~checkout--db/app", "NotPermitted", "keyPrefix")
	h.Absent("~checkout--db/app")

	// A tenant's workload identity needs the ServiceAccount's consent.
	h.Object("serviceaccount", "~data/robot", "")
	h.Object("store", "~data/federated", fmt.Sprintf("spec: {azure: {vaultURL: %q, auth: {tenantID: %q, clientID: %q, workloadIdentity: {serviceAccountName: robot}}}}",
		vault.URL, azuretest.TenantID, server.Register(federatedWith(h.Name("system:serviceaccount:~data:robot")))))
	h.AwaitNotReady("store", "~data/federated", "NoConsent", "keyward.dev/allow-tokens")
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	h.AwaitReady("store", "~data/federated")

	foreign := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a tenant's own server was called") }))
	h.AfterChecks(foreign.Close)
	h.Settle()
	calls := len(m.Calls())
	h.Object("store", "~data/foreign", "spec:\n"+strings.Replace(m.spec, vault.URL, foreign.URL, 1))
	h.AwaitNotReady("store", "~data/foreign", "InvalidStore", "vault.azure.net")
	equal(t, "calls for a foreign vault", len(m.Calls()), calls)

	for _, refused := range []struct{ kind, path, spec, says string }{
		{"store", "~data/bad", fmt.Sprintf("  azure: {vaultURL: %q, auth: {ambient: {}}}", vault.URL), "only a ClusterStore"},
		{"store", "~data/bad", fmt.Sprintf("  azure: {vaultURL: %q, auth: {clientSecret: {name: a, key: b}}}", vault.URL), "set tenantID and clientID"},
		{"clusterstore", "~bad", m.spec + `  keyPrefix: "{namespace}/"`, "such as {namespace}--"},
		{"clusterstore", "~bad", "  gcp: {project: p, auth: {serviceAccountKey: {name: a, key: b}}}\n" + `  keyPrefix: "{namespace}--"`, "only for azure"},
	} {
		if err := h.TryApply(h.Manifest(refused.kind, refused.path, "spec:\n"+refused.spec)); err == nil || !strings.Contains(err.Error(), refused.says) {
			t.Errorf("%s: got %v", refused.spec, err)
		}
	}
}
