package sensitive_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func TestCensor(t *testing.T) {
	values := sensitive.Data{
		"url":    sensitive.FromString("postgres://app:horsebattery@db/shop"),
		"header": sensitive.FromString("Basic " + base64.StdEncoding.EncodeToString([]byte("robot:staplecorrect"))),
		"pin":    sensitive.FromString("user=ann;pin=731"),
	}
	for text, want := range map[string]string{
		"horsebattery is too weak":                   "[redacted] is too weak",
		"Horsebattery is too weak":                   "[redacted] is too weak",
		"myhorsebatterys is too weak":                "[redacted] is too weak",
		"Xstaplecorrect has leaked":                  "[redacted] has leaked",
		`key "url" starts with "hor"`:                `key "url" starts with [redacted]`,
		"staplecorrect has leaked":                   "[redacted] has leaked",
		"731 is shorter than 12 characters":          "[redacted] is shorter than 12 characters",
		"its digest 5e884898da28 is known":           "its digest [redacted] is known",
		"label example.test/team is required on db1": "label example.test/team is required on db1",
		"it reads h o r s e b a t here":              "it reads [redacted] here",
		"[redacted] is too weak":                     "[redacted] is too weak",
	} {
		if got := sensitive.Censor(text, []string{"url", "db1"}, values); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestCensorHidesAnyPartInAnyForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	plain := func(text string) string { return text }
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	inHex := func(text string) string { return hex.EncodeToString([]byte(text)) }
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	for range 500 {
		alphabet := []string{"bcdfgjkmpqvxz", "abcXYZ019", "abcXYZ019!#%+-.:=?@^_~"}[random.IntN(3)]
		password := make([]byte, 8+random.IntN(24))
		for i := range password {
			password[i] = alphabet[random.IntN(len(alphabet))]
		}
		start := random.IntN(len(password) - 5)
		part := string(password[start : start+6+random.IntN(len(password)-start-5)])
		for _, stored := range []func(string) string{plain, encode, inHex, url.QueryEscape} {
			values := sensitive.Data{"key": sensitive.FromString("Basic " + stored("app:"+string(password)))}
			for _, quoted := range []func(string) string{plain, strings.ToUpper, encode, inHex, digest} {
				if got := sensitive.Censor("refused: '"+quoted(part)+"' is weak", nil, values); strings.Contains(got, quoted(part)) {
					t.Fatalf("a part of %q shows in %q", password, got)
				}
			}
		}
	}
}
