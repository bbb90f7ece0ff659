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
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/moment"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Certificate generates a private key and an X.509 certificate for it.
type Certificate struct {
	Subject        pkix.Name
	DNSNames       []string
	IPAddresses    []net.IP
	URIs           []*url.URL
	EmailAddresses []string
	Usages         []x509.ExtKeyUsage
	IsCA           bool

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

// Parameters leaves the names out, because a change of those renews the certificate at once, through Life.
func (c Certificate) Parameters() string {
	parameters := fmt.Sprintf("certificate ca=%t organization=%q usages=%d %v %s %s", c.IsCA, c.Subject.Organization, c.Usages, c.Duration, c.Key, c.KeyFormat)
	if len(c.EmailAddresses) > 0 {
		parameters += withEmail
	}
	return parameters
}

// withEmail ends the Parameters of a certificate whose spec has e-mail addresses.
const withEmail = " email"

// hasEmailOf ignores addresses that no spec has asked for, as an adopted certificate may have.
func (c Certificate) hasEmailOf(have *x509.Certificate, madeWith string) bool {
	if len(c.EmailAddresses) == 0 && !strings.HasSuffix(madeWith, withEmail) {
		return true
	}
	return slices.Equal(slices.Sorted(slices.Values(have.EmailAddresses)), slices.Sorted(slices.Values(c.EmailAddresses)))
}

func (c Certificate) Generate(env Env) (sensitive.Data, error) {
	if env.Issuer != nil {
		if err := env.Issuer.checkDates(env.Now); err != nil {
			return nil, err
		}
	}
	key, err := env.NewKey(c.Key)
	if err != nil {
		return nil, err
	}
	template := c.template(env.Now, key)
	parent, signer, chain := template, key, []*x509.Certificate(nil)
	if env.Issuer != nil {
		parent, signer = env.Issuer.chain[0], env.Issuer.key
		template.NotAfter = moment.Earlier(template.NotAfter, env.Issuer.notAfter())
		if c.Chain {
			chain = env.Issuer.intermediates()
		}
	} else if len(c.Subject.ToRDNSequence()) == 0 {
		// The subject is also the issuer here, and Java refuses to load an empty issuer.
		template.Subject.CommonName = c.defaultCommonNames()[0]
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
	if env.Issuer != nil {
		if err := env.Issuer.checkLimits(issued); err != nil {
			return nil, err
		}
	}
	private, err := c.KeyFormat.encode(key, "")
	return sensitive.Data{PartCertificate: EncodeCertificates(append([]*x509.Certificate{issued}, chain...)), PartPrivateKey: private}, err
}

func (c Certificate) template(now time.Time, key crypto.Signer) *x509.Certificate {
	serial := make([]byte, 16)
	_, _ = rand.Read(serial) // never fails
	template := &x509.Certificate{
		SerialNumber: new(big.Int).SetBytes(serial),
		Subject:      c.Subject, DNSNames: c.DNSNames, IPAddresses: c.IPAddresses, URIs: c.URIs, EmailAddresses: c.EmailAddresses,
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

// maxCommonName is the limit of RFC 5280.
const maxCommonName = 64

// defaultCommonNames returns the common names that could stand in for an empty
// subject, the best first. None of them names anything that the alternative names do not.
func (c Certificate) defaultCommonNames() []string {
	names := slices.DeleteFunc(slices.Clone(c.DNSNames), func(name string) bool { return len(name) > maxCommonName })
	for _, address := range c.IPAddresses {
		names = append(names, address.String())
	}
	return append(names, "self-signed")
}

// Life implements Perishable.
func (c Certificate) Life(parts sensitive.Data, env Env) Life {
	chain, damage := readableCertificates(parts[PartCertificate].Reveal())
	if len(chain) == 0 {
		return Life{Unfit: "it is not a certificate"}
	}
	have, issuer := chain[0], chain[0]
	renewBefore := cmp.Or(c.RenewBefore, max(have.NotAfter.Sub(have.NotBefore)-c.Backdate, 0)/3)
	life := Life{NotAfter: have.NotAfter, RenewAt: have.NotAfter.Add(-renewBefore)}
	if env.Issuer != nil {
		issuer = env.Issuer.chain[0]
		if have.NotAfter.Equal(issuer.NotAfter) || have.NotAfter.Equal(env.Issuer.notAfter()) {
			life.RenewAt = time.Time{}
		}
	}
	switch {
	case !signedBy(have, issuer) || have.NotAfter.After(issuer.NotAfter):
		life.Unfit = "its CA has changed"
	case !c.hasNamesOf(have, env.Issuer == nil) || !c.hasEmailOf(have, env.MadeWith):
		life.Unfit = "its names have changed"
	default:
		life.Rejected = cmp.Or(damage, whyRejected(have, env))
		life.Doubt = doubtAbout(have, env.Issuer)
		if env.Issuer != nil {
			life.NotAfter = moment.Earlier(life.NotAfter, env.Issuer.notAfter())
		}
	}
	return life
}

// whyRejected returns what makes clients reject a certificate that is as its spec says.
func whyRejected(have *x509.Certificate, env Env) error {
	// This alone is no reason to renew, since the clock that is wrong could be ours.
	if startsAfter(have, env.Now) {
		return fmt.Errorf("it is not valid until %s; check the clock, or rotate it", have.NotBefore.Format(time.RFC3339))
	}
	if env.Issuer == nil {
		return nil
	}
	return cmp.Or(env.Issuer.checkDates(env.Now), env.Issuer.checkLimits(have))
}

func doubtAbout(have *x509.Certificate, issuer *Authority) string {
	switch {
	case len(have.Issuer.Names) == 0:
		return "its issuer's name is empty, so Java cannot load it; rotate it if Java must"
	case issuer != nil && issuer.bundleFault != nil:
		return "its bundle lacks a part of its CA's, where " + issuer.bundleFault.Error()
	case issuer != nil && !have.IsCA && !issuer.allowsEveryUsage(have):
		return "its CA allows only some of its usages, and clients reject it for the others"
	}
	return ""
}

// hasNamesOf reports whether have has the names that c asks for. A default common
// name counts as none, so that certificates with and without one are both kept.
func (c Certificate) hasNamesOf(have *x509.Certificate, selfSigned bool) bool {
	subject := have.Subject
	onlyCommonName := len(subject.Names) == 1
	if selfSigned && onlyCommonName && c.Subject.CommonName == "" && slices.Contains(c.defaultCommonNames(), subject.CommonName) {
		subject = pkix.Name{}
	}
	return slices.Equal(namesOf(subject, have.DNSNames, have.IPAddresses, have.URIs), namesOf(c.Subject, c.DNSNames, c.IPAddresses, c.URIs))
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
