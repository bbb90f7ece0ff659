package templates

import (
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509"
	"encoding/json"
	"hash"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"keyward.dev/keyward/internal/produce/render"
)

// encodedKey is a private key that has yet to be parsed, which is slow for a large one.
type encodedKey struct {
	der  []byte
	work render.Work
}

// firstKeyIn takes the first block for the key, whatever its type.
func firstKeyIn(c *render.Call, text string) (encodedKey, error) {
	blocks, _, err := blocksIn(c, text)
	if err != nil {
		return encodedKey{}, err
	}
	if len(blocks) == 0 {
		return encodedKey{}, render.Errorf("the private key is not PEM")
	}
	work, err := render.KeyWork(len(blocks[0].Bytes))
	return encodedKey{blocks[0].Bytes, work}, err
}

func (k encodedKey) parse() (any, error) {
	if key, err := x509.ParsePKCS8PrivateKey(k.der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(k.der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(k.der); err == nil {
		return key, nil
	}
	return nil, render.Errorf("the first PEM block of the key is not a private key in PKCS#8, PKCS#1 or SEC 1, or is encrypted")
}

func privateKeyToPEM(key any) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return "", render.Errorf("the key is not a private key that PKCS#8 can hold")
	}
	return toPEM("PRIVATE KEY", der), nil
}

func decryptRSA(c *render.Call, scheme, hashName, encrypted, privateKey string) (string, error) {
	if scheme == "None" {
		return encrypted, nil
	}
	if scheme != "RSA-OAEP" {
		return "", render.Errorf("the scheme is neither RSA-OAEP nor None")
	}
	encoded, err := firstKeyIn(c, privateKey)
	if err != nil {
		return "", err
	}
	return c.Costly(encoded.work, func() (string, error) {
		key, err := encoded.parse()
		if err != nil {
			return "", err
		}
		rsaKey, isRSA := key.(*rsa.PrivateKey)
		if !isRSA {
			return "", render.Errorf("the private key is not an RSA key")
		}
		plain, err := rsa.DecryptOAEP(hashNamed(hashName), nil, rsaKey, []byte(encrypted), nil)
		if err != nil {
			return "", render.Errorf("the bytes were not encrypted for this key with that hash; decode them first if they are base64")
		}
		return string(plain), nil
	})
}

func hashNamed(name string) hash.Hash {
	switch name {
	case "SHA1":
		return sha1.New()
	case "SHA512":
		return sha512.New()
	}
	return sha256.New()
}

// jwk has the members that make up a key. The library would also check others, such as
// x5c, and refuse a key that the operator reads.
type jwk struct {
	Kty string `json:"kty"`
	Crv string `json:"crv,omitempty"`
	N   number `json:"n,omitempty"`
	E   number `json:"e,omitempty"`
	X   number `json:"x,omitempty"`
	Y   number `json:"y,omitempty"`
	D   number `json:"d,omitempty"`
	P   number `json:"p,omitempty"`
	Q   number `json:"q,omitempty"`
	DP  number `json:"dp,omitempty"`
	DQ  number `json:"dq,omitempty"`
	QI  number `json:"qi,omitempty"`
}

// number is in base64, of either alphabet and with or without padding.
type number string

var toRawURLEncoding = strings.NewReplacer("+", "-", "/", "_", "=", "")

func (n number) MarshalText() ([]byte, error) {
	return []byte(toRawURLEncoding.Replace(string(n))), nil
}

var errNotJWK = render.Errorf("the argument is not an RSA, EC or Ed25519 key in JWK")

// readJWK returns a key's members, and their JSON as the library reads it.
func readJWK(c *render.Call, text string) (members jwk, plain []byte, err error) {
	if err := c.ChargeForJSON(text); err != nil {
		return jwk{}, nil, err
	}
	if json.Unmarshal([]byte(text), &members) != nil {
		return jwk{}, nil, errNotJWK
	}
	plain, err = json.Marshal(members)
	return members, plain, err
}

func publicKeyOfJWK(c *render.Call, text string) (string, error) {
	members, plain, err := readJWK(c, text)
	if err != nil {
		return "", err
	}
	if members.D != "" {
		return "", render.Errorf("the JWK is a private key; use jwkPrivateKeyPem")
	}
	var key jose.JSONWebKey
	if key.UnmarshalJSON(plain) != nil {
		return "", errNotJWK
	}
	der, err := x509.MarshalPKIXPublicKey(key.Key)
	if err != nil {
		return "", errNotJWK
	}
	return toPEM("PUBLIC KEY", der), nil
}

func privateKeyOfJWK(c *render.Call, text string) (string, error) {
	members, plain, err := readJWK(c, text)
	if err != nil {
		return "", err
	}
	if members.D == "" {
		return "", render.Errorf("the JWK is not a private key; use jwkPublicKeyPem")
	}
	work, err := render.KeyWork(len(plain) * 3 / 4)
	if err != nil {
		return "", err
	}
	return c.Costly(work, func() (string, error) {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(plain) != nil {
			return "", errNotJWK
		}
		return privateKeyToPEM(key.Key)
	})
}
