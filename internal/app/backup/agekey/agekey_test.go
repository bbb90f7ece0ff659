package agekey_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"io"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"keyward.dev/keyward/internal/app/backup/agekey"
)

const passphrase = "open sesame"

func get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// loader has text as its standard input.
func loader(text string) agekey.Loader {
	return agekey.Loader{
		Stdin: strings.NewReader(text), Notify: func(string, ...any) {},
		Passphrase: func(string) (string, error) { return passphrase, nil },
	}
}

var stdin = []string{"-"}

func encrypt(text string, recipients ...age.Recipient) string {
	return string(get(io.ReadAll(get(age.EncryptReader(strings.NewReader(text), recipients...)))))
}

func sshLine(key any) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(get(ssh.NewPublicKey(key))))) + " ann@laptop\n"
}

func checkPair(t *testing.T, public, private string) {
	t.Helper()
	recipients, err := loader(public).Recipients(nil, stdin)
	if err != nil {
		t.Fatal(err)
	}
	identities, err := loader(private).Identities(stdin)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := age.Decrypt(strings.NewReader(encrypt("text", recipients...)), identities...); err != nil {
		t.Fatal(err)
	}
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	classic := get(age.GenerateX25519Identity()) //nolint:staticcheck // It is what age-keygen makes.
	hybrid := get(age.GenerateHybridIdentity())
	edKey := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	rsaKey := get(rsa.GenerateKey(rand.Reader, 2048))
	unsupported := sshLine(&get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)).PublicKey)
	pairs := map[string][2]string{
		"age":          {"# Zoë\n\n" + classic.Recipient().String() + "\n", "# created: today\n" + classic.String() + "\n"},
		"post-quantum": {hybrid.Recipient().String(), hybrid.String()},
		"Ed25519":      {unsupported + sshLine(edKey.Public()), string(pem.EncodeToMemory(get(ssh.MarshalPrivateKey(edKey, ""))))},
		"RSA":          {sshLine(rsaKey.Public()), string(pem.EncodeToMemory(get(ssh.MarshalPrivateKey(rsaKey, ""))))},
	}
	for form, save := range map[string]func(string) string{
		"plain":           func(text string) string { return text },
		"CRLF and a BOM":  func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"trailing spaces": func(text string) string { return strings.ReplaceAll(text, "\n", " \n") },
		"UTF-16": func(text string) string {
			return get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	} {
		for kind, pair := range pairs {
			t.Run(kind+", "+form, func(t *testing.T) { checkPair(t, save(pair[0]), save(pair[1])) })
		}
	}

	t.Run("with a passphrase", func(t *testing.T) {
		checkPair(t, pairs["Ed25519"][0], string(pem.EncodeToMemory(get(ssh.MarshalPrivateKeyWithPassphrase(edKey, "", []byte(passphrase))))))
		lock := get(age.NewScryptRecipient(passphrase))
		lock.SetWorkFactor(4)
		checkPair(t, pairs["age"][0], encrypt(pairs["age"][1], lock))
	})
}

func TestAMistakeIsNamedAndNoKeyIsQuoted(t *testing.T) {
	identity := get(age.GenerateHybridIdentity())
	private, public := identity.String(), identity.Recipient().String()
	failure := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"recipient 1: it is a private key":     failure(loader("").Recipients([]string{private}, nil)),
		"line 2: it is a private key":          failure(loader("# mine\n"+private).Recipients(nil, stdin)),
		"line 2: it is not a whole public key": failure(loader(public+"\n"+public[:60]).Recipients(nil, stdin)),
		"has no recipient":                     failure(loader("# nobody").Recipients(nil, stdin)),
		"larger than 1 MiB":                    failure(loader(strings.Repeat("#", 1<<20+1)).Recipients(nil, stdin)),
		"in place of a file's name":            failure(loader("").Identities([]string{private})),
		"it is a public key":                   failure(loader(public).Identities(stdin)),
		"it is not a whole private key":        failure(loader(private[:len(private)-1]).Identities(stdin)),
		"has no private key":                   failure(loader("").Identities(stdin)),
		"is an encrypted file":                 failure(loader(encrypt("a backup", identity.Recipient())).Identities(stdin)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), private[25:45]) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
