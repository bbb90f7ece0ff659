package templates_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

type certificate struct {
	parsed   *x509.Certificate
	signer   crypto.Signer
	pem, key string
}

func toPEM(t *testing.T, kind string, marshal func(any) ([]byte, error), key any) string {
	t.Helper()
	der, err := marshal(key)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func issue(t *testing.T, name string, issuer *certificate) certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: !strings.HasSuffix(name, "leaf")}
	if name == "leaf" {
		template.SubjectKeyId = []byte(rand.Text())
	}
	if issuer == nil {
		issuer = &certificate{parsed: template, signer: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.parsed, key.Public(), issuer.signer)
	must(t, err)
	parsed, err := x509.ParseCertificate(der)
	must(t, err)
	return certificate{parsed, key, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), toPEM(t, "PRIVATE KEY", x509.MarshalPKCS8PrivateKey, key)}
}

// newChain returns a leaf, its issuer and their root.
func newChain(t *testing.T) []certificate {
	root := issue(t, "root", nil)
	intermediate := issue(t, "intermediate", &root)
	return []certificate{issue(t, "leaf", &intermediate), intermediate, root}
}

func wantFailure(t *testing.T, source string, keys texts, want string) {
	t.Helper()
	if _, err := attempt(inKey(source), keys); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", source, err, want)
	}
}

func TestPEMFilters(t *testing.T) {
	chain := newChain(t)
	leaf, intermediate, root := chain[0].pem, chain[1].pem, chain[2].pem
	plainLeaf := issue(t, "plain leaf", &chain[1]).pem
	for _, c := range []struct{ call, in, want string }{
		{`filterCertChain "leaf"`, root + plainLeaf + intermediate, plainLeaf},
		{`filterPEM "certificate"`, "junk " + chain[0].key + strings.ReplaceAll(leaf, "\n", "\r\n") + root + "junk", leaf + root},
		{`filterPEM "PRIVATE KEY"`, "junk " + chain[0].key + leaf, chain[0].key},
		{`filterPEM "KEY"`, chain[0].key, ""},
		{`filterPEM "CERTIFICATE"`, "", ""},
		{`filterCertChain "leaf"`, root + leaf + intermediate, leaf},
		{`filterCertChain "intermediate"`, root + leaf + intermediate, intermediate},
		{`filterCertChain "root"`, root + leaf + intermediate, root},
		{`filterCertChain "root"`, intermediate + leaf, ""},
		{`filterCertChain "intermediate"`, leaf, ""},
		{`filterCertChain "leaf"`, root, ""},
		{`certSANs`, "junk " + leaf, "[]"},
	} {
		if got := rendered(t, "{{ "+c.call+" .in }}", texts{"in": c.in}); got != c.want {
			t.Errorf("%s: got %q, want %q", c.call, got, c.want)
		}
	}
	wantFailure(t, `{{ filterPEM "CERTIFICATE" .in }}`, texts{"in": chain[0].key + "junk"}, "no PEM block of that type")
	wantFailure(t, `{{ filterCertChain "leaf" .in }}`, texts{"in": leaf + issue(t, "leaf", &chain[1]).pem + intermediate}, "not one chain")
	wantFailure(t, `{{ filterCertChain "leaf" .in }}`, texts{"in": leaf + chain[0].key}, "block 2 is not a valid certificate")
}

// run returns the output of a program that reads the given files, and skips the test if it is not installed.
func run(t *testing.T, files texts, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil || testing.Short() {
		t.Skip("it needs", program)
	}
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(command.Dir, name), []byte(content), 0o600))
	}
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v", program, args, err)
	}
	return string(output)
}

