package providers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/kube"
)

func vaultWith(auth string) string {
	return fmt.Sprintf(`vault: {server: "http://127.0.0.1:1", auth: %s}`, auth)
}

func TestWhichStoresNeedAFlag(t *testing.T) {
	const (
		azureVault = `azurekv: {vaultUrl: "https://shop.vault.azure.net", `
		awsAccount = "aws: {service: SecretsManager, region: eu-west-1, "
	)
	for spec, flag := range map[string]string{
		vaultWith("{tokenSecretRef: {name: login, key: token}}"):                                                     "",
		vaultWith("{kubernetes: {role: r, secretRef: {name: login}}}"):                                               "",
		vaultWith("{kubernetes: {role: r, serviceAccountRef: {name: app, audiences: [vault]}}}"):                     "",
		vaultWith("{jwt: {kubernetesServiceAccountToken: {serviceAccountRef: {name: app}}}}"):                        "",
		awsAccount + "auth: {jwt: {serviceAccountRef: {name: app}}}}":                                                "",
		"gcpsm: {auth: {workloadIdentity: {serviceAccountRef: {name: app}}}}":                                        "",
		azureVault + "authType: WorkloadIdentity, serviceAccountRef: {name: app}}":                                   "",
		vaultWith("{kubernetes: {role: r, serviceAccountRef: {name: app}}}"):                                         APITokensFlag,
		vaultWith(`{kubernetes: {role: r, serviceAccountRef: {name: app, audiences: [vault, ""]}}}`):                 APITokensFlag,
		vaultWith("{jwt: {kubernetesServiceAccountToken: {audiences: [], serviceAccountRef: {name: app}}}}"):         APITokensFlag,
		awsAccount + `auth: {jwt: {serviceAccountRef: {name: app, audiences: ["https://kubernetes.default.svc"]}}}}`: APITokensFlag,
		awsAccount + "auth: {jwt: {serviceAccountRef: {name: chooser}}}}":                                            APITokensFlag,
		"gcpsm: {auth: {workloadIdentityFederation: {audience: a, serviceAccountRef: {name: app}}}}":                 APITokensFlag,
		`openBao: {server: "http://127.0.0.1:1", auth: {kubernetes: {role: r, serviceAccountRef: {name: app}}}}`:     APITokensFlag,
		vaultWith("{kubernetes: {role: r}}"):                                                                         ControllerIdentityFlag,
		vaultWith("{iam: {vaultRole: r}}"):                                                                           ControllerIdentityFlag,
		vaultWith("{gcp: {role: r}}"):                                                                                ControllerIdentityFlag,
		vaultWith("{gcp: {role: r, serviceAccountRef: {name: app}}}"):                                                ControllerIdentityFlag,
		awsAccount + `role: "arn:aws:iam::123456789012:role/shop"}`:                                                  ControllerIdentityFlag,
		"gcpsm: {projectID: shop}":                 ControllerIdentityFlag,
		azureVault + "authType: ManagedIdentity}":  ControllerIdentityFlag,
		azureVault + "authType: WorkloadIdentity}": ControllerIdentityFlag,
	} {
		b := newLoginBed(t)
		b.put(kube.Secret, "shop/login", texts{"token": "a.b.c"})
		b.put(kube.ServiceAccount, "shop/app", texts{awsRoleAnnotation: "role", azureClientAnnotation: "client", azureTenantAnnotation: "tenant"})
		b.put(kube.ServiceAccount, "shop/chooser", texts{awsRoleAnnotation: "role", awsAudienceAnnotation: "https://kubernetes.default.svc.cluster.local"})
		provider, _ := For(fromYAML[api.Provider](t, spec))
		// No client is made, so nothing looks for an identity.
		check := func(scope Scope, want string) {
			t.Helper()
			needs, err := Examine(t.Context(), b.Connector, scope, provider.Configure)
			succeeds(t, err)
			same(t, spec, strings.Join(needs.MissingFlags, ","), want)
			_, err = Configure(t.Context(), b.Connector, scope, provider.Configure)
			failsWith(t, spec, err, want)
		}
		check(inShop, flag)
		check(Scope{Origin: InGenerator, Namespace: "shop"}, flag)
		if strings.Contains(spec, "chooser") {
			// The administrator has named the account, but the tenant writes its annotations.
			check(sharedForShop, flag)
		} else {
			check(sharedForShop, "")
		}
		b.Permissions = Permissions{ControllerIdentity: glob.List{"other"}, APITokens: glob.List{"other"}}
		check(inShop, flag)
		b.Permissions = map[string]Permissions{APITokensFlag: {ControllerIdentity: glob.List{"*"}}, ControllerIdentityFlag: {APITokens: glob.List{"*"}}}[flag]
		check(inShop, flag)
		b.Permissions = Permissions{ControllerIdentity: glob.List{"sh*"}, APITokens: glob.List{"sh*"}}
		check(inShop, "")
	}
}

