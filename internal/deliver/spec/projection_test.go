package spec

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

func secretHolding(data map[string]string) *kube.Object {
	source := &kube.Object{Meta: kube.Meta{Ref: kube.SecretRef("data", "db")}, Data: sensitive.Data{}}
	for key, text := range data {
		source.Data[key] = sensitive.FromString(text)
	}
	return source
}

func TestUnusedPartsOfAProjection(t *testing.T) {
	source := secretHolding(map[string]string{"user": "", "password": ""})
	source.Labels = map[string]string{"team": "a", "app.kubernetes.io/instance": "b"}
	for _, test := range []struct {
		projection Projection
		want       string
	}{
		{Projection{Include: glob.List{"*"}, Exclude: glob.List{"pass*", "*.previous"}, Rename: map[string]string{"user": "u"}}, ""},
		{Projection{Include: glob.List{"absent"}, CopyLabels: glob.List{"team"}, CopyAnnotations: glob.List{"*"}}, ""},
		{Projection{Exclude: glob.List{"pasword"}}, "keeps nothing back"},
		{Projection{Include: glob.List{"tls.*"}}, "matches no key"},
		{Projection{Include: glob.List{"user"}, Exclude: glob.List{"u*"}}, "exclude outranks"},
		{Projection{Rename: map[string]string{"USER": "user"}}, "has no key"},
		{Projection{Include: glob.List{"user"}, Rename: map[string]string{"password": "p"}}, "not copied"},
		{Projection{CopyLabels: glob.List{"app.kubernetes.io/instance"}}, "never copied"},
		{Projection{CopyAnnotations: glob.List{"team"}}, "matches nothing"},
	} {
		u := test.projection.UnusedOn(source, nil)
		got := slices.Concat(u.Include, u.Exclude, u.Rename, u.CopyLabels, u.CopyAnnotations)
		if len(got) != min(len(test.want), 1) || !strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("%+v: got %v, want %q", test.projection, got, test.want)
		}
	}
}

func TestTheKeyOfACAIsKnownByItsCertificate(t *testing.T) {
	pemOf := func(blockType string) func([]byte, error) string {
		return func(der []byte, err error) string {
			if err != nil {
				t.Fatal(err)
			}
			return string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}))
		}
	}
	certificateOf := func(key crypto.Signer, isCA bool) string {
		template := &x509.Certificate{IsCA: isCA, BasicConstraintsValid: true}
		return pemOf("CERTIFICATE")(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	}
	// None of these can fail with crypto/rand.
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	_, other, _ := ed25519.GenerateKey(rand.Reader)
	for text, key := range map[string]crypto.Signer{
		pemOf("RSA PRIVATE KEY")(x509.MarshalPKCS1PrivateKey(rsaKey), nil): rsaKey,
		pemOf("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(rsaKey)):          rsaKey,
		pemOf("EC PRIVATE KEY")(x509.MarshalECPrivateKey(ecKey)):           ecKey,
		pemOf("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(ecKey)):           ecKey,
		pemOf("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(edKey)):           edKey,
	} {
		ca := map[string]string{"crt": certificateOf(key, true), "key": text}
		for name, test := range map[string]struct {
			data     map[string]string
			exclude  glob.List
			warnings int
		}{
			"both are sent":        {ca, nil, 1},
			"only the key is":      {ca, glob.List{"crt"}, 1},
			"both are in one":      {map[string]string{"pem": ca["crt"] + text}, nil, 1},
			"the key is kept back": {ca, glob.List{"key"}, 0},
			"it is a leaf's":       {map[string]string{"crt": certificateOf(key, false) + certificateOf(other, true), "key": text}, nil, 0},
		} {
			if got := CAKeyWarnings(secretHolding(test.data), Projection{Exclude: test.exclude}); len(got) != test.warnings {
				t.Errorf("%T, %s: got %v", key, name, got)
			}
		}
	}
}

// slowProjection has globs that backtrack at every character of the source's keys.
func slowProjection(globs, keys int) (Projection, *kube.Object) {
	data := map[string]string{}
	for i := range keys {
		data[fmt.Sprintf("%s%04d", strings.Repeat("a", 246), i)] = ""
	}
	return Projection{Exclude: slices.Repeat(glob.List{"*" + strings.Repeat("a", 98) + "x"}, globs)}, secretHolding(data)
}

func TestTooManyGlobsForTooManyKeysAreRefused(t *testing.T) {
	projection, source := slowProjection(256, 4000)
	if _, p := projection.Apply(source, nil); p == nil || p.Reason != problem.TooLarge {
		t.Errorf("got %v", p)
	}
}

func BenchmarkWorstProjection(b *testing.B) {
	projection, source := slowProjection(11, 100)
	for b.Loop() {
		if _, p := projection.Apply(source, nil); p != nil {
			b.Fatal(p)
		}
	}
}

func TestWhatAProjectionCopies(t *testing.T) {
	source := secretHolding(map[string]string{"tls.crt": "c", "tls.key": "k"})
	source.Type = "kubernetes.io/tls"
	source.Labels = map[string]string{"team": "a", "app.kubernetes.io/instance": "b", "tool/mark": "c"}
	for _, test := range []struct {
		projection Projection
		want       string
	}{
		{Projection{}, "kubernetes.io/tls [tls.crt tls.key] map[]"},
		{Projection{CopyLabels: glob.List{"*"}}, "kubernetes.io/tls [tls.crt tls.key] map[team:a]"},
		{Projection{Include: glob.List{"tls.*"}, Exclude: glob.List{"*.key"}, Rename: map[string]string{"tls.crt": "ca"}}, "Opaque [ca] map[]"},
		{Projection{Include: glob.List{"tls.crt", "absent"}}, "Opaque [tls.crt] map[] KeyMissing"},
		{Projection{Rename: map[string]string{"tls.crt": "tls.key"}}, "InvalidSpec"},
		{Projection{RefusedTypes: glob.List{"*/tls"}}, "InvalidSource"},
	} {
		var got []string
		content, cause := test.projection.Apply(source, glob.List{"tool/*"})
		if cause == nil {
			got = append(got, fmt.Sprint(content.Type, " ", slices.Sorted(maps.Keys(content.Data)), content.Labels))
			cause = test.projection.MissingKeys(source)
		}
		if cause != nil {
			got = append(got, string(cause.Reason))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q, want %q", test.projection, got, test.want)
		}
	}
}
