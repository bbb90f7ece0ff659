package value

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
	"strings"

	"golang.org/x/crypto/ssh"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Algorithm is a kind of key.
type Algorithm string

// The algorithms.
const (
	RSA     Algorithm = "RSA"
	ECDSA   Algorithm = "ECDSA"
	Ed25519 Algorithm = "Ed25519"
)

// KeySpec is an algorithm and a size that NewKeySpec has accepted.
type KeySpec struct {
	algorithm Algorithm
	bits      int
}

var curves = map[int]elliptic.Curve{256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}

// NewKeySpec checks a size in bits. Zero is the algorithm's default.
func NewKeySpec(algorithm Algorithm, bits int) (KeySpec, error) {
	switch {
	case algorithm == RSA && bits == 0:
		bits = 3072
	case algorithm == ECDSA && bits == 0:
		bits = 256
	case algorithm == RSA && (bits == 2048 || bits == 3072 || bits == 4096):
	case algorithm == ECDSA && curves[bits] != nil:
	case algorithm == Ed25519 && bits == 0:
	default:
		return KeySpec{}, fmt.Errorf("there is no %s key of size %d; RSA has 2048, 3072 and 4096, ECDSA has 256, 384 and 521, and Ed25519 takes no size", algorithm, bits)
	}
	return KeySpec{algorithm, bits}, nil
}

// NewRSAKeySpec is NewKeySpec for another tool's manifests, which can ask for unusual sizes.
func NewRSAKeySpec(bits int) (KeySpec, error) {
	const least, most = 1024, 8192
	if bits < least || bits > most {
		return KeySpec{}, fmt.Errorf("there is no RSA key of size %d; use from %d to %d", bits, least, most)
	}
	return KeySpec{RSA, bits}, nil
}

func (k KeySpec) String() string { return fmt.Sprintf("%s-%d", k.algorithm, k.bits) }

// Slow reports whether Generate can take seconds.
func (k KeySpec) Slow() bool { return k.algorithm == RSA }

// Generate makes a key.
func (k KeySpec) Generate() (crypto.Signer, error) {
	switch k.algorithm {
	case RSA:
		return rsa.GenerateKey(rand.Reader, k.bits)
	case ECDSA:
		return ecdsa.GenerateKey(curves[k.bits], rand.Reader)
	default:
		_, key, err := ed25519.GenerateKey(rand.Reader)
		return key, err
	}
}

// KeyFormat is how a private key is written.
type KeyFormat string

// The formats. PKCS1 is for RSA keys only.
const (
	PKCS8   KeyFormat = "PKCS8"
	PKCS1   KeyFormat = "PKCS1"
	OpenSSH KeyFormat = "OpenSSH"
)

func (f KeyFormat) encode(key crypto.Signer, comment string) (sensitive.Value, error) {
	block, err := &pem.Block{Type: "PRIVATE KEY"}, error(nil)
	if rsaKey, isRSA := key.(*rsa.PrivateKey); f == PKCS1 && isRSA {
		block = &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rsaKey)}
	} else if f == OpenSSH {
		block, err = ssh.MarshalPrivateKey(key, comment)
	} else {
		block.Bytes, err = x509.MarshalPKCS8PrivateKey(key)
	}
	if err != nil {
		return sensitive.Value{}, err
	}
	return sensitive.New(pem.EncodeToMemory(block)), nil
}

// KeyPair generates a private key and its public key.
type KeyPair struct {
	Key    KeySpec
	Format KeyFormat
	// SSH writes the public key as a line of authorized_keys, and not as PEM.
	SSH     bool
	Comment string
}

func (KeyPair) Parts() []string { return []string{PartPrivateKey, PartPublicKey} }

func (k KeyPair) Parameters() string {
	return fmt.Sprintf("key %s %s ssh=%t %q", k.Key, k.Format, k.SSH, k.Comment)
}

func (k KeyPair) Generate(env Env) (sensitive.Data, error) {
	key, err := env.NewKey(k.Key)
	if err != nil {
		return nil, err
	}
	private, err := k.Format.encode(key, k.Comment)
	if err != nil {
		return nil, err
	}
	public, err := k.publicOf(key)
	return sensitive.Data{PartPrivateKey: private, PartPublicKey: public}, err
}

// Complete implements Completer.
func (k KeyPair) Complete(known sensitive.Data) sensitive.Data {
	key, err := ParsePrivateKey(known[PartPrivateKey].Reveal())
	if err != nil {
		return nil
	}
	public, err := k.publicOf(key)
	if err != nil {
		return nil
	}
	return sensitive.Data{PartPrivateKey: known[PartPrivateKey], PartPublicKey: public}
}

func (k KeyPair) publicOf(key crypto.Signer) (sensitive.Value, error) {
	if !k.SSH {
		der, err := x509.MarshalPKIXPublicKey(key.Public())
		return sensitive.New(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), err
	}
	public, err := ssh.NewPublicKey(key.Public())
	if err != nil {
		return sensitive.Value{}, err
	}
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	return sensitive.FromString(strings.TrimSpace(line+" "+k.Comment) + "\n"), nil
}
