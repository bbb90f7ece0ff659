package render_test

import (
	"crypto"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
)

// issued is a certificate with its intermediates, and its key, in PEM.
type issued struct{ certificate, key string }

func issue(t testing.TB, spec value.Certificate, algorithm value.Algorithm, issuer *issued) issued {
	t.Helper()
	env := value.Env{Now: time.Now(), NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return spec.Generate() }}
	var err error
	if issuer != nil {
		env.Issuer, err = value.ParseAuthority(sensitive.FromString(issuer.certificate), sensitive.FromString(issuer.key), sensitive.Value{})
		must(t, err)
	}
	spec.Key, err = value.NewKeySpec(algorithm, map[value.Algorithm]int{value.RSA: 2048}[algorithm])
	must(t, err)
	spec.Duration, spec.Backdate, spec.Chain = time.Hour, time.Minute, true
	parts, err := spec.Generate(env)
	must(t, err)
	return issued{string(parts[value.PartCertificate].Reveal()), string(parts[value.PartPrivateKey].Reveal())}
}

func caNamed(name string) value.Certificate {
	return value.Certificate{IsCA: true, Subject: pkix.Name{CommonName: name}}
}

// web has no common name, like most certificates that are written today.
var web = value.Certificate{DNSNames: []string{"web.example.test"}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// javaProgram returns the command for one of Java's programs, set up to start quickly and to speak English.
func javaProgram(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if testing.Short() {
		t.Skip("starting Java takes seconds")
	}
	_, missing := exec.LookPath(name)
	if missing != nil && os.Getenv("CI") != "true" {
		t.Skip(missing)
	}
	must(t, missing)
	var options []string
	for _, option := range []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.language=en"} {
		if name == "keytool" {
			option = "-J" + option
		}
		options = append(options, option)
	}
	return exec.CommandContext(t.Context(), name, append(options, args...)...)
}

func keytoolList(t *testing.T, store, password string) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store.p12")
	must(t, os.WriteFile(path, []byte(store), 0o600))
	output, err := javaProgram(t, "keytool", "-list", "-v", "-keystore", path, "-storepass", password).CombinedOutput()
	return string(output), err
}

func TestKeytoolSeesEveryCertificateOfATrustStore(t *testing.T) {
	for name, subjects := range map[string][]string{
		"a rotated root":               {"root", "root", "root"},
		"names that differ in case":    {"Root", "root", "ROOT É", "root é"},
		"names that UCS-2 cannot hold": {"🔑", "🔒"},
	} {
		t.Run(name, func(t *testing.T) {
			bundle := ""
			for _, subject := range subjects {
				bundle += issue(t, caNamed(subject), value.ECDSA, nil).certificate
			}
			store, err := renderOne(`{{ pkcs12Trust .bundle "changeit" }}`, render.Values{"bundle": whole(bundle)}, &render.Salts{})
			must(t, err)
			output, err := keytoolList(t, store, "changeit")
			if got := strings.Count(output, "trustedCertEntry"); err != nil || got != len(subjects) {
				t.Errorf("keytool sees %d certificates, want %d: %v\n%s", got, len(subjects), err, output)
			}
		})
	}
}

