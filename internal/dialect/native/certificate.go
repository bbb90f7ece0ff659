package native

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	defaultLeafLife v1alpha1.Duration = "90d"
	defaultCALife   v1alpha1.Duration = "3650d"

	minCertificateLife = 10 * time.Second
	clockSkew          = 5 * time.Minute
)

var usages = map[string]x509.ExtKeyUsage{
	"serverAuth": x509.ExtKeyUsageServerAuth, "clientAuth": x509.ExtKeyUsageClientAuth,
	"codeSigning": x509.ExtKeyUsageCodeSigning, "emailProtection": x509.ExtKeyUsageEmailProtection,
}

func certificateOf(spec *v1alpha1.Certificate) (value.Generator, error) {
	if issuer := spec.Issuer; issuer != nil && issuer.Namespace != "" && issuer.SecretRef == nil {
		return nil, errors.New("issuer.namespace goes with issuer.secretRef; remove it, or name the CA's Secret")
	}
	c := value.Certificate{
		Subject:  pkix.Name{CommonName: spec.CommonName, Organization: spec.Organizations},
		DNSNames: spec.DNSNames, EmailAddresses: spec.EmailAddresses, IsCA: spec.IsCA,
		Backdate: clockSkew, KeyFormat: value.PKCS8, Chain: true,
	}
	for _, usage := range slices.Sorted(slices.Values(spec.Usages)) {
		c.Usages = append(c.Usages, usages[usage])
	}
	life := defaultCALife
	if !spec.IsCA {
		life = defaultLeafLife
		if len(c.Usages) == 0 {
			c.Usages = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		}
	}
	for _, text := range spec.IPAddresses {
		address := net.ParseIP(text)
		if address == nil {
			return nil, fmt.Errorf("%q is not an IP address", text)
		}
		c.IPAddresses = append(c.IPAddresses, address)
	}
	for _, text := range spec.URIs {
		uri, err := url.Parse(text)
		if err != nil || uri.Scheme == "" || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || r == ' ' }) {
			return nil, fmt.Errorf("%.100q is not an absolute URI in ASCII", text)
		}
		c.URIs = append(c.URIs, uri)
	}

	var keyErr, lifeErr, renewErr error
	c.Key, keyErr = keyOf(spec.Key, value.ECDSA)
	c.Duration, lifeErr = durationOf("duration", cmp.Or(spec.Duration, life))
	c.RenewBefore, renewErr = durationOf("renewBefore", spec.RenewBefore)
	switch err := cmp.Or(keyErr, lifeErr, renewErr); {
	case err != nil:
		return nil, err
	case c.Duration < minCertificateLife:
		return nil, fmt.Errorf("duration is %s; it must be at least %v", spec.Duration, minCertificateLife)
	case c.RenewBefore > c.Duration/10*9:
		return nil, errors.New("renewBefore must be at most nine tenths of duration, or renewal would hardly pause")
	}
	return c, nil
}
