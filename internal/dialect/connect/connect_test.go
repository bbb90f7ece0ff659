package connect

import (
	"bytes"
	"fmt"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
)

// This test only makes clients, and none of them makes a call.
func TestWhatAStoreIsMadeFrom(t *testing.T) {
	vault := func(auth string) string {
		return `vault: {address: "http://127.0.0.1:1", mount: secret, auth: {` + auth + `}}`
	}
	aws := func(auth string) string { return `aws: {region: eu-west-1, auth: {` + auth + `}}` }
	gcp := func(auth string) string { return `gcp: {project: shop, auth: {` + auth + `}}` }
	azure := func(auth string) string {
		return `azure: {vaultURL: "https://example.vault.azure.net", auth: {tenantID: example.test, clientID: 22222222-2222-2222-2222-222222222222, ` + auth + `}}`
	}
	t.Setenv("AZURE_FEDERATED_TOKEN_FILE", "")
	const provider = "projects/1/locations/global/workloadIdentityPools/p/providers/p"
	for name, test := range map[string]struct {
		spec, inputs string
		// These are the reasons for which a ClusterStore and a Store get no client.
		forAdministrator, forTenant problem.Reason
	}{
		"a token":          {vault("token: {name: login, key: a}"), "Secret shop/login", "", ""},
		"an AppRole":       {vault("appRole: {roleID: r, secretID: {name: login, key: a}}"), "Secret shop/login", "", ""},
		"a missing Secret": {vault("token: {name: absent, key: a}"), "Secret shop/absent", problem.CredentialMissing, problem.CredentialMissing},
		"a blank key":      {vault("token: {name: login, key: blank}"), "Secret shop/login", problem.CredentialMissing, problem.CredentialMissing},
		"a huge key":       {vault("token: {name: login, key: huge}"), "Secret shop/login", problem.TooLarge, problem.TooLarge},
		"an access key":    {aws("accessKey: {id: {name: login, key: a}, secret: {name: login, key: a}}"), "Secret shop/login Secret shop/login", "", ""},
		"a missing account": {
			vault("jwt: {role: r, audience: a, serviceAccountName: absent}"), "ServiceAccount shop/absent", problem.CredentialMissing, problem.CredentialMissing,
		},
		"an account that has not agreed, at Vault": {
			vault("kubernetes: {role: r, audience: a, serviceAccountName: app}"), "ServiceAccount shop/app", "", problem.NoConsent,
		},
		"an account that has not agreed, at AWS": {
			aws(`webIdentity: {roleARN: "arn:aws:iam::123456789012:role/app", serviceAccountName: app}`), "ServiceAccount shop/app", "", problem.NoConsent,
		},
		"an account that has not agreed, at Google": {
			gcp("federation: {provider: " + provider + ", serviceAccountName: app}"), "ServiceAccount shop/app", "", problem.NoConsent,
		},
		"an account that has not agreed, on GKE": {
			gcp("gke: {clusterProject: p, clusterLocation: l, clusterName: c, serviceAccountName: app}"), "ServiceAccount shop/app", "", problem.NoConsent,
		},
		"a password": {vault("userPassword: {username: u, password: {name: login, key: a}}"), "Secret shop/login", "", ""},
		"no JWT":     {vault("jwtFromSecret: {token: {name: login, key: a}}"), "Secret shop/login", problem.InvalidStore, problem.InvalidStore},
		"no certificate": {
			vault("certificate: {certificate: {name: login, key: a}, privateKey: {name: absent, key: a}}"),
			"Secret shop/login Secret shop/absent", problem.CredentialMissing, problem.CredentialMissing,
		},
		"an account that has not agreed, at Azure": {
			azure("workloadIdentity: {serviceAccountName: app}"), "ServiceAccount shop/app", "", problem.NoConsent,
		},
		"a managed identity, while stores are kept to loopback": {
			azure("ambient: {}"), "", problem.InvalidStore, problem.NotPermitted,
		},
		"a client secret":           {azure("clientSecret: {name: login, key: a}"), "Secret shop/login", "", ""},
		"the controller's identity": {gcp("ambient: {}"), "", "", problem.NotPermitted},
		"no vendor":                 {"{}", "", problem.InvalidStore, problem.InvalidStore},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := kubetest.NewServer(t)
				server.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app"}})
				server.Put(&corev1.Secret{
					ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "login"},
					Data:       map[string][]byte{"a": []byte("word\n"), "blank": []byte("\n"), "huge": bytes.Repeat([]byte("a"), cloud.MaxCredential+1)},
				})
				loopback := egress.Network{LoopbackOnly: true}
				connector := Connector{Settings: Settings{Network: loopback, TenantNetwork: loopback}, Cluster: server.Watch(t.Context(), kube.Options{})}
				setup := Setup{Namespace: "shop"}
				if err := yaml.UnmarshalStrict([]byte(test.spec), &setup.Spec); err != nil {
					t.Fatal(err)
				}
				if got := fmt.Sprint(setup.Inputs()); got != "["+test.inputs+"]" {
					t.Errorf("the inputs are %s", got)
				}
				for tenant, want := range map[bool]problem.Reason{false: test.forAdministrator, true: test.forTenant} {
					setup.Tenant = tenant
					client, err := connector.Connect(t.Context(), setup)
					if (client != nil) != (want == "") || want != "" && !problem.Is(err, want) {
						t.Errorf("with Tenant: %t, got %v, want %q", tenant, err, want)
					}
				}
			})
		})
	}
}