func TestJavaCompletesAHandshakeWithEachKindOfStore(t *testing.T) {
	if testing.Short() {
		t.Skip("making its RSA keys and starting Java take seconds")
	}
	formerRoot, root := issue(t, caNamed("root"), value.ECDSA, nil), issue(t, caNamed("root"), value.RSA, nil)
	middle := issue(t, caNamed("middle"), value.Ed25519, &root)
	leaf, formerLeaf := issue(t, web, value.ECDSA, &middle), issue(t, web, value.ECDSA, &formerRoot)
	leafAlone := strings.TrimSuffix(leaf.certificate, middle.certificate)
	bundle := root.certificate + formerRoot.certificate

	manyNames := web
	manyNames.DNSNames = []string{strings.Repeat("long.", 20) + "test", "*.example.test", "under_score.test"}
	manyNames.IPAddresses = []net.IP{net.ParseIP("::1")}
	manyNames.URIs = []*url.URL{{Scheme: "spiffe", Host: "example.test", Path: "/web"}}

	// secretgen gives a CA and its certificates one and the same name by default.
	secretgen := value.Certificate{IsCA: true, Subject: pkix.Name{Organization: []string{"secretgen"}, Country: []string{"USA"}}, KeyFormat: value.PKCS1, ModulusKeyID: true}
	secretgenCA := issue(t, secretgen, value.RSA, nil)
	secretgen.IsCA, secretgen.DNSNames, secretgen.Usages = false, web.DNSNames, web.Usages

	type stores struct {
		issued
		roots, password string
	}
	selfSigned := func(spec value.Certificate, algorithm value.Algorithm) stores {
		own := issue(t, spec, algorithm, nil)
		return stores{own, own.certificate, "changeit"}
	}
	cases := map[string]stores{
		"a chain":                   {leaf, root.certificate, "changeit"},
		"an empty password":         {leaf, root.certificate, ""},
		"under the new root":        {leaf, bundle, "changeit"},
		"under the former root":     {formerLeaf, bundle, "changeit"},
		"the root first":            {issued{root.certificate + middle.certificate + leafAlone, leaf.key}, root.certificate, "changeit"},
		"with both roots after it":  {issued{leafAlone + formerRoot.certificate + root.certificate + middle.certificate, leaf.key}, bundle, "changeit"},
		"joined with no line break": {issued{strings.TrimSpace(leafAlone) + middle.certificate, leaf.key}, strings.TrimSpace(root.certificate) + formerRoot.certificate, "changeit"},
		"every kind of name":        {issue(t, manyNames, value.ECDSA, &root), root.certificate, "changeit"},
		"secretgen":                 {issue(t, secretgen, value.RSA, &secretgenCA), secretgenCA.certificate, "changeit"},
		"self-signed ECDSA":         selfSigned(web, value.ECDSA),
		"self-signed RSA":           selfSigned(web, value.RSA),
		"self-signed Ed25519":       selfSigned(web, value.Ed25519),
		"self-signed, many names":   selfSigned(manyNames, value.ECDSA),
		// This one shows that the check can fail.
		"untrusted": {leaf, formerRoot.certificate, "changeit"},
	}

	template, err := render.Parse(map[string]string{
		"keystore.p12": `{{ pkcs12 .certificate .key .password }}`, "truststore.p12": `{{ pkcs12Trust .roots .password }}`, "password": `{{ .password }}`,
	})
	must(t, err)
	var names, folders []string
	for name, c := range cases {
		files, err := template.Render(render.Values{"certificate": whole(c.certificate), "key": whole(c.key), "roots": whole(c.roots), "password": whole(c.password)}, &render.Salts{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		folder := t.TempDir()
		for file, content := range files {
			must(t, os.WriteFile(filepath.Join(folder, file), content.Reveal(), 0o600))
		}
		names, folders = append(names, name), append(folders, folder)
	}
	output, err := javaProgram(t, "java", append([]string{"testdata/Handshake.java"}, folders...)...).Output()
	results := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(results) != len(names) {
		t.Fatalf("java: %v\n%s", err, output)
	}
	for i, name := range names {
		if succeeded := results[i] == "ok"; succeeded == (name == "untrusted") {
			t.Errorf("%s: %s", name, results[i])
		}
	}
}

func TestAKeyStoreNeedsTheKeysOwnCertificate(t *testing.T) {
	one, other := issue(t, web, value.ECDSA, nil), issue(t, web, value.ECDSA, nil)
	_, err := renderOne(`{{ pkcs12 .certificate .key "changeit" }}`, render.Values{"certificate": whole(one.certificate), "key": whole(other.key)}, &render.Salts{})
	if err == nil || !strings.Contains(err.Error(), "belongs to the private key") {
		t.Errorf("got %v", err)
	}
}

// firstReleaseID is the name under which the first release kept a salted result in a ledger.
func firstReleaseID(key string, input ...string) string {
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = fmt.Fprintf(mac, "%q", input)
	return fmt.Sprintf("%x", mac.Sum(nil)[:16])
}

func TestOnlyAWrongRememberedStoreIsReplaced(t *testing.T) {
	root, twin, other := issue(t, caNamed("root"), value.ECDSA, nil), issue(t, caNamed("root"), value.ECDSA, nil), issue(t, caNamed("other"), value.ECDSA, nil)
	leaf := issue(t, web, value.ECDSA, &root)
	for name, test := range map[string]struct {
		input []string
		right bool
	}{
		"roots with two names":        {[]string{"pkcs12Trust", root.certificate + other.certificate, "pw"}, true},
		"one root twice":              {[]string{"pkcs12Trust", root.certificate + root.certificate, "pw"}, true},
		"roots with comments":         {[]string{"pkcs12Trust", "# ours\n" + root.certificate + "theirs:\r\n" + other.certificate, "pw"}, true},
		"a chain in order":            {[]string{"pkcs12", leaf.certificate + root.certificate, leaf.key, "pw"}, true},
		"a chain with a stranger":     {[]string{"pkcs12", leaf.certificate + other.certificate + root.certificate, leaf.key, "pw"}, true},
		"roots with one name":         {[]string{"pkcs12Trust", root.certificate + twin.certificate, "pw"}, false},
		"roots that were joined":      {[]string{"pkcs12Trust", leaf.certificate + strings.TrimSpace(root.certificate) + other.certificate, "pw"}, false},
		"a chain with its root first": {[]string{"pkcs12", root.certificate + leaf.certificate, leaf.key, "pw"}, false},
		"a chain that was joined":     {[]string{"pkcs12", leaf.certificate + strings.TrimSpace(root.certificate) + other.certificate, leaf.key, "pw"}, false},
	} {
		const remembered = "what the first release made"
		source := "{{ " + test.input[0]
		for _, argument := range test.input[1:] {
			source += fmt.Sprintf(" %q", argument)
		}
		source += " }}"
		key := sensitive.FromString("the ledger's key")
		upgrade := &render.Salts{Key: key, Known: sensitive.Data{firstReleaseID("the ledger's key", test.input...): sensitive.FromString(remembered)}}
		got, err := renderOne(source, nil, upgrade)
		if err != nil || (got == remembered) != test.right || len(upgrade.Used) != 1 {
			t.Errorf("%s: kept is %t, want %t; %d results, %v", name, got == remembered, test.right, len(upgrade.Used), err)
		}
		if again, _ := renderOne(source, nil, &render.Salts{Key: key, Known: upgrade.Used}); again != got {
			t.Errorf("%s: the store changed a second time", name)
		}
	}
}

func TestPEMFunctionsLoseNothing(t *testing.T) {
	a, b, key := block("CERTIFICATE", "YQ=="), block("CERTIFICATE", "Yg=="), block("PRIVATE KEY", "Yw==")
	damaged, truncated := block("CERTIFICATE", "Y?=="), "-----BEGIN CERTIFICATE-----\nYQ==\n"
	const refused = ""
	for _, test := range []struct{ function, text, want string }{
		{"pemCertificates", strings.TrimSpace(a) + b, a + b},
		{"pemLeaf", strings.TrimSpace(a) + b + b, a},
		{"pemChain", strings.TrimSpace(a) + strings.TrimSpace(b) + a, b + a},
		{"pemPrivateKey", strings.TrimSpace(a) + key, key},
		{"pemCertificates", "\ufeff" + a + b, a + b},
		{"pemCertificates", a + damaged, refused},
		{"pemCertificates", truncated + b, refused},
		{"pemCertificates", a + truncated, refused},
		{"pemLeaf", damaged + b, refused},
		{"pemChain", damaged + a + b, refused},
		// Damage to what was not asked for changes nothing.
		{"pemLeaf", a + damaged, a},
		{"pemPrivateKey", damaged + key, key},
	} {
		got, err := renderOne("{{ "+test.function+" .text }}", render.Values{"text": whole(test.text)}, &render.Salts{})
		if got != test.want || test.want == refused && !strings.Contains(fmt.Sprint(err), "damaged") {
			t.Errorf("%s of %q gave %q, %v; want %q", test.function, test.text, got, err, test.want)
		}
	}
}

func TestOutputThatItsReaderRefusesGetsAWarning(t *testing.T) {
	root := issue(t, caNamed("root"), value.ECDSA, nil)
	key, err := value.ParsePrivateKey([]byte(root.key))
	must(t, err)
	// The first release made such certificates.
	empty := &x509.Certificate{DNSNames: web.DNSNames, NotAfter: time.Now().Add(time.Hour)}
	nameless, err := x509.CreateCertificate(rand.Reader, empty, empty, key.Public(), key)
	must(t, err)
	values := render.Values{
		"root": whole(root.certificate), "trimmed": whole(strings.TrimSpace(root.certificate)),
		"nameless": whole(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: nameless}))),
	}
	for _, test := range []struct{ source, warning, password string }{
		{`{{ .root }}{{ .trimmed }}`, "", ""},
		{`{{ .trimmed }}{{ .root }}`, "key k: it has two PEM blocks with no line break", ""},
		{`{{ pkcs12Trust .root "~ !" }}`, "", "~ !"},
		{`{{ pkcs12Trust .root "changeit\n" }}`, "not printable ASCII", "changeit\n"},
		{`{{ pkcs12Trust .nameless "changeit" }}`, "empty issuer name", "changeit"},
	} {
		template, err := render.Parse(map[string]string{"k": test.source})
		must(t, err)
		data, warnings, err := template.RenderWithin(render.Effort{}, values, &render.Salts{})
		must(t, err)
		if (len(warnings) == 0) != (test.warning == "") || !strings.Contains(strings.Join(warnings, ""), test.warning) {
			t.Errorf("%s: got %q, want %q", test.source, warnings, test.warning)
		}
		// Later versions of Java accept more passwords, so only the rest is checked with it.
		if test.password != "" && !strings.Contains(test.warning, "ASCII") {
			if output, err := keytoolList(t, string(data["k"].Reveal()), test.password); (err != nil) != (test.warning != "") {
				t.Errorf("%s: keytool: %v\n%s", test.source, err, output)
			}
		}
	}
}
