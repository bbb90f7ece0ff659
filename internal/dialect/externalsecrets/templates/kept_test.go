package templates_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/render"
)

// refresher renders as an engine does, which keeps the salts from one rendering to the next.
type refresher struct {
	t     *testing.T
	known sensitive.Data
	now   time.Time
}

func newRefresher(t *testing.T) *refresher {
	return &refresher{t: t, now: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)}
}

func (r *refresher) render(effort render.Effort, spec *api.Template, keys texts) texts {
	r.t.Helper()
	salts := &render.Salts{Key: sensitive.FromString("key"), Known: r.known, Now: r.now}
	output, err := parse(r.t, spec).Render(effort, dataOf(keys), salts)
	must(r.t, err)
	r.known = salts.Used
	return textsOf(output.Data)
}

// The operator rewrites a Secret at each refresh if its template has a salted or random function.
func TestRandomResultsStayWhileTheirInputsAreEqual(t *testing.T) {
	leaf := newChain(t)[0]
	keys := texts{"in": "the first input", "crt": leaf.pem, "key": leaf.key}
	for _, call := range []string{
		`randAlphaNum (len .in)`, `randAlpha (len .in)`, `randAscii (len .in)`, `randNumeric (len .in)`, `randBytes (len .in)`,
		`randInt (len .in) 4000000000000000000`, `shuffle .in`, `encryptAES "key" .in`, `bcrypt .in`, `htpasswd "user" .in`,
		`(genCAWithKey .in 30 .key).Cert`, `(genSelfSignedCertWithKey "a" nil (list .in) 30 .key).Cert`,
		`pemToPkcs12Pass .crt .key .in`, `fullPemToPkcs12Pass .crt .key .in`, `pemTruststoreToPKCS12Pass .crt .in`,
		`uuidv4`, `genPrivateKey "ed25519"`, `pemToPkcs12 .crt .key`,
	} {
		r, action := newRefresher(t), "{{ "+call+" }}"
		spec := &api.Template{Data: texts{"b": action + "\x00" + action, "c": action}}
		first := r.render(render.Effort{}, spec, keys)
		if one, other, _ := strings.Cut(first["b"], "\x00"); one == other || one == first["c"] {
			t.Errorf("two calls of %s give the same", call)
		}

		// Once they are known, none is slow.
		r.now = r.now.Add(time.Hour)
		changed := maps.Clone(keys)
		changed["unused"] = "new"
		if again := r.render(render.Quick(), spec, changed); !maps.Equal(first, again) {
			t.Errorf("%s has changed at a refresh", call)
		}
		edited := r.render(render.Effort{}, &api.Template{Data: texts{"a": action, "c": "text " + action}}, keys)
		if edited["c"] != "text "+first["c"] {
			t.Errorf("%s has changed with an edit", call)
		}
		changed["in"] = "another, longer input"
		if isSame := r.render(render.Effort{}, &api.Template{Data: texts{"c": action}}, changed)["c"] == first["c"]; isSame == strings.Contains(call, ".in") {
			t.Errorf("%s does not follow its input", call)
		}
	}
}

func TestEachKeyOfAYAMLMapKeepsItsOwnResults(t *testing.T) {
	const (
		shared = "{{- $shared := uuidv4 }}\nd: {{ $shared }}\n"
		each   = "{{ range $user, $_ := . }}{{ $user }}: {{ uuidv4 }}\n{{ end }}"
	)
	r := newRefresher(t)
	first := r.render(render.Quick(), literal("b: {{ uuidv4 }}\nc: |\n  x: {{ uuidv4 }}\n"+shared+each), texts{"zoe": ""})
	edited := r.render(render.Quick(), literal("{{ $new := uuidv4 }}a: {{ uuidv4 }}\nc: |\n  x: {{ uuidv4 }}\nb: {{ uuidv4 }}\n"+shared+each), texts{"ann": "", "zoe": ""})
	for key, want := range first {
		if edited[key] != want {
			t.Errorf("%s has changed", key)
		}
	}
	if moved := r.render(render.Quick(), &api.Template{Data: texts{"b": "{{ uuidv4 }}"}}, nil); moved["b"] != first["b"] || len(r.known) != 1 {
		t.Errorf("moving a key into data has changed it, or has left %d results", len(r.known))
	}
}

