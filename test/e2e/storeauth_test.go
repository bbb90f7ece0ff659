package e2e

import (
	"fmt"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
)

const allowingTokens = `  annotations: {keyward.dev/allow-tokens: "true"}`

func TestVaultLogins(t *testing.T) {
	h := harness.Stopped(t)
	m, server := newVault(t, h)
	m.serve()
	m.put("api", "the-first-value", false)
	type fields = map[string]any
	administer(t, server, "sys/policies/acl/reader", fields{"policy": `path "secret/data/*" { capabilities = ["read"] }`})
	administer(t, server, "sys/auth/kubernetes", fields{"type": "kubernetes"})
	administer(t, server, "auth/kubernetes/config", fields{
		"kubernetes_host": h.Config().Host, "kubernetes_ca_cert": string(h.Config().CAData), "disable_local_ca_jwt": true,
		"token_reviewer_jwt": h.Config().BearerToken,
	})
	administer(t, server, "auth/kubernetes/role/app", fields{
		"bound_service_account_names": "robot", "bound_service_account_namespaces": h.Name("~data"), "audience": "vault", "token_policies": "reader",
	})
	administer(t, server, "sys/auth/approle", fields{"type": "approle"})
	administer(t, server, "auth/approle/role/app", fields{"token_policies": "reader", "role_id": "app"})
	h.Object("secret", "~data/approle", fmt.Sprintf("stringData: {id: %q}", administer(t, server, "auth/approle/role/app/secret-id", nil)["secret_id"]))
	login := func(name, auth string) {
		h.Object("store", "~data/"+name, fmt.Sprintf("spec: {vault: {address: %q, auth: %s}}", m.URL, auth))
		h.Object(managed, "~data/by-"+name, "spec: {values: {token: {store: {name: "+name+", key: api}}}}")
	}

	login("approle", `{appRole: {roleID: app, secretID: {name: approle, key: id}}}`)
	h.AwaitData("~data/by-approle", data{"token": "the-first-value"})

	h.Object("serviceaccount", "~data/robot", "")
	login("kubernetes", `{kubernetes: {role: app, serviceAccountName: robot}}`)
	h.AwaitNotReady("store", "~data/kubernetes", "NoConsent", "keyward.dev/allow-tokens")
	equal(t, "token requests", len(h.Proxy.Calls(about("token"))), 0)
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	h.AwaitData("~data/by-kubernetes", data{"token": "the-first-value"})

	// With the API server's audience, the store's address would get a credential for the cluster.
	h.Settle()
	logins := m.Count(storetest.Login)
	login("thief", fmt.Sprintf(`{jwt: {role: app, serviceAccountName: robot, audience: %q}}`, h.Config().Host))
	h.AwaitNotReady("store", "~data/thief", "InvalidStore", "API server")
	equal(t, "logins", m.Count(storetest.Login), logins)
}

func TestAWSWebIdentity(t *testing.T) {
	h := harness.Stopped(t)
	m := newAWS(t, h).serve()
	h.Object("serviceaccount", "~data/robot", allowingTokens)
	h.Object("store", "~data/role", fmt.Sprintf(`spec: {aws: {region: eu-west-1, endpoint: %[1]q, stsEndpoint: %[1]q,
  auth: {webIdentity: {serviceAccountName: robot, roleARN: "arn:aws:iam::123456789012:role/app"}}}}`, m.URL))
	setSource(h, first)
	delivered(h, `spec: {source: {name: db}, to: [{store: {name: role, key: db}}]}`)
	m.await("db", firstJSON)
}

func TestATenantsStoreGetsNothingOfTheControllers(t *testing.T) {
	h := harness.Stopped(t)
	m := newGoogle(t, h).serve()
	for _, spec := range []string{`{gcp: {project: p, auth: {ambient: {}}}}`, `{aws: {region: eu-west-1, auth: {ambient: {}}}}`} {
		if err := h.TryApply(h.Manifest("store", "~data/ambient", "spec: "+spec)); err == nil || !strings.Contains(err.Error(), "only a ClusterStore") {
			t.Errorf("%s: got %v", spec, err)
		}
	}

	h.Settle()
	calls := len(m.Calls())
	h.Object("secret", "~data/~login", `stringData: {key: " "}`)
	h.AwaitNotReady("store", "~data/remote", "CredentialMissing")
	instructions := fmt.Sprintf(`{"type":"external_account","audience":"a","subject_token_type":"b","token_url":%q,"credential_source":{"file":%q}}`, m.URL, h.Kubeconfig())
	h.Object("secret", "~data/~login", fmt.Sprintf("stringData: {key: %q}", instructions))
	h.AwaitNotReady("store", "~data/remote", "InvalidStore")
	equal(t, "calls", len(m.Calls()), calls)

	h.Object("clusterstore", "~google", "spec: {gcp: {project: example-project, auth: {ambient: {}}}}")
	h.AwaitReady("clusterstore", "~google")
	for _, call := range m.Calls() {
		equal(t, "what an emulator is sent", call.Header.Get("Authorization"), "")
	}
}