func TestTheAPIServerHasTheLastWordOnAudiences(t *testing.T) {
	b := newLoginBed(t)
	b.put(kube.ServiceAccount, "shop/app", nil)
	request := func(request TokenRequest, callers string) error {
		request.Account.Name = "app"
		tokens, err := Configure(t.Context(), b.Connector, inShop, func(env *Environment) func() error {
			source := env.Tokens(request)
			return func() error {
				_, err := source(t.Context(), callers)
				return err
			}
		})
		if err != nil {
			return err
		}
		return tokens()
	}
	failsWith(t, "a foreign audience", request(TokenRequest{Audiences: []string{"vault"}}, ownAudience), "")
	failsWith(t, "one among others", request(TokenRequest{Audiences: []string{"vault", ownAudience}}, ""), APITokensFlag)
	failsWith(t, "a late one", request(TokenRequest{AddsCallersAudience: true}, ownAudience), APITokensFlag)
	b.APITokens = glob.List{"shop"}
	failsWith(t, "with the flag", request(TokenRequest{Audiences: []string{ownAudience}}, ""), "")

	b.RequireTokenConsent = true
	failsWith(t, "without consent", request(TokenRequest{Audiences: []string{"vault"}}, ""), kube.AllowTokens)
	b.put(kube.ServiceAccount, "shop/app", texts{kube.AllowTokens: "true"})
	failsWith(t, "with consent", request(TokenRequest{Audiences: []string{"vault"}}, ""), "")
}

func TestWhereAReferenceLeads(t *testing.T) {
	for _, test := range []struct {
		origin    Origin
		named     string
		want      string
		isPerUser bool
		fails     string
	}{
		{origin: InSecretStore, want: "shop"},
		{origin: InSecretStore, named: "shop", want: "shop"},
		{origin: InSecretStore, named: "bank", fails: "only its own namespace"},
		{origin: InClusterSecretStore, want: "shop", isPerUser: true},
		{origin: InClusterSecretStore, named: "bank", want: "bank"},
		{origin: InGenerator, named: "bank", want: "shop"},
		{origin: InClusterGenerator, named: "bank", want: "shop", isPerUser: true},
	} {
		b, scope := newLoginBed(t), Scope{Origin: test.origin, Namespace: "shop"}
		b.put(kube.Secret, "shop/login", texts{"token": "shop\n"})
		b.put(kube.Secret, "bank/login", texts{"token": "bank\n"})
		translate := func(env *Environment) string {
			return env.text(&api.SecretKeyRef{Namespace: test.named, Name: "login", Key: "token"})
		}
		got, err := Configure(t.Context(), b.Connector, scope, translate)
		failsWith(t, fmt.Sprint(test), err, test.fails)
		same(t, fmt.Sprint(test), got, test.want)
		same(t, fmt.Sprint(test), NeedsOf(b.Connector, scope, translate).IsPerUser, test.isPerUser)
	}
}

