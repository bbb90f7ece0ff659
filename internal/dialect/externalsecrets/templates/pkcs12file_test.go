package templates

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/produce/render"
)

// endless is a count that would take hours.
const endless = 1 << 36

func der(value any) []byte {
	encoded, err := asn1.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func raw(value any) asn1.RawValue { return asn1.RawValue{FullBytes: der(value)} }

func explicit(value any) asn1.RawValue {
	return asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: der(value)}
}

// scheme is PBES2 or PBMAC1 with no salt, SHA-1, and AES-128 with an IV of zeros.
func scheme(oid asn1.ObjectIdentifier, iterations int) pkix.AlgorithmIdentifier {
	return pkix.AlgorithmIdentifier{Algorithm: oid, Parameters: raw([]pkix.AlgorithmIdentifier{
		{Algorithm: asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}, Parameters: raw([]any{[]byte{}, iterations})},
		{Algorithm: asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 1, 2}, Parameters: raw(make([]byte, aes.BlockSize))},
	})}
}

// encrypt is for a scheme of one iteration, and the empty password.
func encrypt(plain []byte) []byte {
	key, _ := pbkdf2.Key(sha1.New, "", nil, 1, 16)
	block, _ := aes.NewCipher(key)
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	padded := slices.Concat(plain, bytes.Repeat([]byte{byte(padding)}, padding))
	cipher.NewCBCEncrypter(block, make([]byte, aes.BlockSize)).CryptBlocks(padded, padded)
	return padded
}

func keyBags(iterations int, key []byte) []byte {
	return der([]safeBag{{oidShroudedKey, explicit(protected{scheme(oidPBES2, iterations), encrypt(key)})}})
}

func plainSafe(bags []byte) asn1.RawValue { return raw(contentInfo{oidData, explicit(bags)}) }

func lockedSafe(iterations int, bags []byte) asn1.RawValue {
	content := []any{oidData, scheme(oidPBES2, iterations), asn1.RawValue{Class: asn1.ClassContextSpecific, Bytes: encrypt(bags)}}
	return raw(contentInfo{asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 6}, explicit([]any{0, content})})
}

func TestAPKCS12FileCannotAskForEndlessWork(t *testing.T) {
	// This is an Ed25519 key in PKCS#8, whose seed is zeros.
	key := der([]any{0, pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 3, 101, 112}}, der(make([]byte, 32))})
	visible := plainSafe(keyBags(1, key))
	file := func(mac macData, safes ...asn1.RawValue) []byte {
		return der(pfx{3, contentInfo{oidData, explicit(der(safes))}, mac})
	}
	withMAC := func(algorithm pkix.AlgorithmIdentifier, iterations int) []byte {
		return file(macData{Digest: protected{Algorithm: algorithm}, Iterations: iterations}, visible)
	}
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"in the MAC":         {withMAC(pkix.AlgorithmIdentifier{Algorithm: oidSHA256}, endless), "fewer iterations"},
		"in PBMAC1":          {withMAC(scheme(oidPBMAC1, endless), 1), "fewer iterations"},
		"in a safe":          {file(macData{}, lockedSafe(endless, nil), visible), "fewer iterations"},
		"in the key":         {file(macData{}, plainSafe(keyBags(endless, key))), "fewer iterations"},
		"in a hidden key":    {file(macData{}, lockedSafe(1, keyBags(endless, key))), "no private key outside"},
		"in an earlier key":  {file(macData{}, lockedSafe(1, keyBags(endless, key)), visible), "does not hold one key"},
		"in a later key":     {file(macData{}, visible, lockedSafe(1, keyBags(endless, key))), "does not hold one key"},
		"in a huge key":      {file(macData{}, plainSafe(keyBags(1, make([]byte, 6000)))), "8192 bits"},
		"in a hundred safes": {file(macData{}, append(make([]asn1.RawValue, 99), visible)...), "more than two safes"},
	} {
		inspected, err := inspectPKCS12(c.file)
		if err == nil {
			_, _, err = inspected.open("")
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// Known results count as much as new ones, so a template that passes today still does once its ledger is lost.
func TestTheWorkOfCostlyCallsAddsUp(t *testing.T) {
	costly := render.NewLanguage(map[string]render.Function{"costly": {Do: func(c *render.Call, _ int) (string, error) {
		return c.Costly(3000, func() (string, error) { return "", nil })
	}}})
	salts := &render.Salts{}
	for _, c := range []struct{ source, want string }{
		{`{{ costly 1 }}{{ costly 2 }}{{ costly 1 }}`, "<nil>"},
		{`{{ costly 1 }}{{ costly 2 }}{{ costly 3 }}`, "too many hashes, keys and PKCS#12 files"},
	} {
		program, err := costly.NewParser().Parse(c.source)
		if err != nil {
			t.Fatal(err)
		}
		salts = &render.Salts{Known: salts.Used}
		if _, err := render.NewSession(render.Effort{}, salts).Execute(render.Place{Key: "a"}, program, nil); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v", c.source, err)
		}
	}
}
