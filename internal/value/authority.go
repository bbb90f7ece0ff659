package value

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	"keyward.dev/keyward/internal/sensitive"
)

// Authority is a CA that can sign.
type Authority struct {
	// chain starts with its own certificate.
	chain []*x509.Certificate
	key   crypto.Signer
	// Bundle is the roots that verify what it signs.
	Bundle sensitive.Value
}

// ParseAuthority reads a CA from PEM text. bundle may be empty.
func ParseAuthority(certificate, privateKey, bundle sensitive.Value) (*Authority, error) {
	chain, err := ParseCertificates(certificate.Reveal())
	if err != nil {
		return nil, err
	}
	key, err := ParsePrivateKey(privateKey.Reveal())
	if err != nil {
		return nil, err
	}
	own := chain[0]
	if !own.IsCA || own.KeyUsage != 0 && own.KeyUsage&x509.KeyUsageCertSign == 0 {
		return nil, errors.New("its certificate is not that of a CA")
	}
	if !matches(own, key) {
		return nil, errors.New("its private key does not belong to its certificate")
	}
	// A bundle that has nothing to do with this CA is someone's list for another purpose.
	top := chain[len(chain)-1]
	roots, _ := ParseCertificates(bundle.Reveal())
	if !slices.ContainsFunc(roots, func(root *x509.Certificate) bool { return root.Equal(top) || signedBy(top, root) }) {
		roots = []*x509.Certificate{top}
	}
	return &Authority{chain, key, EncodeCertificates(roots)}, nil
}

// namings is the ways in which a Secret may hold a CA: Kubernetes', secretgen's,
// and that of a value called ca.
var namings = []struct{ certificate, privateKey, bundle string }{
	{"tls.crt", "tls.key", "tls.bundle.crt"},
	{"crt.pem", "key.pem", ""},
	{"ca.crt", "ca.key", "ca.bundle.crt"},
}

// AuthorityIn finds a CA in the data of a Secret.
func AuthorityIn(data sensitive.Data) (authority *Authority, err error) {
	for _, naming := range namings {
		if data[naming.certificate].Len() == 0 || data[naming.privateKey].Len() == 0 {
			continue
		}
		bundle, present := data[naming.bundle]
		if !present {
			bundle = data["ca.crt"]
		}
		if authority, err = ParseAuthority(data[naming.certificate], data[naming.privateKey], bundle); err == nil {
			return authority, nil
		}
	}
	if err == nil {
		err = errors.New("it needs the keys tls.crt and tls.key, crt.pem and key.pem, or ca.crt and ca.key")
	}
	return nil, err
}

// ParseCertificates reads the certificates of PEM text, of which there must be one at least.
func ParseCertificates(text []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, errors.New("a certificate is malformed")
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("there is no certificate in PEM form")
	}
	return certificates, nil
}

// EncodeCertificates writes certificates as PEM text.
func EncodeCertificates(certificates []*x509.Certificate) sensitive.Value {
	var text []byte
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return sensitive.New(text)
}

// Bundle joins the current certificate of a root with those of its former ones
// that are still valid. until is when the first of those expires, or zero.
func Bundle(now time.Time, current sensitive.Value, former []sensitive.Value) (bundle sensitive.Value, until time.Time) {
	roots, _ := ParseCertificates(current.Reveal())
	for _, text := range former {
		chain, err := ParseCertificates(text.Reveal())
		if err != nil || !chain[0].IsCA || !now.Before(chain[0].NotAfter) || slices.ContainsFunc(roots, chain[0].Equal) {
			continue
		}
		if roots = append(roots, chain[0]); until.IsZero() || chain[0].NotAfter.Before(until) {
			until = chain[0].NotAfter
		}
	}
	return EncodeCertificates(roots), until
}

func signedBy(certificate, issuer *x509.Certificate) bool {
	return bytes.Equal(certificate.RawIssuer, issuer.RawSubject) &&
		issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

func matches(certificate *x509.Certificate, key crypto.Signer) bool {
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && public.Equal(certificate.PublicKey)
}
