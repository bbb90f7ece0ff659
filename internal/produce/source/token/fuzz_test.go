package token

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

func FuzzClaims(f *testing.F) {
	for _, seed := range []string{`{"aud":["a"],"iat":1,"exp":2,"kubernetes.io":{"serviceaccount":{"uid":"u"}}}`, `{"iat":1}`, `{"exp":"2"}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		found, isRead := claimsOf(sensitive.FromString("e30." + base64.RawURLEncoding.EncodeToString([]byte(payload)) + ".c2ln"))
		if isRead && (found.Expires == 0 || !json.Valid([]byte(payload))) {
			t.Errorf("%q is read as %+v", payload, found)
		}
		if _, isRead := claimsOf(sensitive.FromString(payload)); isRead && !strings.Contains(payload, ".") {
			t.Errorf("%q is taken for a token", payload)
		}
	})
}
