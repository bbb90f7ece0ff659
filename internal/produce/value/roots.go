package value

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
)

// RootsIn returns the self-signed CA certificates of PEM text.
func RootsIn(text sensitive.Value) []*x509.Certificate {
	certificates, _ := readableCertificates(text.Reveal()) // One that is damaged is no root.
	return slices.DeleteFunc(certificates, func(c *x509.Certificate) bool { return !c.IsCA || !signedBy(c, c) })
}

// JoinRoots returns the bundle of a root and those of the others that are still valid. Its order does not depend on
// which root is the current one, so that a change of signer restarts no client.
func JoinRoots(now time.Time, current *x509.Certificate, others []*x509.Certificate) sensitive.Value {
	roots := slices.DeleteFunc(slices.Clone(others), func(root *x509.Certificate) bool { return !now.Before(root.NotAfter) })
	roots = append(roots, current)
	slices.SortFunc(roots, func(a, b *x509.Certificate) int { return bytes.Compare(a.Raw, b.Raw) })
	return EncodeCertificates(slices.CompactFunc(roots, (*x509.Certificate).Equal))
}

// CAID identifies a CA in the way that the certificates which it has signed refer to it.
func CAID(ca *x509.Certificate) string { return idOf(ca.SubjectKeyId, ca.RawSubject) }

// CAIDs returns the CAID of each certificate in PEM text.
func CAIDs(text sensitive.Value) (ids []string) {
	certificates, _ := readableCertificates(text.Reveal()) // Clients cannot use one that is damaged either.
	for _, certificate := range certificates {
		ids = append(ids, CAID(certificate))
	}
	return ids
}

// IssuerIDs returns the CAID of each CA that has signed a certificate of a chain.
func IssuerIDs(chain sensitive.Value) (ids []string) {
	certificates, _ := readableCertificates(chain.Reveal()) // Life reports one that is damaged.
	for _, certificate := range certificates {
		ids = append(ids, idOf(certificate.AuthorityKeyId, certificate.RawIssuer))
	}
	return ids
}

func idOf(keyID, name []byte) string {
	if len(keyID) == 0 {
		keyID = name
	}
	sum := sha256.Sum256(keyID)
	return hex.EncodeToString(sum[:12])
}
