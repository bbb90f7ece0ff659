package providers

import (
	"fmt"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/internal/base/glob"
	azurecloud "keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/azure/keyvaulttest"
)

const azurePrincipalInShop = "tenantId: " + azuretest.TenantID + ", authSecretRef: {clientId: {name: azure, key: id}, clientSecret: {name: azure, key: secret}}"

func startAzureFor(b *loginBed) *azuretest.Server {
	server := azuretest.Start()
	b.t.Cleanup(server.Close)
	b.AzureEndpoint = server.URL
	b.put(kube.Secret, "shop/azure", texts{"id": server.Register(azuretest.Application{Secret: "right"}), "secret": "right\n"})
	return server
}

func TestReadingAzure(t *testing.T) {
	b := newLoginBed(t)
	server := startAzureFor(b)
	now := time.Now()
	server.Clock = clocktesting.NewFakePassiveClock(now)
	created := now.UTC().Format(time.RFC3339)
	vault := keyvaulttest.Add(server, azurecloud.Public, "shop")
	const stored = `{"a.b": "flat", "a": {"b": "nested"}, "c.d": "only flat", "@type": "login"}`
	former := vault.Put("db", keyvaulttest.Version{Value: "former"})
	vault.Put("db", keyvaulttest.Version{Value: stored, Tags: texts{"team": "shop", "owner": `{"name": "ann"}`}})
	vault.Put("off", keyvaulttest.Version{Value: "x", Disabled: true})
	vault.Put("tls", keyvaulttest.Version{Value: "pfx", Managed: true})
	vault.PutCertificate("tls", []byte{0x30, 0xff}, texts{"use": "web"})
	id := vault.PutKey("signer", fields{"kty": "RSA", "key_ops": []string{"sign"}, "n": "AQ", "e": "AQAB"})

	b.open("azurekv: {vaultUrl: %q, %s}", vault.URL, azurePrincipalInShop).expect(
		entry{data: "{key: secret/db}", want: gives(stored)},
		entry{data: "{key: db, property: a.b}", want: gives("nested")},
		entry{data: "{key: db, property: '@type'}", want: gives("login")},
		entry{data: "{key: db, property: c.d}", want: gives("only flat")},
		entry{data: fmt.Sprintf("{key: db, version: %q}", former), want: gives("former")},
		entry{data: "{key: cert/tls, property: ignored}", want: gives("\x30\xff")},
		entry{data: "{key: cert/tls, metadataPolicy: Fetch, property: use}", want: gives("web")},
		entry{data: "{key: key/signer}", want: gives(`{"kid":"` + id + `","kty":"RSA","key_ops":["sign"],"n":"AQ","e":"AQAB"}`)},
		entry{data: "{key: key/signer, property: kty}", want: gives("RSA")},
		entry{data: "{key: cert/absent}", fails: "not found"},
		entry{data: "{key: key/absent}", fails: "not found"},
		entry{data: "{key: cert/tls, version: ../x}", fails: "hexadecimal"},
		entry{data: "{key: 'cert/a?b'}", fails: "letters, digits and hyphens"},
		entry{data: "{key: blob/db}", fails: "secret/, cert/ or key/"},
		entry{data: "{key: db, metadataPolicy: Fetch, property: owner.name}", want: gives("ann")},
		entry{data: "{key: db, metadataPolicy: Fetch, property: attribute.created}", want: gives(created)},
		entry{extract: "{key: db, property: a}", want: texts{"b": "nested"}},
		entry{extract: "{key: key/signer}", fails: "no members"},
		entry{extract: "{key: db, metadataPolicy: Fetch, property: team}", want: texts{"db_team": "shop"}},
		entry{extract: "{key: db, metadataPolicy: Fetch}", want: texts{"db_team": "shop", "db_owner_name": "ann", "db_attribute.created": created}},
		entry{find: "{path: ignored}", want: texts{"db": stored, "tls": "pfx"}},
		entry{find: "{name: {regexp: tls}, tags: {team: shop}}", want: texts{}},
	)
	b.open("azurekv: {vaultUrl: %q, useAzureSDK: true, %s}", vault.URL, azurePrincipalInShop).expect(
		entry{data: "{key: key/signer}", want: gives(`{"e":"AQAB","key_ops":["sign"],"kid":"` + id + `","kty":"RSA","n":"AQ"}`)},
	)
}

