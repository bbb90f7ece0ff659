package spec

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"maps"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

const (
	// maxKeysChecked bounds the private keys of one source that are compared with its certificates.
	maxKeysChecked = 64
	// maxKeysListed bounds those that a warning names.
	maxKeysListed = 10
	// maxCurveKey is more than an elliptic curve's key takes in DER. Only those
	// are parsed, since parsing a large RSA key is slow.
	maxCurveKey = 300
)

// privateKey is one in PEM, and the key of the source that holds it.
type privateKey struct {
	name string
	der  []byte
	// public is nil for an RSA key.
	public crypto.PublicKey
}

// CAKeyWarnings warns if a projection sends the private key of a certificate authority.
// A key is known as one by its certificate, which may be under any key of the source.
func CAKeyWarnings(source *kube.Object, projection Projection) []*problem.Problem {
	keys := privateKeysSent(source, projection)
	if len(keys) == 0 {
		return nil
	}
	authorities := authoritiesIn(source)
	var names []string
	for _, key := range keys {
		if slices.ContainsFunc(authorities, key.belongsTo) {
			names = append(names, key.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []*problem.Problem{problem.Stall(problem.Doubtful,
		"%s holds the private key of a certificate authority in %s, so whoever can read a copy can issue certificates; send only the certificate, unless that is meant",
		source.Ref, problem.List(slices.Compact(names), maxKeysListed))}
}

func privateKeysSent(source *kube.Object, projection Projection) (keys []privateKey) {
	for _, name := range slices.Sorted(maps.Keys(source.Data)) {
		content := source.Data[name].Reveal()
		if !bytes.Contains(content, []byte("PRIVATE KEY-----")) {
			continue
		}
		if _, sent := projection.NameOf(name); !sent {
			continue
		}
		for _, der := range pemBlocks(content, "PRIVATE KEY") {
			if len(keys) < maxKeysChecked {
				keys = append(keys, privateKey{name: name, der: der, public: publicCurveKey(der)})
			}
		}
	}
	return keys
}

func authoritiesIn(source *kube.Object) (authorities []*x509.Certificate) {
	for _, content := range source.Data {
		for _, der := range pemBlocks(content.Reveal(), "CERTIFICATE") {
			if certificate, err := x509.ParseCertificate(der); err == nil && certificate.IsCA {
				authorities = append(authorities, certificate)
			}
		}
	}
	return authorities
}

// pemBlocks returns the content of the blocks whose type ends in suffix.
func pemBlocks(text []byte, suffix string) (blocks [][]byte) {
	for block := range pemtext.Blocks(text) {
		if !block.Damaged && strings.HasSuffix(block.Type, suffix) {
			blocks = append(blocks, block.Bytes)
		}
	}
	return blocks
}

func publicCurveKey(der []byte) crypto.PublicKey {
	if len(der) > maxCurveKey {
		return nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key.Public()
	}
	key, _ := x509.ParsePKCS8PrivateKey(der) // A key that cannot be read is nil, and so no signer.
	if signer, ok := key.(crypto.Signer); ok {
		return signer.Public()
	}
	return nil
}

func (k privateKey) belongsTo(certificate *x509.Certificate) bool {
	switch public := certificate.PublicKey.(type) {
	case *rsa.PublicKey:
		// Both PKCS#1 and PKCS#8 hold the modulus as it is, after a short header.
		const header = 64
		modulus := public.N.Bytes()
		return bytes.Contains(k.der[:min(len(k.der), header+len(modulus))], modulus)
	case interface{ Equal(crypto.PublicKey) bool }:
		return public.Equal(k.public)
	}
	return false
}
