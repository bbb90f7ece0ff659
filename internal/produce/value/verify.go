package value

import (
	"bytes"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// clockTolerance is how far the clock of whoever made a certificate may be ahead of ours.
const clockTolerance = 5 * time.Minute

// The errors of this file say which CA is at fault by its position in the chain and
// not by its name, since the name is a part of a Secret.
func caAt(depth int) string {
	if depth == 0 {
		return "its CA"
	}
	return fmt.Sprintf("the CA %d above its own", depth)
}

// notAfter is when the first CA of the path expires.
func (a *Authority) notAfter() time.Time {
	return slices.MinFunc(a.path, func(x, y *x509.Certificate) int { return x.NotAfter.Compare(y.NotAfter) }).NotAfter
}

// checkDates returns an error unless every CA of the path is valid now.
func (a *Authority) checkDates(now time.Time) error {
	for depth, ca := range a.path {
		if !now.Before(ca.NotAfter) {
			return fmt.Errorf("%s expired at %s; renew the CA", caAt(depth), ca.NotAfter.Format(time.RFC3339))
		}
		if startsAfter(ca, now) {
			// This ends with time and with no event, so it must be retried.
			return problem.Retry(problem.ClockAhead, "a certificate cannot be used, as %s is not valid until %s; check the clocks, or renew the CA", caAt(depth), ca.NotBefore.Format(time.RFC3339))
		}
	}
	return nil
}

func startsAfter(certificate *x509.Certificate, now time.Time) bool {
	return certificate.NotBefore.After(now.Add(clockTolerance))
}

// checkLimits returns an error if a CA of the path forbids a certificate that the
// authority has signed, so that clients would reject it.
func (a *Authority) checkLimits(certificate *x509.Certificate) error {
	casBelow := 0
	if certificate.IsCA {
		casBelow = 1
	}
	for depth, ca := range a.path {
		switch {
		case !maySign(ca):
			return fmt.Errorf("%s may not sign certificates; give it the basic constraint CA and the key usage keyCertSign", caAt(depth))
		case ca.BasicConstraintsValid && ca.MaxPathLen >= 0 && casBelow > ca.MaxPathLen:
			return fmt.Errorf("%s has a path length of %d, and this would put %d CAs below it; use a CA higher up", caAt(depth), ca.MaxPathLen, casBelow)
		case !certificate.IsCA && !allowsSomeUsage(ca, certificate):
			return fmt.Errorf("%s allows none of its usages; change them, or use another CA", caAt(depth))
		case a.breaksNameConstraints(certificate, ca):
			return fmt.Errorf("one of its names is outside the name constraints of %s; change the names, or use another CA", caAt(depth))
		}
		// RFC 5280 does not count a CA that only passes its own name on to a new key.
		if !bytes.Equal(ca.RawIssuer, ca.RawSubject) {
			casBelow++
		}
	}
	return nil
}

// maySign accepts the old roots that have no extensions, as clients do.
func maySign(ca *x509.Certificate) bool {
	return (ca.IsCA || ca.Version < 3) && (ca.KeyUsage == 0 || ca.KeyUsage&x509.KeyUsageCertSign != 0)
}

func allowsUsage(ca *x509.Certificate, usage x509.ExtKeyUsage) bool {
	unrestricted := len(ca.ExtKeyUsage)+len(ca.UnknownExtKeyUsage) == 0 || slices.Contains(ca.ExtKeyUsage, x509.ExtKeyUsageAny)
	return unrestricted || slices.Contains(ca.ExtKeyUsage, usage)
}

func allowsSomeUsage(ca, certificate *x509.Certificate) bool {
	return len(certificate.ExtKeyUsage) == 0 ||
		slices.ContainsFunc(certificate.ExtKeyUsage, func(usage x509.ExtKeyUsage) bool { return allowsUsage(ca, usage) })
}

// allowsEveryUsage is false for a certificate that clients accept for only some of its usages.
func (a *Authority) allowsEveryUsage(certificate *x509.Certificate) bool {
	for _, ca := range a.path {
		for _, usage := range certificate.ExtKeyUsage {
			if !allowsUsage(ca, usage) {
				return false
			}
		}
	}
	return true
}

var (
	oidSubjectAltName  = asn1.ObjectIdentifier{2, 5, 29, 17}
	oidNameConstraints = asn1.ObjectIdentifier{2, 5, 29, 30}
	hostName           = regexp.MustCompile(`^[-\w]+(\.[-\w]+)*\.[a-zA-Z][-\w]*$`)
)

// breaksNameConstraints lets crypto/x509 judge the names, which it does only as a
// part of Verify. So that nothing else can fail first, it is given a path of two:
// the certificate, and ca with the name and key of the certificate's issuer.
func (a *Authority) breaksNameConstraints(certificate, ca *x509.Certificate) bool {
	if !slices.ContainsFunc(ca.Extensions, func(e pkix.Extension) bool { return e.Id.Equal(oidNameConstraints) }) {
		return false
	}
	issuer, anchor := a.path[0], *ca
	anchor.RawSubject, anchor.PublicKey, anchor.PublicKeyAlgorithm = issuer.RawSubject, issuer.PublicKey, issuer.PublicKeyAlgorithm
	anchor.NotBefore, anchor.NotAfter = certificate.NotBefore, certificate.NotAfter
	anchor.UnhandledCriticalExtensions = nil
	roots := x509.NewCertPool()
	roots.AddCert(&anchor)

	// OpenSSL and Java take a common name for the host if there are no DNS names.
	subject := *certificate
	if !subject.IsCA && len(subject.DNSNames) == 0 && hostName.MatchString(subject.Subject.CommonName) {
		subject.DNSNames = []string{subject.Subject.CommonName}
		subject.Extensions = append(slices.Clone(subject.Extensions), pkix.Extension{Id: oidSubjectAltName})
	}
	_, err := subject.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: subject.NotBefore, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	return ok && invalid.Reason == x509.CANotAuthorizedForThisName
}