func TestLoggingInToAzure(t *testing.T) {
	b := newLoginBed(t)
	server := startAzureFor(b)
	public, china := keyvaulttest.Add(server, azurecloud.Public, "shop"), keyvaulttest.Add(server, azurecloud.China, "shop")
	certificate, key := newKeyPair(t)
	signer := server.Register(azuretest.Application{Certificate: certificate})
	client := server.Register(azuretest.Application{Federated: func(token string) bool {
		return token == "shop/app[api://AzureADTokenExchange]" || token == "shop/bare[api://AzureADTokenExchange]"
	}})
	file, err := pkcs12.Modern2023.Encode(key, certificate, nil, "")
	succeeds(t, err)
	locked, err := pkcs12.Modern2023.Encode(key, certificate, nil, "password")
	succeeds(t, err)
	costly, err := pkcs12.Modern2023.WithIterations(50_000).Encode(key, certificate, nil, "")
	succeeds(t, err)
	certificateText, keyText := pairInPEM(certificate, key)
	b.put(kube.Secret, "shop/client", texts{"id": client, "signer": signer, "tenant": azuretest.TenantID, "pem": keyText + certificateText, "pfx": string(file), "locked": string(locked), "costly": string(costly)})
	b.put(kube.ServiceAccount, "shop/app", texts{azureClientAnnotation: client, azureTenantAnnotation: azuretest.TenantID})
	b.put(kube.ServiceAccount, "shop/bare", nil)
	b.ControllerIdentity = glob.List{"shop"}

	const signerIDs = "clientId: {name: client, key: signer}, tenantId: {name: client, key: tenant}"
	const ids = "clientId: {name: client, key: id}, tenantId: {name: client, key: tenant}"
	for login, mention := range map[string]string{
		"authSecretRef: {" + signerIDs + ", clientCertificate: {name: client, key: pem}}":           "",
		"authSecretRef: {" + signerIDs + ", clientCertificate: {name: client, key: pfx}}":           "",
		"authSecretRef: {" + signerIDs + ", clientCertificate: {name: client, key: locked}}":        "has no password",
		"authSecretRef: {" + signerIDs + ", clientCertificate: {name: client, key: costly}}":        "iterations",
		"authType: WorkloadIdentity, serviceAccountRef: {name: app}":                                "",
		"authType: WorkloadIdentity, serviceAccountRef: {name: bare}, authSecretRef: {" + ids + "}": "",
		"authType: WorkloadIdentity, serviceAccountRef: {name: app}, tenantId: example.com":         "keep one",
		// The node's identity never stands in for the Pod's.
		"authType: WorkloadIdentity": "no workload identity",
	} {
		opened, err := b.tryOpen(inShop, fmt.Sprintf("azurekv: {vaultUrl: %q, %s}", public.URL, login))
		if err == nil {
			err = opened.Check(t.Context())
		}
		failsWith(t, login, err, mention)
	}
	b.open("azurekv: {vaultUrl: %q, environmentType: ChinaCloud, %s}", china.URL, azurePrincipalInShop)

	stack := keyvaulttest.Add(server, azurecloud.Cloud{LoginHost: azurecloud.Public.LoginHost, VaultDomain: "vault.stack1.example.test"}, "shop")
	spec := fmt.Sprintf(`azurekv: {vaultUrl: %q, environmentType: AzureStackCloud, useAzureSDK: true, customCloudConfig: {activeDirectoryEndpoint: "https://%s/"}, %s}`,
		stack.URL, azurecloud.Public.LoginHost, azurePrincipalInShop)
	opened, err := b.tryOpen(sharedForShop, spec)
	succeeds(t, err)
	succeeds(t, opened.Check(t.Context()))
}