func TestStoresThatAreRefused(t *testing.T) {
	const (
		azureVault = `azurekv: {vaultUrl: "https://shop.vault.azure.net", `
		awsAccount = "aws: {region: eu-west-1, auth: {jwt: {serviceAccountRef: {name: app}}}, "
	)
	b := newLoginBed(t)
	b.put(kube.Secret, "shop/login", texts{"token": "t", "huge": strings.Repeat("x", 33<<10)})
	b.put(kube.Secret, "shop/ledger", texts{"token": "t"}).Type = kube.LedgerType
	b.put(kube.ServiceAccount, "shop/app", nil)
	for spec, mention := range map[string]string{
		"doppler: {project: shop}": "the provider doppler",
		"{}":                       "exactly one provider",
		vaultWith("{oci: {role: r}, tokenSecretRef: {name: login, key: token}}"): "the login method oci",
		vaultWith("{}"): "no login method",
		vaultWith("{tokenSecretRef: {key: token}}"):                                                         "has no name",
		vaultWith("{tokenSecretRef: {name: absent, key: token}}"):                                           "Secret shop/absent does not exist",
		vaultWith("{tokenSecretRef: {name: login, key: absent}}"):                                           `key "absent"`,
		vaultWith("{tokenSecretRef: {name: login, key: huge}}"):                                             "larger than",
		vaultWith("{tokenSecretRef: {name: ledger, key: token}}"):                                           "shop/ledger",
		vaultWith("{appRole: {secretRef: {name: login, key: token}}}"):                                      "roleId or roleRef",
		vaultWith("{jwt: {role: r}}"):                                                                       "secretRef or kubernetesServiceAccountToken",
		vaultWith("null, tls: {certSecretRef: {name: login}}"):                                              "both certSecretRef and keySecretRef",
		vaultWith("null, version: v1, checkAndSet: {required: true}"):                                       "checkAndSet needs version v2",
		vaultWith(`null, headers: {X-Team: "a\nb"}`):                                                        "HTTP does not allow",
		vaultWith("null, caProvider: {type: ConfigMap, name: ca, key: ca.crt, namespace: bank}"):            "only its own namespace",
		`openBao: {server: "http://127.0.0.1:1", auth: {kubernetes: {role: r}}}`:                            "serviceAccountRef or secretRef",
		"aws: {service: SecretsManager, region: eu-west-1, auth: {podIdentity: {}}}":                        "the login method podIdentity",
		awsAccount + "service: CertificateManager}":                                                         `"CertificateManager"`,
		awsAccount + "service: SecretsManager}":                                                             awsRoleAnnotation,
		awsAccount + "service: SecretsManager, secretsManager: {recoveryWindowInDays: 3}}":                  "from 7 to 30",
		"gcpsm: {auth: {workloadIdentityFederation: {audience: a}}}":                                        "needs serviceAccountRef, credConfig or",
		azureVault + "tenantId: t}":                                                                         "clientId",
		azureVault + "authType: Password}":                                                                  "the login method Password",
		azureVault + "environmentType: AzureStackCloud}":                                                    "needs customCloudConfig",
		azureVault + "authType: WorkloadIdentity, serviceAccountRef: {name: app}}":                          azureClientAnnotation,
		azureVault + `useAzureSDK: true, customCloudConfig: {activeDirectoryEndpoint: "http://a.example"}}`: "https:// URLs",
	} {
		_, err := b.tryOpen(inShop, spec)
		failsWith(t, spec, err, mention)
	}
	_, err := b.tryOpen(sharedForShop, vaultWith("null, caProvider: {type: ConfigMap, name: ca, key: ca.crt}"))
	failsWith(t, "a cluster store's CA", err, "needs a namespace")

	b.ControllerIdentity = glob.List{"shop"}
	_, err = b.tryOpen(inShop, azureVault+`authType: WorkloadIdentity, useAzureSDK: true, customCloudConfig: {activeDirectoryEndpoint: "https://a.example"}}`)
	failsWith(t, "the controller's token for a tenant's cloud", err, "the controller's own token")
}

func TestUnknownSettingsAreNamed(t *testing.T) {
	spec := fromYAML[api.Provider](t, "vault: {server: s, cache: {ttl: 1}, nothing: null, auth: {oci: {}}}")
	same(t, "ignored", spec.Ignored, []string{"vault.cache"})
	same(t, "methods", spec.Vault.Auth.Unsupported, []string{"oci"})
}

func TestATenantsAddressHasATenantsLimits(t *testing.T) {
	var calls atomic.Int32
	sidecar := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = w.Write([]byte(`{"data": {}}`))
	}))
	defer sidecar.Close()
	b := newLoginBed(t)
	b.TenantNetwork = egress.Network{}
	check := func(scope Scope) error {
		opened, err := b.tryOpen(scope, fmt.Sprintf("vault: {server: %q}", sidecar.URL))
		succeeds(t, err)
		return opened.Check(t.Context())
	}
	failsWith(t, "a tenant's", check(inShop), "loopback")
	same(t, "calls", calls.Load(), 0)
	failsWith(t, "an administrator's", check(sharedForShop), "")
}
