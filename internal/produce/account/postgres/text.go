package postgres

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/account"
)

// quote makes an identifier of any name.
func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal makes a string constant that means the same whatever standard_conforming_strings is. ALTER ROLE takes no parameters.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

func isPrintableASCII(password sensitive.Value) bool {
	return !slices.ContainsFunc(password.Reveal(), func(b byte) bool { return b < ' ' || b > '~' })
}

const iterations = 4096

// verifier returns a password as PostgreSQL stores it (RFC 5802), which may be logged because it cannot log in.
// The salt comes from the role's name, because a pooler's login breaks if the same password gets a new one.
func verifier(login account.Login) string {
	digest := sha256.Sum256([]byte("keyward.dev/account\x00" + login.Username))
	salt := digest[:16]
	// This fails only for lengths that are not these.
	salted, _ := pbkdf2.Key(sha256.New, string(login.Password.Reveal()), salt, iterations, sha256.Size)
	keyFor := func(side string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(side + " Key"))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(keyFor("Client")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(keyFor("Server")))
}