func TestAHashThatTheSecretAlreadyHasIsUsedAgain(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("pw"), bcrypt.MinCost)
	must(t, err)
	published := dataOf(texts{"out": "app:" + string(hash)})
	output, err := parse(t, inKey(`{{ htpasswd "app" .pw }}`)).Render(render.Effort{}, dataOf(texts{"pw": "pw"}), &render.Salts{Published: published})
	if err != nil || !output.Data.Equal(published) {
		t.Errorf("got %v, %v", textsOf(output.Data), err)
	}
}

func TestTheClockStandsUntilTheKeysChange(t *testing.T) {
	r := newRefresher(t)
	spec := inKey(`{{ dateInZone "15:04" now "UTC" }} {{ dateInZone "15:04" "not a time" "UTC" }} {{ ago 1893553440 }} {{ durationRound (toDate "2006" "2027") }}`)
	for _, step := range []struct{ key, want string }{{"1", "03:04 03:04 5s 3y"}, {"1", "03:04 03:04 5s 3y"}, {"2", "05:04 05:04 2h0m5s 3y"}} {
		if got := r.render(render.Quick(), spec, texts{"a": step.key})["out"]; got != step.want {
			t.Errorf("at %v: got %q, want %q", r.now, got, step.want)
		}
		r.now = r.now.Add(time.Hour)
	}
}

func TestAKeptCertificateIsMadeAgainBeforeItExpires(t *testing.T) {
	r, keys := newRefresher(t), texts{"key": newChain(t)[0].key}
	spec := inKey(`{{ $ca := genCAWithKey "ca" 30 .key }}{{ (genSignedCertWithKey "app" nil (list "app.test") 90 $ca .key).Cert }}{{ $ca.Cert }}`)
	former := r.render(render.Effort{}, spec, keys)["out"]
	for day := 1; day <= 41; day++ {
		r.now = r.now.Add(24 * time.Hour)
		got := r.render(render.Effort{}, spec, keys)["out"]
		if isNew := got != former; isNew != (day%20 == 0) {
			t.Fatalf("on day %d: new is %t", day, isNew)
		}
		former = got
	}
	block, rest := pem.Decode([]byte(former))
	leaf, err := x509.ParseCertificate(block.Bytes)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(rest)
	_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "app.test"})
	must(t, err)
}

func TestSlowFunctionsGiveUpBeforeTheyRun(t *testing.T) {
	leaf := newChain(t)[0]
	keys := texts{"crt": leaf.pem, "key": leaf.key}
	keys["p12"] = rendered(t, `{{ pemToPkcs12 .crt .key | b64dec }}`, keys)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, call := range []string{
		`bcrypt "a"`, `htpasswd "a" "b"`, `genPrivateKey "rsa"`, `genPrivateKey "dsa"`, `derivePassword 1 "pin" "a" "b" "c"`, `genCA "a" 1`,
		`genSelfSignedCert "a" nil nil 1`, `genCAWithKey "a" 1 .key`, `buildCustomCert (b64enc .crt) (b64enc .key)`, `pemToPkcs12 .crt .key`,
		`pkcs12key .p12`, `pkcs12cert .p12`, `rsaDecrypt "RSA-OAEP" "SHA1" "a" .key`, `jwkPrivateKeyPem "{\"d\": \"a\"}"`, `randAlpha 20000`, `repeat 3000000 "a" | upper | len`,
	} {
		template, salts := parse(t, inKey("{{ "+call+" }}")), &render.Salts{}
		if _, err := template.Render(render.Quick(), dataOf(keys), salts); !errors.Is(err, render.ErrSlow) || len(salts.Used) > 0 {
			t.Errorf("%s at once: %v", call, err)
		}
		if _, err := template.Render(render.Until(cancelled), dataOf(keys), salts); !errors.Is(err, context.Canceled) {
			t.Errorf("%s after its cancellation: %v", call, err)
		}
	}
}
