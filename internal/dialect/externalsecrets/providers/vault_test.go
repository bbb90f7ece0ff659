package providers

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	vaultapi "github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"
)

type fields = map[string]any

// realVault is a development server. Its root token is in the Secret shop/root.
type realVault struct {
	*testbed.Vault
	t     *testing.T
	admin *vaultapi.Client
}

const asRoot = "auth: {tokenSecretRef: {name: root, key: token}}"

func startRealVault(b *loginBed, settings ...string) *realVault {
	t := b.t
	testbed.NeedServer(t, "vault")
	server, err := testbed.StartVault(t.Context(), t.TempDir(), settings...)
	succeeds(t, err)
	t.Cleanup(server.Kill)
	admin, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	succeeds(t, err)
	admin.SetToken(server.Token)
	b.put(kube.Secret, "shop/root", texts{"token": server.Token + "\n"})
	return &realVault{server, t, admin}
}

func (v *realVault) write(path string, body fields) {
	v.t.Helper()
	_, err := v.admin.Logical().Write(path, body)
	succeeds(v.t, err)
}

func TestReadingVault(t *testing.T) {
	t.Parallel()
	b := newLoginBed(t)
	v := startRealVault(b)
	v.write("sys/mounts/old", fields{"type": "kv"})
	v.write("old/team/db", fields{"user": "old", "big": json.Number("12345678901234567890"), "exact": json.Number("1.10")})
	for _, secret := range []struct {
		key  string
		data fields
	}{
		{"db", fields{"user": "first"}},
		{"db", fields{"user": "second"}},
		{"data/db", fields{"user": "in a folder named data"}},
		{"lone", fields{"value": "<a>"}},
		{"mixed", fields{"z": "a&b", "n": nil, "wrapped": fields{"base64": "aGk="}, "a.b": "flat", "a": fields{"b": "nested", "c": 1e6}}},
		{"apps/shop/one", fields{"k": "1"}},
		{"apps/shop/deep/two", fields{"k": "2"}},
		{"apps/shop/gone", fields{"k": "3"}},
	} {
		v.write("secret/data/"+secret.key, fields{"data": secret.data})
	}
	v.write("secret/delete/apps/shop/gone", fields{"versions": []int{1}})
	v.write("secret/metadata/apps/shop/one", fields{"custom_metadata": texts{"team": "shop"}})
	about, err := v.admin.Logical().Read("secret/metadata/apps/shop/one")
	succeeds(t, err)
	open := func(settings string) *openStore {
		return b.open("vault: {server: %q, %s, %s}", v.Address, asRoot, settings)
	}

	open("path: secret").expect(
		entry{data: "{key: db, property: user}", want: gives("second")},
		entry{data: "{key: /db, property: user, version: '1'}", want: gives("first")},
		entry{data: "{key: secret/db, property: user, version: '0'}", want: gives("second")},
		entry{data: "{key: secret/data/db, property: user}", want: gives("second")},
		entry{data: "{key: data/db, property: user}", want: gives("in a folder named data")},
		entry{data: "{key: lone}", want: gives(`{"value":"\u003ca\u003e"}`)},
		entry{data: "{key: mixed, property: a.b}", want: gives("flat")},
		entry{data: "{key: mixed, property: a.c}", want: gives("1000000")},
		entry{data: "{key: mixed, property: 'n'}", want: gives("")},
		entry{data: "{key: mixed, property: wrapped}", want: gives(`{"base64":"aGk="}`)},
		entry{data: "{key: mixed, property: absent}", fails: `has no property "absent"`},
		entry{data: "{key: mixed, property: '@this'}", fails: "modifiers"},
		entry{data: "{key: absent}", fails: "not found"},
		entry{data: "{key: ../sys/mounts}", fails: "a Vault key must be"},
		entry{extract: "{key: mixed}", want: texts{"z": "a&b", "n": "", "wrapped": `{"base64":"aGk="}`, "a.b": "flat", "a": `{"b":"nested","c":1000000}`}},
		entry{extract: "{key: db, property: user}", fails: "not a JSON object"},
		entry{extract: "{key: apps/shop/one, metadataPolicy: Fetch}", want: texts{
			"team": "shop", "current_version": "1", "delete_version_after": "0s", "created_time": about.Data["created_time"].(string),
		}},
		entry{find: "{path: apps/shop}", want: texts{"apps/shop/one": `{"k":"1"}`, "apps/shop/deep/two": `{"k":"2"}`}},
		entry{find: "{path: apps/shop/, name: {regexp: 'shop//one'}}", want: texts{"apps/shop//one": `{"k":"1"}`}},
		entry{find: "{tags: {team: shop}}", want: texts{"apps/shop/one": `{"k":"1"}`}},
		entry{find: "{name: {regexp: two}, tags: {team: shop}}", want: texts{"apps/shop/deep/two": `{"k":"2"}`}},
		entry{find: "{path: apps, name: {regexp: nothing}}", want: texts{}},
		entry{find: "{path: nowhere}", fails: "not found"},
		entry{find: "{name: {regexp: '('}}", fails: "find.name.regexp"},
	)
	open("version: v2").expect(
		entry{data: "{key: secret/db, property: user}", want: gives("second")},
		entry{data: "{key: secret/data/db, property: user}", want: gives("second")},
		entry{data: "{key: secret/data/apps/shop/one, property: team, metadataPolicy: Fetch}", want: gives("shop")},
		entry{data: "{key: secret}", fails: "must begin with one"},
		// Version 1 calls the path of version 2 absent, which must not pass for a missing secret.
		entry{data: "{key: old/team/db}", fails: "is a version 1 KV engine"},
		entry{find: "{path: secret/data/apps/shop/deep}", want: texts{"secret/data/apps/shop/deep/two": `{"k":"2"}`}},
		entry{find: "{name: {regexp: db}}", fails: "must begin with a mount"},
	)
	open("path: old, version: v1").expect(
		entry{data: "{key: old/team/db, property: big, version: '7'}", want: gives("12345678901234567890")},
		entry{data: "{key: team/db, property: exact}", want: gives("1.10")},
		entry{extract: "{key: team/db}", want: texts{"user": "old", "big": "12345678901234567000", "exact": "1.1"}},
		entry{data: "{key: team/db, metadataPolicy: Fetch}", fails: "needs version v2"},
		entry{find: "{tags: {a: b}}", fails: "needs version v2"},
		entry{find: "{path: team}", want: texts{"team/db": `{"big":12345678901234567890,"exact":1.10,"user":"old"}`}},
	)
	open("path: old/team, version: v1").expect(entry{data: "{key: db, property: user}", want: gives("old")})
	open("version: v1").expect(
		entry{data: "{key: old/team/db, property: user}", want: gives("old")},
		entry{data: "{key: secret/db}", fails: "is a version 2 KV engine"},
	)
	b.open("openBao: {server: %q, path: secret, %s}", v.Address, asRoot).expect(
		entry{data: "{key: db, property: user}", want: gives("second")},
		entry{data: "{key: secret/db}", fails: "not found"},
		entry{find: "{path: apps/shop, name: {regexp: o}}", want: texts{"one": `{"k":"1"}`}},
	)
}

