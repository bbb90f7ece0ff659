package value_test

import (
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

var env = value.Env{NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return spec.Generate() }}

func text(t *testing.T, g value.Generator) string {
	t.Helper()
	parts, err := g.Generate(env)
	if err != nil {
		t.Fatal(err)
	}
	return string(parts[value.Whole].Reveal())
}

func count(password, of string) (n int) {
	for _, r := range password {
		if strings.ContainsRune(of, r) {
			n++
		}
	}
	return n
}

func TestPasswordsKeepTheirRules(t *testing.T) {
	sets := []string{value.Lowercase, value.Uppercase, value.Digits, "!é→🔑"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var classes []value.Class
		var draws []value.Draw
		allowed, exclude, total := "", []string{"", "O0Il1", "é!012345678"}[random.IntN(3)], 0
		for _, i := range random.Perm(len(sets))[:1+random.IntN(len(sets))] {
			classes, allowed = append(classes, value.Class{Characters: sets[i]}), allowed+sets[i]
			draws = append(draws, value.Draw{Count: 1 + random.IntN(5), From: sets[i]})
			total += draws[len(draws)-1].Count
		}

		classed, err := value.NewClassedPassword(total, exclude, classes...)
		drawn, drawnErr := value.NewPassword(draws...)
		if err != nil || drawnErr != nil {
			t.Fatalf("seed %d: %v, %v", seed, err, drawnErr)
		}
		a, b := text(t, classed), text(t, drawn)
		if utf8.RuneCountInString(a) != total || count(a, allowed) != total || count(a, exclude) > 0 || utf8.RuneCountInString(b) != total {
			t.Fatalf("seed %d: %q and %q, for %d of %q less %q", seed, a, b, total, allowed, exclude)
		}
		for _, draw := range draws {
			if count(a, draw.From) == 0 || count(b, draw.From) != draw.Count {
				t.Fatalf("seed %d: %q and %q, for %+v", seed, a, b, draw)
			}
		}
	}
}

// There are 64 passwords of four characters from a, 0 and 1 that have both
// classes. Placing one of each class and filling in the rest would favour some by
// a third, as would the repeat in "001". Eight deviations never happen by luck.
func TestPasswordsAreDrawnWithoutBias(t *testing.T) {
	g, err := value.NewClassedPassword(4, "", value.Class{Characters: "a"}, value.Class{Characters: "001"})
	if err != nil {
		t.Fatal(err)
	}
	const possible, each = 81 - 1 - 16, 1500
	seen := map[string]int{}
	for range possible * each {
		seen[text(t, g)]++
	}
	for password, n := range seen {
		if len(seen) != possible || math.Abs(float64(n-each)) > 8*math.Sqrt(each) {
			t.Fatalf("%q came %d times, want about %d; %d of %d passwords came", password, n, each, len(seen), possible)
		}
	}
}

func TestBytes(t *testing.T) {
	for encoding, decode := range map[string]func(string) ([]byte, error){
		"hex": hex.DecodeString, "base64": base64.StdEncoding.DecodeString, "base64url": base64.RawURLEncoding.DecodeString,
		"raw": func(s string) ([]byte, error) { return []byte(s), nil },
	} {
		g, err := value.NewBytes(100, encoding)
		if err != nil {
			t.Fatal(err)
		}
		one := text(t, g)
		if raw, err := decode(one); err != nil || len(raw) != 100 || one == text(t, g) {
			t.Errorf("%s: %d bytes, %v", encoding, len(raw), err)
		}
	}
}

func TestAPublicKeyFollowsFromItsPrivateKey(t *testing.T) {
	for algorithm, bits := range map[value.Algorithm]int{value.RSA: 2048, value.ECDSA: 521, value.Ed25519: 0} {
		spec, err := value.NewKeySpec(algorithm, bits)
		if err != nil {
			t.Fatal(err)
		}
		for _, pair := range []value.KeyPair{{Key: spec, Format: value.PKCS8}, {Key: spec, Format: value.OpenSSH, SSH: true, Comment: "me"}} {
			parts, err := pair.Generate(env)
			if err != nil || !pair.Complete(sensitive.Data{value.PartPrivateKey: parts[value.PartPrivateKey]}).Equal(parts) {
				t.Errorf("%s: not completed, %v", pair.Parameters(), err)
			}
			if _, comment, _, _, err := ssh.ParseAuthorizedKey(parts[value.PartPublicKey].Reveal()); pair.SSH && (err != nil || comment != "me") {
				t.Errorf("%s: comment %q, %v", pair.Parameters(), comment, err)
			}
		}
	}
}

// A ledger holds these. Another wording would show every value as out of date.
func TestParametersStayTheSame(t *testing.T) {
	spec, _ := value.NewKeySpec(value.RSA, 0)
	password, _ := value.NewClassedPassword(8, "", value.Class{Characters: "ba"}, value.Class{Characters: "1"})
	bytes, _ := value.NewBytes(16, "hex")
	for want, g := range map[string]value.Generator{
		`password 8 of "1ab" with each of ["1" "ab"]`: password,
		`bytes 16 hex`:                    bytes,
		`uuid`:                            value.UUID{},
		`key RSA-3072 PKCS8 ssh=false ""`: value.KeyPair{Key: spec, Format: value.PKCS8},
		`certificate ca=true organization=[] usages=[] 0s RSA-3072 PKCS8`: value.Certificate{IsCA: true, Key: spec, KeyFormat: value.PKCS8},
	} {
		if got := g.Parameters(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
