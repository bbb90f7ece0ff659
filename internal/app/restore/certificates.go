package restore

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// certificateIn returns nil for a version of any other kind.
func certificateIn(version ledger.Version) *x509.Certificate {
	block, _ := pem.Decode(version.Parts[value.PartCertificate].Reveal())
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes) // One that cannot be parsed counts as none.
	return certificate
}

func isSignedBy(certificate, ca *x509.Certificate) bool {
	return bytes.Equal(certificate.RawIssuer, ca.RawSubject) &&
		ca.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

// keepTrusted puts a displaced root in the bundle of one that was brought in by stages, until nothing depends on it.
func keepTrusted(restored *ledger.Version, displaced ledger.Version) {
	staging, roots := &restored.Staging, value.RootsIn(displaced.Parts[value.PartCertificate])
	if staging.Stage == "" || len(roots) == 0 {
		return
	}
	if staging.Stage == ledger.Done {
		staging.Stage = ledger.Reissuing
	}
	staging.FormerRoots = append(slices.Clone(staging.FormerRoots), roots[0].Raw)
	staging.Recovered = true
	restored.RolledOut = time.Time{}
}

// hasIssuer reports whether a version is a certificate that another has signed.
func hasIssuer(version ledger.Version) bool {
	certificate := certificateIn(version)
	return certificate != nil && !isSignedBy(certificate, certificate)
}

// olderCertificates names the certificates with an issuer of which the live ledger has an older version.
func (c comparison) olderCertificates() (names []string) {
	for name, saved := range c.saved.Entries {
		if c.live.Entries[name] != nil && c.stateOf(name, saved) == older && hasIssuer(saved.Current) {
			names = append(names, name)
		}
	}
	return names
}

// The ranks in which ledgers are written. A certificate that came back before its CA would be issued again at once.
const (
	rankRoot = iota
	rankIntermediate
	rankOther
	// rankMoved comes last, so that the new owner finds its own ledger and has no reason to look at this one.
	rankMoved
)

func rankOf(content *ledger.Ledger) int {
	rank := rankOther
	for _, entry := range content.Entries {
		switch certificate := certificateIn(entry.Current); {
		case certificate == nil || !certificate.IsCA:
		case isSignedBy(certificate, certificate):
			return rankRoot
		default:
			rank = rankIntermediate
		}
	}
	return rank
}

// unusedCAs returns the CAs that some of the ledgers have as current, and that final does not. Any ledger may be nil.
func unusedCAs(final *ledger.Ledger, ledgers ...*ledger.Ledger) (cas []*x509.Certificate) {
	for _, content := range ledgers {
		if content == nil || final == nil {
			continue
		}
		for name, entry := range content.Entries {
			current := final.Entries[name]
			if current == nil || ledger.IsSameValue(current.Current, entry.Current) {
				continue
			}
			if ca := certificateIn(entry.Current); ca != nil && ca.IsCA {
				cas = append(cas, ca)
			}
		}
	}
	return cas
}

// needsRenewal reports whether a ledger has a certificate of one of those CAs that the controller will not issue again by itself.
func needsRenewal(content *ledger.Ledger, cas []*x509.Certificate) bool {
	if content.Verbatim == nil || len(cas) == 0 {
		return false
	}
	for _, entry := range content.Entries {
		certificate := certificateIn(entry.Current)
		if certificate != nil && slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return isSignedBy(certificate, ca) }) {
			return true
		}
	}
	return false
}

func renewalNote(ref kube.Ref) string {
	name := strings.TrimSuffix(ref.Name, ".certificate.ledger")
	return fmt.Sprintf("Certificate %s/%s is signed by a CA that is not the current one. Renew it with: keyward rotate certificate/%s -n %s", ref.Namespace, name, name, ref.Namespace)
}
