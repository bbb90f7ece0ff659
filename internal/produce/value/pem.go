package value

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/sensitive"
)

const (
	// maxCertificates is about seven times the public roots that browsers trust.
	maxCertificates = 1024
	// maxRSABits is the most that Go's TLS accepts. The cost of using a key grows
	// with the cube of its size, and a tenant chooses the key.
	maxRSABits = 8192
	// maxKeyBytes is above the size of such a key in any of the formats.
	maxKeyBytes = 10 << 10
)

var (
	errNoKey       = errors.New("there is no unencrypted RSA, ECDSA or Ed25519 private key in PEM form")
	errKeyDamaged  = errors.New("the private key is damaged, or is not an RSA, ECDSA or Ed25519 key; supply it again in PEM form")
	errKeyTooLarge = fmt.Errorf("the private key is too large; use an RSA key of at most %d bits", maxRSABits)
)

// ParseCertificates reads the certificates of PEM text. There must be one at
// least, and none may be damaged.
func ParseCertificates(text []byte) ([]*x509.Certificate, error) {
	certificates, err := readableCertificates(text)
	if err != nil {
		return nil, err
	}
	return certificates, nil
}

// readableCertificates returns the certificates that can be read, also beside an
// error about one that cannot.
func readableCertificates(text []byte) (certificates []*x509.Certificate, firstErr error) {
	position := 0
	for block := range pemtext.Blocks(text) {
		if !strings.HasSuffix(block.Type, "CERTIFICATE") {
			continue
		}
		position++
		if position > maxCertificates {
			return certificates, fmt.Errorf("there are more than %d certificates", maxCertificates)
		}
		certificate, err := certificateIn(block)
		if err == nil {
			certificates = append(certificates, certificate)
		} else if firstErr == nil {
			firstErr = fmt.Errorf("certificate %d %w", position, err)
		}
	}
	if position == 0 {
		return nil, errors.New("there is no certificate in PEM form")
	}
	return certificates, firstErr
}

var errMalformed = errors.New("is malformed; replace or remove it")

// certificateIn drops the parser's error, which may quote its input.
func certificateIn(block pemtext.Block) (*x509.Certificate, error) {
	if block.Damaged {
		return nil, errors.New("is damaged: its PEM block is cut short or is not base64; supply it again")
	}
	if block.Type != "CERTIFICATE" {
		return nil, errors.New("is not in a plain CERTIFICATE block; convert it with `openssl x509`")
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, errMalformed
	}
	return certificate, nil
}

// EncodeCertificates writes certificates as PEM text.
func EncodeCertificates(certificates []*x509.Certificate) sensitive.Value {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return sensitive.New(text)
}

// ParsePrivateKey reads the first unencrypted private key of PEM text, in PKCS#8,
// PKCS#1, SEC 1 or OpenSSH form.
func ParsePrivateKey(text []byte) (crypto.Signer, error) {
	for block := range pemtext.Blocks(text) {
		if strings.HasSuffix(block.Type, "PRIVATE KEY") && !isEncrypted(block) {
			return privateKeyIn(block)
		}
	}
	return nil, errNoKey
}

func isEncrypted(block pemtext.Block) bool {
	return block.Type == "ENCRYPTED PRIVATE KEY" || strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED")
}

func privateKeyIn(block pemtext.Block) (crypto.Signer, error) {
	if len(block.Bytes) > maxKeyBytes || isOversizedRSA(block.Bytes) {
		return nil, errKeyTooLarge
	}
	// The parser's error is dropped, as it may quote the key.
	key, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(&block.Block))
	if _, encrypted := errors.AsType[*ssh.PassphraseMissingError](err); encrypted {
		return nil, errNoKey
	}
	if pointer, ok := key.(*ed25519.PrivateKey); ok {
		key = *pointer
	}
	signer, ok := key.(crypto.Signer)
	if err != nil || !ok {
		return nil, errKeyDamaged
	}
	return signer, nil
}

// isOversizedRSA looks into a key before the parser does, which can spend seconds
// on a short one that has one huge prime.
func isOversizedRSA(encoded []byte) bool {
	n, p, q := numbersOfOpenSSH(encoded)
	if n == nil {
		n, p, q = numbersOfPKCS(encoded)
	}
	return n != nil && (n.BitLen() > maxRSABits || max(p.BitLen(), q.BitLen()) > maxRSABits/2)
}

// numbersOfPKCS returns the modulus and primes of an RSA key in PKCS#1 or PKCS#8 form, or nil.
func numbersOfPKCS(der []byte) (n, p, q *big.Int) {
	var pkcs8 struct {
		Version   int
		Algorithm asn1.RawValue
		Key       []byte
	}
	if _, err := asn1.Unmarshal(der, &pkcs8); err == nil {
		der = pkcs8.Key
	}
	var key struct{ Version, N, E, D, P, Q *big.Int }
	if _, err := asn1.Unmarshal(der, &key); err != nil {
		return nil, nil, nil
	}
	return key.N, key.P, key.Q
}

// numbersOfOpenSSH does the same for the form that OpenSSH's PROTOCOL.key describes.
func numbersOfOpenSSH(encoded []byte) (n, p, q *big.Int) {
	var file struct {
		Cipher, KDF, KDFOptions string
		Count                   uint32
		Public, Private         []byte
		Rest                    []byte `ssh:"rest"`
	}
	var key struct {
		Check               uint64
		Type                string
		N, E, D, Iqmp, P, Q *big.Int
		Rest                []byte `ssh:"rest"`
	}
	encoded, isOpenSSH := bytes.CutPrefix(encoded, []byte("openssh-key-v1\x00"))
	if !isOpenSSH || ssh.Unmarshal(encoded, &file) != nil || ssh.Unmarshal(file.Private, &key) != nil || key.Type != ssh.KeyAlgoRSA {
		return nil, nil, nil
	}
	return key.N, key.P, key.Q
}

// IndexOfKey returns the position of the first certificate that is for key, or -1.
func IndexOfKey(certificates []*x509.Certificate, key crypto.Signer) int {
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	if !ok {
		return -1
	}
	return slices.IndexFunc(certificates, func(certificate *x509.Certificate) bool { return public.Equal(certificate.PublicKey) })
}