// newKeyPair returns a certificate for loopback that is its own authority.
func newKeyPair(t *testing.T) (*x509.Certificate, *rsa.PrivateKey) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	succeeds(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "app"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	succeeds(t, err)
	certificate, err := x509.ParseCertificate(der)
	succeeds(t, err)
	return certificate, key
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func pairInPEM(certificate *x509.Certificate, key *rsa.PrivateKey) (certificateText, keyText string) {
	return pemOf("CERTIFICATE", certificate.Raw), pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

// signAccountTokens has the bed issue real JWTs, and returns the key that verifies them.
func signAccountTokens(b *loginBed, key crypto.Signer) (publicKey string) {
	b.mint = func(account kube.Ref, audiences []string) string {
		if len(audiences) == 0 {
			audiences = []string{ownAudience}
		}
		token, _ := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
			"sub": "system:serviceaccount:" + account.Namespace + ":" + account.Name, "aud": audiences,
			"iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(),
			"kubernetes.io": fields{"namespace": account.Namespace, "serviceaccount": texts{"name": account.Name, "uid": "uid"}},
		}).SignedString(key)
		return token
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	succeeds(b.t, err)
	return pemOf("PUBLIC KEY", der)
}

func TestLoggingInToVault(t *testing.T) {
	t.Parallel()
	b := newLoginBed(t)
	authority, signer := newKeyPair(t)
	certificate, key := pairInPEM(authority, signer)
	file, secure, mutual := filepath.Join(t.TempDir(), "tls.pem"), testbed.FreeAddress(), testbed.FreeAddress()
	succeeds(t, os.WriteFile(file, []byte(key+certificate), 0o600))
	const listener = "listener \"tcp\" {\naddress = %q\ntls_cert_file = %[2]q\ntls_key_file = %[2]q\n%s\n}"
	v := startRealVault(b, fmt.Sprintf(listener, secure, file, ""),
		fmt.Sprintf(listener, mutual, file, fmt.Sprintf("tls_require_and_verify_client_cert = true\ntls_client_ca_file = %q", file)))
	v.write("secret/data/db", fields{"data": texts{"user": "orders"}})
	v.write("sys/policies/acl/app", fields{"policy": `path "secret/data/*" { capabilities = ["read"] }`})
	// There is no LDAP server here, and a client cannot tell that method from userpass.
	for mount, method := range (texts{"approle": "approle", "userpass": "userpass", "ldap": "userpass", "jwt": "jwt", "cert": "cert", "kubernetes": "kubernetes"}) {
		v.write("sys/auth/"+mount, fields{"type": method})
	}

	v.write("auth/approle/role/app", fields{"token_policies": "app", "role_id": "the-role"})
	v.write("auth/approle/role/app/custom-secret-id", fields{"secret_id": "the-secret"})
	v.write("auth/userpass/users/ann", fields{"password": "ends in a space ", "token_policies": "app"})
	v.write("auth/ldap/users/bob", fields{"password": "ends in a space ", "token_policies": "app", "token_no_default_policy": true})
	v.write("auth/cert/certs/app", fields{"certificate": certificate, "token_policies": "app"})
	v.write("auth/jwt/config", fields{"jwt_validation_pubkeys": []string{signAccountTokens(b, signer)}})
	for _, audience := range []string{"vault", "openbao", "added"} {
		v.write("auth/jwt/role/"+audience, fields{"role_type": "jwt", "user_claim": "sub", "bound_audiences": audience, "token_policies": "app"})
	}
	reviewer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"status": {"authenticated": true, "audiences": ["vault", "the-api-server"], "user": {"username": "system:serviceaccount:shop:app", "uid": "uid"}}}`))
	}))
	defer reviewer.Close()
	v.write("auth/kubernetes/config", fields{"kubernetes_host": reviewer.URL, "kubernetes_ca_cert": certificate, "disable_local_ca_jwt": true})
	v.write("auth/kubernetes/role/app", fields{"bound_service_account_names": "app", "bound_service_account_namespaces": "shop", "token_policies": "app"})

	token := b.mint(b.put(kube.ServiceAccount, "shop/app", nil).Ref, []string{"vault"})
	b.Config.BearerToken = token
	b.Permissions = Permissions{ControllerIdentity: glob.List{"shop"}, APITokens: glob.List{"shop"}}
	b.put(kube.ConfigMap, "shop/ca", texts{"ca.crt": certificate})
	b.put(kube.Secret, "shop/login", texts{
		"role": "the-role\n", "secret": "the-secret\n", "password": "ends in a space ", "token": token, "tls.crt": certificate, "tls.key": key,
	})
	wanted := entry{data: "{key: db, property: user}", want: gives("orders")}
	for _, auth := range []string{
		"appRole: {roleId: the-role, secretRef: {name: login, key: secret}}",
		"appRole: {path: /approle/, roleRef: {name: login, key: role}, secretRef: {name: login, key: secret}}",
		"userPass: {username: ann, secretRef: {name: login, key: password}}",
		"ldap: {username: bob, secretRef: {name: login, key: password}}",
		"jwt: {role: vault, secretRef: {name: login, key: token}}",
		"jwt: {role: vault, kubernetesServiceAccountToken: {serviceAccountRef: {name: app}}}",
		"jwt: {role: added, kubernetesServiceAccountToken: {serviceAccountRef: {name: app, audiences: [added]}}}",
		"kubernetes: {role: app, serviceAccountRef: {name: app}}",
		"kubernetes: {role: app, secretRef: {name: login}}",
		"kubernetes: {role: app}",
	} {
		b.open("vault: {server: %q, path: secret, auth: {%s}}", v.Address, auth).expect(wanted)
	}
	for _, auth := range []string{
		"jwt: {role: openbao, kubernetesServiceAccountToken: {serviceAccountRef: {name: app}}}",
		"kubernetes: {path: kubernetes, role: app, serviceAccountRef: {name: app}}",
	} {
		b.open("openBao: {server: %q, path: secret, auth: {%s}}", v.Address, auth).expect(wanted)
	}
	b.open(`vault: {server: "https://%s", path: secret, caProvider: {type: ConfigMap, name: ca, key: ca.crt}, auth: {cert: {%s}}}`,
		secure, "vaultRole: app, clientCert: {name: login, key: tls.crt}, secretRef: {name: login, key: tls.key}").expect(wanted)
	b.open(`vault: {server: "https://%s", path: secret, caBundle: %s, caProvider: {type: Secret, name: absent}, tls: {%s}, %s}`,
		mutual, base64.StdEncoding.EncodeToString([]byte(certificate)), "certSecretRef: {name: login}, keySecretRef: {name: login}", asRoot).expect(wanted)

	t.Run("one login serves many reads", func(t *testing.T) {
		proxy := storetest.NewProxy(t, v.Address)
		opened := b.open("vault: {server: %q, path: secret, auth: {appRole: {roleId: the-role, secretRef: {name: login, key: secret}}}}", proxy.URL)
		for range 20 {
			opened.expect(wanted)
		}
		same(t, "requests for a login, a check and 20 reads", len(proxy.Calls()), 22)
	})

	t.Run("iam", func(t *testing.T) {
		moto := startMotoFor(b)
		v.write("sys/auth/aws", fields{"type": "aws"})
		v.write("auth/aws/config/client", fields{
			"access_key": "vault", "secret_key": "vault", "iam_server_id_header_value": "vault.example.test",
			"endpoint": moto, "iam_endpoint": moto, "sts_endpoint": moto, "sts_region": "us-east-1",
		})
		v.write("auth/aws/role/app", fields{
			"auth_type": "iam", "bound_iam_principal_arn": "arn:aws:iam::123456789012:role/shop", "resolve_aws_unique_ids": false, "token_policies": "app",
		})
		const spec = `vault: {server: %q, path: secret, auth: {iam: {vaultRole: app, role: "arn:aws:iam::123456789012:role/shop", vaultAwsIamServerID: %s, %s}}}`
		b.open(spec, v.Address, "vault.example.test", awsKeyInShop).expect(wanted)
		opened, err := b.tryOpen(inShop, fmt.Sprintf(spec, v.Address, "another", awsKeyInShop))
		succeeds(t, err)
		failsWith(t, "another server's ID", opened.Check(t.Context()), "the server ID")
	})
}

// recordingVault accepts every login and token. Vault's free edition has no namespaces, and its gcp method would call Google.
func recordingVault(t *testing.T, record func(r *http.Request, body texts)) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body texts
		_ = json.NewDecoder(r.Body).Decode(&body)
		record(r, body)
		_, _ = w.Write([]byte(`{"auth": {"client_token": "issued"}, "data": {"data": {"k": "v"}, "metadata": {"version": 1}}}`))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhatVaultIsSent(t *testing.T) {
	b := newLoginBed(t)
	b.put(kube.Secret, "shop/login", texts{"token": "a.b.c"})
	var sent []string
	address := recordingVault(t, func(r *http.Request, _ texts) {
		headers := []string{r.Header.Get("X-Vault-Namespace"), r.Header.Get("X-Vault-Token"), r.Header.Get("X-Team"), r.Header.Get("X-Vault-Inconsistent")}
		sent = append(sent, r.URL.Path+" "+strings.Join(headers, ","))
	})
	wanted := entry{data: "{key: db, property: k}", want: gives("v")}
	b.open(`vault: {server: %q, path: secret, namespace: org/shop/, headers: {X-Team: shop}, readYourWrites: true, forwardInconsistent: true, %s}`,
		address, "auth: {namespace: org, jwt: {secretRef: {name: login, key: token}}}").expect(wanted)
	b.open(`vault: {server: %q, path: secret, forwardInconsistent: true}`, address).expect(wanted)
	same(t, "requests", sent, []string{
		"/v1/auth/jwt/login org,,shop,forward-active-node",
		"/v1/auth/token/lookup-self org,issued,shop,forward-active-node",
		"/v1/secret/data/db org/shop,issued,shop,forward-active-node",
		"/v1/auth/token/lookup-self ,,,",
		"/v1/secret/data/db ,,,",
	})
}

func TestLoggingInToVaultAsAGoogleAccount(t *testing.T) {
	b := newLoginBed(t)
	certificate, private := newKeyPair(t)
	_, keyText := pairInPEM(certificate, private)
	file := marshal(texts{"type": "service_account", "client_email": googleAccount, "private_key_id": "key-1", "private_key": keyText})
	b.put(kube.Secret, "shop/google", texts{"key": string(file.Reveal())})
	var login texts
	address := recordingVault(t, func(r *http.Request, body texts) {
		if r.URL.Path == "/v1/auth/gcp/login" {
			login = body
		}
	})
	b.open("vault: {server: %q, auth: {gcp: {role: app, secretRef: {secretAccessKeySecretRef: {name: google, key: key}}}}}", address)
	token, err := jwt.Parse(login["jwt"], func(*jwt.Token) (any, error) { return private.Public(), nil },
		jwt.WithAudience("vault/app"), jwt.WithSubject(googleAccount), jwt.WithExpirationRequired())
	succeeds(t, err)
	same(t, "key", token.Header["kid"], "key-1")

	b.ControllerIdentity = glob.List{"shop"}
	b.metadata["instance/service-accounts/default/identity?audience=http%3A%2F%2Fvault%2Fapp&format=full"] = "of.the.controller"
	b.open("vault: {server: %q, auth: {gcp: {role: app}}}", address)
	same(t, "login", login, texts{"role": "app", "jwt": "of.the.controller"})
}