func TestNewPKCS12FilesAreReadByOtherPrograms(t *testing.T) {
	chain := newChain(t)
	keys := texts{"crt": chain[0].pem + chain[1].pem + chain[2].pem, "key": chain[0].key}
	for _, c := range []struct {
		call, password     string
		keys, certificates int
	}{
		{`pemToPkcs12 .crt .key`, "", 1, 1},
		{`pemToPkcs12Pass .crt .key "secret"`, "secret", 1, 1},
		{`fullPemToPkcs12 .crt .key`, "", 1, 3},
		{`fullPemToPkcs12Pass .crt .key "secret"`, "secret", 1, 3},
		{`pemTruststoreToPKCS12 .crt`, "", 0, 3},
		{`pemTruststoreToPKCS12Pass .crt "secret"`, "secret", 0, 3},
	} {
		files := texts{"file": rendered(t, "{{ "+c.call+" | b64dec }}", keys)}
		t.Run("openssl "+c.call, func(t *testing.T) {
			got := run(t, files, "openssl", "pkcs12", "-in", "file", "-nodes", "-passin", "pass:"+c.password)
			if strings.Count(got, chain[0].key) != c.keys || strings.Count(got, "BEGIN CERTIFICATE") != c.certificates || !strings.Contains(got, chain[0].pem) {
				t.Errorf("got %s", got)
			}
		})
		if c.password != "" && c.certificates > 1 {
			t.Run("keytool "+c.call, func(t *testing.T) {
				if got := run(t, files, "keytool", "-list", "-rfc", "-keystore", "file", "-storepass", c.password); strings.Count(got, "BEGIN CERTIFICATE") != c.certificates {
					t.Errorf("got %s", got)
				}
			})
		}
	}
}

func TestPKCS12FilesOfOtherProgramsAreRead(t *testing.T) {
	chain := newChain(t)
	check := func(t *testing.T, file, password string) {
		t.Helper()
		keys := texts{"file": file, "password": password}
		if got := rendered(t, `{{ pkcs12keyPass .password .file }}{{ pkcs12certPass .password .file }}`, keys); got != chain[0].key+chain[0].pem+chain[1].pem+chain[2].pem {
			t.Errorf("got %s", got)
		}
		wantFailure(t, `{{ pkcs12keyPass "wrong" .file }}`, keys, "PKCS#12 file")
	}
	for name, encoder := range map[string]*pkcs12.Encoder{"RC2": pkcs12.LegacyRC2, "DES": pkcs12.LegacyDES, "AES": pkcs12.Modern2023, "PBMAC1": pkcs12.Modern2026} {
		for _, password := range []string{"", "pässword " + strings.Repeat("x", 40)} {
			t.Run(name, func(t *testing.T) {
				file, err := encoder.Encode(chain[0].signer, chain[0].parsed, []*x509.Certificate{chain[2].parsed, chain[1].parsed}, password)
				must(t, err)
				check(t, string(file), password)
				// This is a byte of the MAC or of its salt.
				file[len(file)-12] ^= 1
				wantFailure(t, `{{ pkcs12certPass .password .file }}`, texts{"file": string(file), "password": password}, "PKCS#12 file")
			})
		}
	}
	files := texts{"in": chain[0].key + chain[0].pem + chain[2].pem + chain[1].pem}
	for _, options := range []string{"-passout pass:", "-passout pass:secret -iter 100000", "-passout pass:secret -certpbe NONE", "-passout pass: -nomac -keypbe NONE -certpbe NONE"} {
		t.Run("openssl "+options, func(t *testing.T) {
			args := strings.Fields("pkcs12 -export -in in " + options)
			check(t, run(t, files, "openssl", args...), strings.TrimPrefix(args[5], "pass:"))
		})
	}
}

