package value_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

// oddNumber returns an odd number of that many bits.
func oddNumber(bits uint) *big.Int {
	number := new(big.Int).Lsh(big.NewInt(1), bits-1)
	return number.Add(number, big.NewInt(1))
}

// lopsidedKeys returns, in each form, an RSA key with one prime of that size and one that is tiny.
func lopsidedKeys(t testing.TB, bits uint) map[string][]byte {
	t.Helper()
	p, q, e := oddNumber(bits), big.NewInt(7), big.NewInt(65537)
	n := new(big.Int).Mul(p, q)
	pkcs1, err := asn1.Marshal([]*big.Int{big.NewInt(0), n, e, q, p, q})
	must(t, err)
	pkcs8, err := asn1.Marshal(struct {
		Version   int
		Algorithm []asn1.ObjectIdentifier
		Key       []byte
	}{0, []asn1.ObjectIdentifier{{1, 2, 840, 113549, 1, 1, 1}}, pkcs1})
	must(t, err)
	openSSH, err := ssh.MarshalPrivateKey(&rsa.PrivateKey{
		PublicKey: rsa.PublicKey{N: n, E: 65537}, D: q, Primes: []*big.Int{p, q}, Precomputed: rsa.PrecomputedValues{Qinv: q},
	}, "")
	must(t, err)
	return map[string][]byte{
		"PKCS#1":  pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: pkcs1}),
		"PKCS#8":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}),
		"OpenSSH": pem.EncodeToMemory(openSSH),
	}
}

func TestAKeyThatWouldTakeLongIsRefusedUnread(t *testing.T) {
	for form, key := range lopsidedKeys(t, 8000) {
		if _, err := value.ParsePrivateKey(key); !strings.Contains(fmt.Sprint(err), "at most 8192 bits") {
			t.Errorf("%s: got %v", form, err)
		}
	}
}

// longChain returns CAs that have each signed the one before.
func longChain(t testing.TB, length int, change func(*x509.Certificate)) []*foreign {
	chain := []*foreign{foreignCA(t, "root", nil, change)}
	for len(chain) < length {
		chain = slices.Insert(chain, 0, foreignCA(t, fmt.Sprint("ca ", len(chain)), chain[0], change))
	}
	return chain
}

func TestACAPastALimitIsRefused(t *testing.T) {
	root := foreignCA(t, "root", nil, nil)
	ca := foreignCA(t, "ca", root, nil)
	template := *root.Certificate
	der, err := x509.CreateCertificate(rand.Reader, &template, root.Certificate, &rsa.PublicKey{N: oddNumber(100_000), E: 65537}, root.key)
	must(t, err)
	hugeRoot, err := x509.ParseCertificate(der)
	must(t, err)
	for want, chain := range map[string][]*foreign{
		"more than 8192 bits":         {ca, {Certificate: hugeRoot}},
		"more than 16 signatures":     longChain(t, 18, nil),
		"more than 1024 certificates": slices.Repeat([]*foreign{root}, 1025),
	} {
		if _, err := value.ParseAuthority(pemOf(chain...), chain[0].keyPEM(t), sensitive.Value{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// BenchmarkWorstValue has the costliest work that we know for one value. An object can have 64.
func BenchmarkWorstValue(b *testing.B) {
	generating := func(g value.Generator, err error) func() {
		must(b, err)
		return func() {
			_, err := g.Generate(env)
			must(b, err)
		}
	}
	var symbols []rune
	for i := range 64 {
		symbols = append(symbols, '一'+rune(i))
	}
	lopsided := []value.Class{{Characters: "a"}, {Characters: "A"}, {Characters: "0"}, {Characters: string(symbols)}}
	key := lopsidedKeys(b, 4096)["OpenSSH"]

	chain := longChain(b, 16, func(c *x509.Certificate) {
		for i := range 2000 {
			c.ExcludedDNSDomains = append(c.ExcludedDNSDomains, fmt.Sprintf("%d.other.test", i))
		}
	})
	chainPEM, keyPEM := pemOf(chain...), chain[0].keyPEM(b)
	for _, worst := range []struct {
		name string
		work func()
	}{
		{"long-password", generating(value.NewClassedPassword(value.MaxPasswordLength, "", lopsided...))},
		{"unlikely-password", generating(value.NewClassedPassword(len(lopsided), "", lopsided...))},
		{"bytes", generating(value.NewBytes(value.MaxBytes, "hex"))},
		{"private-key", func() { _, _ = value.ParsePrivateKey(key) }},
		{"certificate", func() {
			issuer, err := value.ParseAuthority(chainPEM, keyPEM, sensitive.Value{})
			must(b, err)
			parts, err := leafSpec(nil).Generate(envWith(issuer))
			must(b, err)
			leafSpec(nil).Life(parts, envWith(issuer))
		}},
	} {
		b.Run(worst.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				worst.work()
			}
		})
	}
}
