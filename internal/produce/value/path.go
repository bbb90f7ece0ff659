package value

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxSignatureChecks bounds the search for one path. A path takes one check for
// each of its certificates, and real ones have up to five.
const maxSignatureChecks = 16

// pathFinder follows signatures from a certificate up to its root. x509.Verify
// does that too, but it does not say why a path fails, and it refuses paths that
// OpenSSL and Java accept.
type pathFinder struct {
	checked map[[2]*x509.Certificate]bool
	// err is set once a limit has cut the search short.
	err error
}

// pathFrom returns start, its issuer among candidates, and so on, until there is
// no other or isAnchor is true of the last.
func (f *pathFinder) pathFrom(start *x509.Certificate, candidates []*x509.Certificate, isAnchor func(*x509.Certificate) bool) []*x509.Certificate {
	path := []*x509.Certificate{start}
	for last := start; !isAnchor(last); {
		next := slices.IndexFunc(candidates, func(candidate *x509.Certificate) bool {
			return !slices.ContainsFunc(path, candidate.Equal) && f.issued(candidate, last)
		})
		if next < 0 {
			break
		}
		last = candidates[next]
		path = append(path, last)
	}
	return path
}

// issued reports whether issuer has signed certificate.
func (f *pathFinder) issued(issuer, certificate *x509.Certificate) bool {
	pair := [2]*x509.Certificate{issuer, certificate}
	if signed, known := f.checked[pair]; known {
		return signed
	}
	if f.err != nil || !namesAsIssuer(certificate, issuer) {
		return false
	}
	if hasOversizedKey(issuer) {
		f.err = fmt.Errorf("a certificate of its chain has an RSA key of more than %d bits; use a smaller one", maxRSABits)
		return false
	}
	if len(f.checked) == maxSignatureChecks {
		f.err = fmt.Errorf("its chain takes more than %d signatures to follow; shorten it", maxSignatureChecks)
		return false
	}
	if f.checked == nil {
		f.checked = map[[2]*x509.Certificate]bool{}
	}
	err := issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature)
	// A client may know an algorithm that Go does not. The names decide then.
	f.checked[pair] = err == nil || errors.Is(err, x509.ErrUnsupportedAlgorithm)
	return f.checked[pair]
}

// namesAsIssuer compares key IDs too, which tell apart the versions of a rotated root.
func namesAsIssuer(certificate, issuer *x509.Certificate) bool {
	if len(certificate.AuthorityKeyId) > 0 && len(issuer.SubjectKeyId) > 0 && !bytes.Equal(certificate.AuthorityKeyId, issuer.SubjectKeyId) {
		return false
	}
	// One name can be encoded in several ways.
	return bytes.Equal(certificate.RawIssuer, issuer.RawSubject) ||
		certificate.Issuer.CommonName != "" && strings.EqualFold(certificate.Issuer.CommonName, issuer.Subject.CommonName)
}

// ChainOf returns all of certificates: first own, then its issuers in order, then the others.
func ChainOf(own *x509.Certificate, certificates []*x509.Certificate) []*x509.Certificate {
	var finder pathFinder
	return withTheRest(finder.pathFrom(own, certificates, never), certificates)
}

func withTheRest(path, certificates []*x509.Certificate) []*x509.Certificate {
	rest := slices.DeleteFunc(slices.Clone(certificates), func(c *x509.Certificate) bool { return slices.ContainsFunc(path, c.Equal) })
	return slices.Concat(path, rest)
}

func never(*x509.Certificate) bool { return false }

func signedBy(certificate, issuer *x509.Certificate) bool {
	return bytes.Equal(certificate.RawIssuer, issuer.RawSubject) && !hasOversizedKey(issuer) &&
		issuer.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

func hasOversizedKey(certificate *x509.Certificate) bool {
	key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
	return isRSA && key.N.BitLen() > maxRSABits
}
