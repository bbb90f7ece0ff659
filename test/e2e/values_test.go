package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"software.sslmate.com/src/go-pkcs12"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/test/harness"
)

// tool runs a program in a folder that has each key of files as a file.
func tool(t *testing.T, files data, command string) string {
	t.Helper()
	args, dir := strings.Fields(command), t.TempDir()
	_, missing := exec.LookPath(args[0])
	harness.Require(t, missing)
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func chainOf[T string | []byte](t *testing.T, text T) []*x509.Certificate {
	t.Helper()
	chain, err := value.ParseCertificates([]byte(text))
	must(t, err)
	return chain
}

// handshake has a client that trusts only roots talk to a server, each showing the certificate.
func handshake(t *testing.T, certificate, key, roots, serverName string) {
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	must(t, err)
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(roots))
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert, ServerName: serverName}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, config).Handshake()
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), config)
	must(t, err)
	defer conn.Close()
	must(t, <-served)
}

func valueStatus(h *harness.Harness, path, name string) v1alpha1.ValueStatus {
	h.T.Helper()
	h.Settle()
	for _, status := range harness.Get[v1alpha1.ManagedSecret](h, managed, path).Status.Values {
		if status.Name == name {
			return status
		}
	}
	h.T.Fatalf("%s has no status for %s", path, name)
	return v1alpha1.ValueStatus{}
}

// awaitChange returns a Secret's data once that key is no longer as it was.
func awaitChange(h *harness.Harness, path, key string, before data) data {
	h.T.Helper()
	return harness.DataOf(h.AwaitSecret(path, func(s *corev1.Secret) bool { return string(s.Data[key]) != before[key] }))
}

