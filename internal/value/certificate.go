package value

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/big"
	"net"
	"net/url"
	"slices"
	"time"

	"keyward.dev/keyward/internal/sensitive"
)

// Certificate generates a private key and an X.509 certificate for it.
type Certificate struct {
	Subject     pkix.Name
	DNSNames    []string
	IPAddresses []net.IP
	URIs        []*url.URL
	Usages      []x509.ExtKeyUsage
	IsCA        bool

	Duration time.Duration
	// RenewBefore is how long before its end it is renewed. Zero is a third of its life.
	RenewBefore time.Duration
	// Backdate starts its validity early, for clocks that run behind.
	Backdate time.Duration

	Key       KeySpec
	KeyFormat KeyFormat
	// Chain appends the issuer's intermediate certificates.
	Chain bool
	// ModulusKeyID derives the subject key ID from an RSA key's modulus alone.
	ModulusKeyID bool
}

func (Certificate) Parts() []string { return []string{PartCertificate, PartPrivateKey} }

// Parameters leaves the names out: Life has a certificate renewed when those change.
func (c Certificate) Parameters() string {
	return fmt.Sprintf("certificate ca=%t organization=%q usages=%d %v %s %s", c.IsCA, c.Subject.Organization, c.Usages, c.Duration, c.Key, c.KeyFormat)
}

func (c Certificate) Generate(env Env) (sensitive.Data, error) {
	if env.Issuer != nil && !env.Now.Before(env.Issuer.chain[0].NotAfter) {
		return nil, fmt.Errorf("its CA expired at %s; renew the CA", env.Issuer.chain[0].NotAfter.Format(time.RFC3339))
	}
	key, err := env.NewKey(c.Key)
	if err != nil {
		return nil, err
	}
	template := c.template(env.Now, key)
	parent, signer, chain := template, key, []*x509.Certificate(nil)
	if env.Issuer != nil {
		parent, signer = env.Issuer.chain[0], env.Issuer.key
		if template.NotAfter.After(parent.NotAfter) {
			template.NotAfter = parent.NotAfter
		}
		if c.Chain {
			chain = slices.DeleteFunc(slices.Clone(env.Issuer.chain), func(c *x509.Certificate) bool { return signedBy(c, c) })
		}
	}
	// Go leaves this out when issuer and subject have the same name.
	template.AuthorityKeyId = parent.SubjectKeyId

	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	issued, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	private, err := c.KeyFormat.encode(key, "")
	return sensitive.Data{PartCertificate: EncodeCertificates(append([]*x509.Certificate{issued}, chain...)), PartPrivateKey: private}, err
}

func (c Certificate) template(now time.Time, key crypto.Signer) *x509.Certificate {
	serial := make([]byte, 16)
	_, _ = rand.Read(serial) // never fails
	template := &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes(serial),
		Subject:      c.Subject, DNSNames: c.DNSNames, IPAddresses: c.IPAddresses, URIs: c.URIs,
		NotBefore: now.Add(-c.Backdate), NotAfter: now.Add(c.Duration),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: c.Usages,
		BasicConstraintsValid: true, IsCA: c.IsCA,
	}
	rsaKey, isRSA := key.(*rsa.PrivateKey)
	if c.IsCA {
		template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
	} else if isRSA {
		template.KeyUsage |= x509.KeyUsageKeyEncipherment
	}
	if c.ModulusKeyID && isRSA {
		id := sha1.Sum(rsaKey.N.Bytes()) // a name, not a signature
		template.SubjectKeyId = id[:]
	}
	return template
}

// Life implements Perishable.
func (c Certificate) Life(parts sensitive.Data, env Env) Life {
	chain, err := ParseCertificates(parts[PartCertificate].Reveal())
	if err != nil {
		return Life{Unfit: "it is not a certificate"}
	}
	have, issuer := chain[0], chain[0]
	renewBefore := cmp.Or(c.RenewBefore, max(have.NotAfter.Sub(have.NotBefore)-c.Backdate, 0)/3)
	life := Life{NotAfter: have.NotAfter, RenewAt: have.NotAfter.Add(-renewBefore)}
	if env.Issuer != nil {
		if issuer = env.Issuer.chain[0]; have.NotAfter.Equal(issuer.NotAfter) {
			life.RenewAt = time.Time{}
		}
	}
	switch {
	case !signedBy(have, issuer) || have.NotAfter.After(issuer.NotAfter):
		life.Unfit = "its CA has changed"
	case !slices.Equal(namesOf(have.Subject, have.DNSNames, have.IPAddresses, have.URIs), namesOf(c.Subject, c.DNSNames, c.IPAddresses, c.URIs)):
		life.Unfit = "its names have changed"
	}
	return life
}

func namesOf(subject pkix.Name, dnsNames []string, addresses []net.IP, uris []*url.URL) []string {
	names := []string{"cn " + subject.CommonName}
	for _, name := range dnsNames {
		names = append(names, "dns "+name)
	}
	for _, address := range addresses {
		names = append(names, "ip "+address.String())
	}
	for _, uri := range uris {
		names = append(names, "uri "+uri.String())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
