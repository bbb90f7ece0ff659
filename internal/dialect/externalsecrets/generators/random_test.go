package generators

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/produce/value"
)

func countIn(text, characters string) (count int) {
	for _, character := range text {
		if strings.ContainsRune(characters, character) {
			count++
		}
	}
	return count
}

func TestAPasswordHasExactlyWhatItsSpecSays(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	optional := func(most int) *int {
		if random.IntN(3) == 0 {
			return nil
		}
		return new(random.IntN(most))
	}
	made := 0
	for range 3000 {
		spec := api.PasswordSpec{
			Length: random.IntN(70), Digits: optional(13), Symbols: optional(8), NoUpper: random.IntN(2) == 0, AllowRepeat: random.IntN(2) == 0,
			SymbolCharacters: []string{"", "-_", "€£¥§¶•…±", "!!??.."}[random.IntN(4)],
		}
		length, alphabet, symbolSet := spec.Length, value.Lowercase+value.Uppercase, spec.SymbolCharacters
		if length == 0 {
			length = 24
		}
		digits, symbols := length/4, length/4
		if spec.Digits != nil {
			digits = *spec.Digits
		}
		if spec.Symbols != nil {
			symbols = *spec.Symbols
		}
		if spec.NoUpper {
			alphabet = value.Lowercase
		}
		if symbolSet == "" {
			symbolSet = defaultSymbols
		}
		letters := length - digits - symbols
		isPossible := letters >= 0 && (spec.AllowRepeat || letters <= len(alphabet) && digits <= 10 && symbols <= len(distinct(symbolSet)))

		defined, err := definePassword(spec)
		if (err == nil) != isPossible {
			t.Fatalf("%d letters, %d digits and %d symbols of %+v: %v", letters, digits, symbols, spec, err)
		}
		if err != nil {
			continue
		}
		made++
		parts, err := defined.generator.Generate(value.Env{})
		must(t, err)
		got := string(parts["password"].Reveal())
		hasCounts := countIn(got, alphabet) == letters && countIn(got, value.Digits) == digits && countIn(got, symbolSet) == symbols
		if len([]rune(got)) != length || !hasCounts || !spec.AllowRepeat && len(distinct(got)) != length {
			t.Fatalf("%d letters, %d digits and %d symbols of %+v: got %q", letters, digits, symbols, spec, got)
		}
	}
	if made < 1000 {
		t.Errorf("only %d specs were possible", made)
	}
}

func TestSymbolsThatAreLettersOrDigitsNeverRunTheOthersOut(t *testing.T) {
	defined, err := definePassword(api.PasswordSpec{Length: 37, Digits: new(9), Symbols: new(3), NoUpper: true, SymbolCharacters: "abc123-"})
	must(t, err)
	for range 200 {
		parts, err := defined.generator.Generate(value.Env{})
		must(t, err)
		if got := string(parts["password"].Reveal()); len(distinct(got)) != 37 {
			t.Fatalf("got %q", got)
		}
	}
}

func TestEachCharacterOfAPasswordCanBeAnywhere(t *testing.T) {
	for _, allowRepeat := range []bool{false, true} {
		defined, err := definePassword(api.PasswordSpec{Length: 4, AllowRepeat: allowRepeat})
		must(t, err)
		seen := map[string]bool{}
		// The rarest pair has a chance of 1 in 120, so none is missed in practice.
		for range 6000 {
			parts, err := defined.generator.Generate(value.Env{})
			must(t, err)
			for position, character := range string(parts["password"].Reveal()) {
				seen[fmt.Sprint(position, " ", character)] = true
			}
		}
		if want := 4 * (52 + 10 + len(defaultSymbols)); len(seen) != want {
			t.Errorf("allowRepeat=%t: %d of %d pairs of a position and a character", allowRepeat, len(seen), want)
		}
	}
}

func TestPasswordsAreEncodedAndEachKeyHasItsOwn(t *testing.T) {
	b := newBed(t)
	for encoding, decode := range map[string]func(string) ([]byte, error){
		"base64": base64.StdEncoding.DecodeString, "base64url": base64.URLEncoding.DecodeString,
		"base32": base32.StdEncoding.DecodeString, "hex": hex.DecodeString,
	} {
		keys := b.generate("Password", "{length: 22, secretKeys: [db.password, other], encoding: "+encoding+"}")
		decoded, err := decode(keys["db.password"])
		if err != nil || len(decoded) != 22 || len(keys) != 2 || keys["other"] == keys["db.password"] {
			t.Errorf("%s: got %v, %v", encoding, keys, err)
		}
	}
}

func TestOnlyALongPasswordCountsAsUnguessable(t *testing.T) {
	b := newBed(t)
	for spec, want := range map[string]bool{
		"{}":          true,
		"{length: 8}": false,
		"{length: 19, digits: 19, symbols: 0, allowRepeat: true}":                       false,
		"{length: 20, digits: 20, symbols: 0, allowRepeat: true}":                       true,
		"{length: 99, digits: 0, symbols: 99, symbolCharacters: xx, allowRepeat: true}": false,
	} {
		if got := b.resolve("Password", spec).IsUnguessable; got != want {
			t.Errorf("%s: got %t", spec, got)
		}
	}
}

func TestAUUIDIsOfVersion4(t *testing.T) {
	b := newBed(t)
	for kind, spec := range map[string]string{"UUID": "{}", clusterKind: "{kind: UUID, generator: {uuidSpec: {}}}"} {
		if parsed, err := uuid.Parse(b.generate(kind, spec)["uuid"]); err != nil || parsed.Version() != 4 {
			t.Errorf("%s: got %v, %v", kind, parsed, err)
		}
	}
}

func TestSSHKeysAreReadByOpenSSH(t *testing.T) {
	b := newBed(t)
	for _, c := range []struct {
		spec, algorithm, ending string
		bits                    int
	}{
		{"{}", "ssh-rsa", "\n", 2048},
		{"{keySize: 1536, comment: deploy key}", "ssh-rsa", " deploy key\n", 1536},
		{"{keyType: ecdsa}", "ecdsa-sha2-nistp256", "\n", 256},
		{"{keyType: ecdsa, keySize: 521}", "ecdsa-sha2-nistp521", "\n", 521},
		{"{keyType: ecdsa, keySize: 2048}", "ecdsa-sha2-nistp256", "\n", 256},
		{"{keyType: ed25519, keySize: 4096}", "ssh-ed25519", "\n", 0},
	} {
		keys := b.generate("SSHKey", c.spec)
		private, err := ssh.ParseRawPrivateKey([]byte(keys["privateKey"]))
		must(t, err)
		signer, err := ssh.NewSignerFromKey(private)
		must(t, err)
		bits := 0
		switch key := private.(type) {
		case *rsa.PrivateKey:
			bits = key.N.BitLen()
		case *ecdsa.PrivateKey:
			bits = key.Params().BitSize
		}
		want := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))) + c.ending
		if keys["publicKey"] != want || signer.PublicKey().Type() != c.algorithm || bits != c.bits {
			t.Errorf("%s: got %d bits and %q", c.spec, bits, keys["publicKey"])
		}

		if program, err := exec.LookPath("ssh-keygen"); err == nil {
			file := filepath.Join(t.TempDir(), "key")
			must(t, os.WriteFile(file, []byte(keys["privateKey"]), 0o600))
			if derived, err := exec.CommandContext(t.Context(), program, "-y", "-f", file).Output(); err != nil || string(derived) != want {
				t.Errorf("%s: ssh-keygen gives %q, %v", c.spec, derived, err)
			}
		}
	}
}