func TestAKeyStoreOfJavaIsRead(t *testing.T) {
	name := filepath.Join(t.TempDir(), "store.p12")
	run(t, nil, "keytool", "-genkeypair", "-keyalg", "EC", "-dname", "CN=app", "-ext", "SAN=dns:app.test", "-keystore", name, "-storepass", "secret")
	file, err := os.ReadFile(name)
	must(t, err)
	keys := texts{"file": string(file)}
	_, err = tls.X509KeyPair([]byte(rendered(t, `{{ pkcs12certPass "secret" .file }}`, keys)), []byte(rendered(t, `{{ pkcs12keyPass "secret" .file }}`, keys)))
	must(t, err)
	if got := rendered(t, `{{ pkcs12certPass "secret" .file | certSANs }}`, keys); got != "[app.test]" {
		t.Errorf("got %s", got)
	}
}

func TestJWKsBecomePEM(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	must(t, err)
	point, err := ecKey.PublicKey.Bytes()
	must(t, err)
	scalar, err := ecKey.Bytes()
	must(t, err)
	edPublic, edKey, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	raw := base64.RawURLEncoding.EncodeToString
	padded := func(n *big.Int) string { return base64.StdEncoding.EncodeToString(n.Bytes()) }
	for _, c := range []struct {
		key             crypto.Signer
		public, private string
	}{
		{
			rsaKey, fmt.Sprintf(`"kty": "RSA", "e": "AQAB", "n": %q, "x5t": "not a digest"`, padded(rsaKey.N)),
			fmt.Sprintf(`"d": %q, "p": %q, "q": %q`, padded(rsaKey.D), padded(rsaKey.Primes[0]), padded(rsaKey.Primes[1])),
		},
		{ecKey, fmt.Sprintf(`"kty": "EC", "crv": "P-384", "x": %q, "y": %q`, raw(point[1:49]), raw(point[49:])), fmt.Sprintf(`"d": %q`, raw(scalar))},
		{edKey, fmt.Sprintf(`"kty": "OKP", "crv": "Ed25519", "x": %q`, raw(edPublic)), fmt.Sprintf(`"d": %q`, raw(edKey.Seed()))},
	} {
		keys := texts{"public": "{" + c.public + "}", "private": "{" + c.public + ", " + c.private + "}"}
		want := toPEM(t, "PUBLIC KEY", x509.MarshalPKIXPublicKey, c.key.Public()) + toPEM(t, "PRIVATE KEY", x509.MarshalPKCS8PrivateKey, c.key)
		if got := rendered(t, `{{ jwkPublicKeyPem .public }}{{ jwkPrivateKeyPem .private }}`, keys); got != want {
			t.Errorf("%T: got %s", c.key, got)
		}
		wantFailure(t, `{{ jwkPublicKeyPem .private }}`, keys, "is a private key")
		wantFailure(t, `{{ jwkPrivateKeyPem .public }}`, keys, "is not a private key")
	}
	wantFailure(t, `{{ jwkPublicKeyPem "{\"kty\": \"oct\"}" }}`, nil, "not an RSA, EC or Ed25519 key")
}

func TestRSADecrypt(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	keys := texts{"key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))}
	for name, hash := range map[string]crypto.Hash{"SHA1": crypto.SHA1, "SHA256": crypto.SHA256, "SHA512": crypto.SHA512, "None": crypto.SHA256} {
		encrypted, err := rsa.EncryptOAEP(hash.New(), rand.Reader, &key.PublicKey, []byte("plain"), nil)
		must(t, err)
		keys["in"] = string(encrypted)
		if got := rendered(t, `{{ rsaDecrypt "RSA-OAEP" "`+name+`" .in .key }} {{ rsaDecrypt "None" "" "as it is" "" }}`, keys); got != "plain as it is" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	wantFailure(t, `{{ rsaDecrypt "RSA-OAEP" "" "other bytes" .key }}`, keys, "not encrypted for this key")
	wantFailure(t, `{{ rsaDecrypt "RSA1_5" "" .in .key }}`, keys, "neither RSA-OAEP nor None")
	wantFailure(t, `{{ rsaDecrypt "RSA-OAEP" "" .in (genPrivateKey "ecdsa") }}`, keys, "not an RSA key")
}