func TestValuesExample(t *testing.T) {
	h := harness.New(t)
	const path = "~sampler/everything"
	h.Kubectl(h.Example("values.yaml", "sampler"), "apply", "-f", "-")
	h.AwaitReady(managed, path)
	secret := h.Secret(path)
	got := harness.DataOf(secret)

	for key, pattern := range map[string]string{
		"password": `^[^O0Il1]{24}$`, "cookie": `^[0-9a-f]{32}$`, "instance": `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
		"deploy.pub": `^ssh-ed25519 \S+ deploy@example.test\n$`,
	} {
		if !regexp.MustCompile(pattern).MatchString(got[key]) {
			t.Errorf("%s is %q", key, got[key])
		}
	}
	equal(t, "the SSH public key", tool(t, got, "ssh-keygen -y -f deploy.key"), got["deploy.pub"])
	equal(t, "the RSA public key", tool(t, got, "openssl pkey -in signing.key -pubout"), got["signing.pub"])
	equal(t, "the token's user", userOf(t, h, secret.Data["token"]), h.Name("system:serviceaccount:~sampler:reporter"))

	h.WhileDown(func() { h.Delete("secret", path+".managedsecret.ledger") })
	h.AwaitEvent(path, "LedgerRebuilt")
	h.Untouched(secret)
}

func TestCertificatesExample(t *testing.T) {
	h := harness.New(t)
	const root, web = "~frontends/root", "~frontends/web"
	h.Kubectl(h.Example("certificates.yaml", "frontends"), "apply", "-f", "-")
	h.AwaitReady(managed, web)
	check := func(got data, name string) {
		t.Helper()
		tool(t, got, "openssl verify -x509_strict -purpose sslserver -verify_hostname "+name+" -CAfile ca.crt tls.crt")
		tool(t, got, "openssl pkcs12 -in keystore.p12 -passin file:keystore.password -noout")
		handshake(t, got["tls.crt"], got["tls.key"], got["ca.crt"], name)
		_, stored, _, err := pkcs12.DecodeChain([]byte(got["keystore.p12"]), got["keystore.password"])
		must(t, err)
		equal(t, "the keystore's certificate", stored.Raw, chainOf(t, got["tls.crt"])[0].Raw)
	}
	issued := harness.DataOf(h.Secret(web))
	check(issued, "web.example.test")
	leaf := chainOf(t, issued["tls.crt"])[0]
	equal(t, "the URI", leaf.URIs[0].String(), "spiffe://example.test/web")
	equal(t, "notAfter", valueStatus(h, web, "tls").NotAfter.UTC(), leaf.NotAfter)

	h.Patch(managed, web, `{spec: {values: {tls: {certificate: {duration: 30d}}}}}`)
	h.AwaitReady(managed, web, "next rotation")
	h.Delete("secret", web)
	h.AwaitData(web, issued)

	h.Patch(managed, web, `{spec: {values: {tls: {certificate: {dnsNames: [shop.example.test]}}}}}`)
	renamed := awaitChange(h, web, "tls.crt", issued)
	check(renamed, "shop.example.test")
	equal(t, "the value beside it", renamed["keystore.password"], issued["keystore.password"])

	rotate(h, "rotate root -n ~frontends")
	rooted := awaitChange(h, web, "tls.crt", renamed)
	check(rooted, "shop.example.test")
	equal(t, "roots in the bundle", len(chainOf(t, rooted["ca.crt"])), 2)
	handshake(t, renamed["tls.crt"], renamed["tls.key"], rooted["ca.crt"], "shop.example.test")

	rotate(h, "rotate root -n ~frontends --purge")
	purged := awaitChange(h, web, "tls.crt", rooted)
	equal(t, "the bundle after a purge", purged["ca.crt"], string(h.Secret(root).Data["ca.crt"]))

	h.Skip(19 * day)
	h.Settle()
	equal(t, "before two thirds of its life", harness.DataOf(h.Secret(web)), purged)
	h.Skip(2 * day)
	awaitChange(h, web, "tls.crt", purged)
	h.AwaitEvent(web, "Renewed", "nearing its end")
}

func TestAChainInOneObject(t *testing.T) {
	h := withData(t)
	got := produced(h, `
spec:
  values:
    a-leaf: {certificate: {dnsNames: [db.test], usages: [serverAuth, clientAuth], issuer: {value: middle}, key: {algorithm: RSA, size: 2048}}}
    middle: {certificate: {isCA: true, commonName: middle, issuer: {value: root}, key: {algorithm: Ed25519}}}
    root: {certificate: {isCA: true, commonName: root, duration: 10d, key: {algorithm: ECDSA, size: 384}}}`)
	tool(t, got, "openssl verify -x509_strict -CAfile a-leaf.bundle.crt -untrusted a-leaf.crt a-leaf.crt")
	handshake(t, got["a-leaf.crt"], got["a-leaf.key"], got["root.crt"], "db.test")
	equal(t, "the leaf's end", chainOf(t, got["a-leaf.crt"])[0].NotAfter, chainOf(t, got["root.crt"])[0].NotAfter)

	// All three change in one write, so that no reader sees a broken chain.
	rotate(h, "rotate db -n ~data --value root")
	for _, version := range h.History(db) {
		got := harness.DataOf(version)
		handshake(t, got["a-leaf.crt"], got["a-leaf.key"], got["root.crt"], "db.test")
	}
	awaitChange(h, db, "a-leaf.crt", got)
}

func TestAnyonesCACanSign(t *testing.T) {
	h := withData(t)
	h.Object(managed, db, `spec: {values: {tls: {certificate: {dnsNames: [db.test], issuer: {secretRef: {name: ca}}}}}}`)
	h.AwaitNotReady(managed, db, "InputMissing", "~data/ca")

	key := tool(t, nil, "openssl genrsa -traditional 2048")
	key = regexp.MustCompile(`(?s)-----.*`).FindString(key)
	ca := data{"key.pem": key}
	ca["crt.pem"] = tool(t, ca, "openssl req -x509 -new -key key.pem -subj /CN=theirs -days 2 -addext basicConstraints=critical,CA:TRUE")
	h.Object("secret", "~data/ca", fmt.Sprintf("stringData: {tls.crt: %q, tls.key: no-key-at-all}", ca["crt.pem"]))
	h.AwaitNotReady(managed, db, "InvalidIssuer", "private key")
	h.Object("secret", "~data/ca", fmt.Sprintf("stringData: {crt.pem: %q, key.pem: %q}", ca["crt.pem"], key))
	h.AwaitReady(managed, db)
	issued := h.Secret(db)
	tool(t, harness.DataOf(issued), "openssl verify -CAfile tls.bundle.crt tls.crt")

	// The same CA in PKCS#8, under the other names, is no change.
	h.Object("secret", "~data/ca", fmt.Sprintf("stringData: {tls.crt: %q, tls.key: %q}", ca["crt.pem"], tool(t, ca, "openssl pkey -in key.pem")))
	h.Untouched(issued)

	// Renewing would gain no time, so it is not done over and over.
	h.Skip(47 * time.Hour)
	h.Untouched(issued)
	h.Skip(2 * time.Hour)
	h.AwaitNotReady(managed, db, "Expired", "renew the CA")
}

func TestTokensNeedConsentAndAreRefreshed(t *testing.T) {
	h := withData(t)
	h.Object(managed, db, onePassword+"    token: {serviceAccountToken: {name: robot}}")
	h.AwaitNotReady(managed, db, "InputMissing", "ServiceAccount ~data/robot")
	h.Object("serviceaccount", "~data/robot", "")
	h.AwaitNotReady(managed, db, "NoConsent", "keyward.dev/allow-tokens")
	equal(t, "token requests", len(h.Proxy.Calls(about("token"))), 0)

	const consenting = `  annotations: {keyward.dev/allow-tokens: "true"}`
	h.Object("serviceaccount", "~data/robot", consenting)
	issued := harness.DataOf(h.AwaitSecret(db, nil))

	h.Delete("serviceaccount", "~data/robot")
	h.Object("serviceaccount", "~data/robot", consenting)
	reissued := awaitChange(h, db, "token", issued)
	equal(t, "the token's user", userOf(t, h, []byte(reissued["token"])), h.Name("system:serviceaccount:~data:robot"))

	h.Skip(41 * time.Minute)
	equal(t, "the value beside it", awaitChange(h, db, "token", reissued)["password"], issued["password"])
}

func TestImpossibleValuesFailAlone(t *testing.T) {
	h := withData(t)
	produced(h, onePassword)
	good := h.Secret(db)
	for spec, mentions := range map[string]string{
		`{password: {classes: [digits], exclude: "0123456789"}}`:           "none of the class digits is left",
		`{password: {classes: [symbols], symbols: "a\tb"}}`:                "control",
		`{uuid: {}, rotate: {every: 0s}}`:                                  "one second",
		`{uuid: {}, rotate: {every: 99999999999999999999h}}`:               "100 years",
		`{uuid: {}, rotate: {schedule: "0 0 30 2 *"}}`:                     "never due",
		`{uuid: {}, rotate: {schedule: "@daily", timeZone: ../../etc}}`:    "time zone",
		`{certificate: {ipAddresses: [300.1.1.1]}}`:                        "not an IP address",
		`{certificate: {uris: ["spiffe://bücher"]}}`:                       "ASCII",
		`{certificate: {commonName: a, duration: 1h, renewBefore: 1h}}`:    "renewBefore",
		`{certificate: {commonName: a, issuer: {value: password}}}`:        "isCA",
		`{certificate: {commonName: a, isCA: true, issuer: {value: bad}}}`: "its own issuers",
		`{serviceAccountToken: {name: default, duration: 1m}}`:             "at least 10m",
	} {
		h.Object(managed, db, onePassword+"    bad: "+spec)
		h.AwaitNotReady(managed, db, "InvalidSpec", "value bad", mentions)
	}
	h.Untouched(good)

	got := produced(h, onePassword+`    wide: {password: {length: 12, classes: [symbols], symbols: "é→🔑"}}`)
	if !regexp.MustCompile(`^[é→🔑]{12}$`).MatchString(got["wide"]) {
		t.Errorf("got %q", got["wide"])
	}
}
