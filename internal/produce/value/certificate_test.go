package value_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/value"
)

var today = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// foreign is a certificate that another program made, with no checks.
type foreign struct {
	*x509.Certificate
	key crypto.Signer
}

// foreignCA makes a CA that is valid for a year, unless change says otherwise.
func foreignCA(t testing.TB, name string, issuer *foreign, change func(*x509.Certificate)) *foreign {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: today.Add(-day), NotAfter: today.Add(365 * day),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if change != nil {
		change(template)
	}
	if issuer == nil {
		issuer = &foreign{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Certificate, key.Public(), issuer.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return &foreign{certificate, key}
}

func pemOf(all ...*foreign) sensitive.Value {
	var certificates []*x509.Certificate
	for _, one := range all {
		certificates = append(certificates, one.Certificate)
	}
	return value.EncodeCertificates(certificates)
}

func (f *foreign) keyPEM(t testing.TB) sensitive.Value {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(f.key)
	must(t, err)
	return sensitive.New(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func leafSpec(change func(*value.Certificate)) value.Certificate {
	key, _ := value.NewKeySpec(value.ECDSA, 0)
	spec := value.Certificate{DNSNames: []string{"web.example.test"}, Usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, Duration: 90 * day, Key: key, Chain: true}
	if change != nil {
		change(&spec)
	}
	return spec
}

func envWith(issuer *value.Authority) value.Env {
	return value.Env{Now: today, NewKey: env.NewKey, Issuer: issuer}
}

func chainIn(t testing.TB, text sensitive.Value) []*x509.Certificate {
	t.Helper()
	chain, err := value.ParseCertificates(text.Reveal())
	must(t, err)
	return chain
}

func TestWhatNoClientWouldAcceptIsNotIssued(t *testing.T) {
	_, tenNet, _ := net.ParseCIDR("10.0.0.0/8")
	onlyInternal := func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"internal.test"} }
	noCAsBelow := func(c *x509.Certificate) { c.MaxPathLenZero = true }
	asCA := func(c *value.Certificate) { c.IsCA, c.Subject.CommonName, c.DNSNames, c.Usages = true, "sub", nil, nil }
	for name, test := range map[string]struct {
		root, middle func(*x509.Certificate)
		spec         func(*value.Certificate)
		refusal      string
	}{
		"no limits":                  {},
		"within the constraints":     {root: onlyInternal, spec: func(c *value.Certificate) { c.DNSNames = []string{"*.db.internal.test"} }},
		"outside the issuer's names": {middle: onlyInternal, refusal: "name constraints"},
		"outside the root's names":   {root: onlyInternal, refusal: "name constraints"},
		"an excluded name":           {root: func(c *x509.Certificate) { c.ExcludedDNSDomains = []string{"example.test"} }, refusal: "name constraints"},
		"a host as the common name": {
			root: onlyInternal, refusal: "name constraints",
			spec: func(c *value.Certificate) { c.DNSNames, c.Subject.CommonName = nil, "web.example.test" },
		},
		"a user as the common name": {root: onlyInternal, spec: func(c *value.Certificate) { c.DNSNames, c.Subject.CommonName = nil, "app" }},
		"an address outside": {
			middle: func(c *x509.Certificate) { c.PermittedIPRanges = []*net.IPNet{tenNet} }, refusal: "name constraints",
			spec: func(c *value.Certificate) { c.IPAddresses = []net.IP{net.ParseIP("192.0.2.1")} },
		},
		"a URI outside": {
			middle: func(c *x509.Certificate) { c.PermittedURIDomains = []string{"internal.test"} }, refusal: "name constraints",
			spec: func(c *value.Certificate) { c.URIs = []*url.URL{{Scheme: "spiffe", Host: "example.test"}} },
		},
		"a leaf at path length zero":   {middle: noCAsBelow},
		"a CA at path length zero":     {middle: noCAsBelow, spec: asCA, refusal: "path length"},
		"a CA past the root's length":  {root: func(c *x509.Certificate) { c.MaxPathLen = 1 }, spec: asCA, refusal: "path length"},
		"a CA within the length":       {root: func(c *x509.Certificate) { c.MaxPathLen = 2 }, spec: asCA},
		"an issuer past the length":    {root: noCAsBelow, refusal: "path length"},
		"a CA for clients only":        {middle: func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }, refusal: "usages"},
		"a CA for any usage":           {middle: func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageAny} }},
		"a root that may not sign":     {root: func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageDigitalSignature }, refusal: "may not sign"},
		"a root that is no CA":         {root: func(c *x509.Certificate) { c.IsCA, c.KeyUsage = false, 0 }, refusal: "may not sign"},
		"an expired root":              {root: func(c *x509.Certificate) { c.NotAfter = today.Add(-time.Hour) }, refusal: "expired"},
		"an issuer from the future":    {middle: func(c *x509.Certificate) { c.NotBefore = today.Add(day) }, refusal: "not valid until"},
		"an issuer a few seconds fast": {middle: func(c *x509.Certificate) { c.NotBefore = today.Add(5 * time.Second) }},
		"an extension that Go does not know": {middle: func(c *x509.Certificate) {
			c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 2, 3}, Critical: true, Value: asn1.NullBytes}}
		}},
	} {
		root := foreignCA(t, "root", nil, test.root)
		middle := foreignCA(t, "middle", root, test.middle)
		// The root may be in the chain, or only in the bundle.
		for _, chain := range []sensitive.Value{pemOf(middle, root), pemOf(middle)} {
			issuer, err := value.ParseAuthority(chain, middle.keyPEM(t), pemOf(root))
			must(t, err)
			_, err = leafSpec(test.spec).Generate(envWith(issuer))
			if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Errorf("%s: got %v, want %q", name, err, test.refusal)
			}
		}
	}
}

func TestACertificateEndsWithTheFirstOfItsCAs(t *testing.T) {
	root := foreignCA(t, "root", nil, func(c *x509.Certificate) { c.NotAfter = today.Add(10 * day) })
	middle := foreignCA(t, "middle", root, nil)
	issuer, err := value.ParseAuthority(pemOf(middle), middle.keyPEM(t), pemOf(root))
	must(t, err)
	parts, err := leafSpec(nil).Generate(envWith(issuer))
	must(t, err)
	life := leafSpec(nil).Life(parts, envWith(issuer))
	if end := chainIn(t, parts[value.PartCertificate])[0].NotAfter; !end.Equal(root.NotAfter) || !life.RenewAt.IsZero() || life.Unfit != "" {
		t.Errorf("it ends at %v, and its life is %+v", end, life)
	}
}

func TestACAIsFoundHoweverItsChainIsWritten(t *testing.T) {
	root, stranger := foreignCA(t, "root", nil, nil), foreignCA(t, "root", nil, nil)
	upper := foreignCA(t, "upper", root, nil)
	lower := foreignCA(t, "lower", upper, nil)
	joined := strings.ReplaceAll(string(pemOf(lower, upper, root).Reveal()), "-----\n-----", "----------")
	for name, chain := range map[string]sensitive.Value{
		"in order": pemOf(lower, upper, root), "the root first": pemOf(root, upper, lower), "out of order": pemOf(lower, root, upper),
		"with a stranger": pemOf(lower, upper, root, stranger), "joined": sensitive.FromString(joined),
	} {
		issuer, err := value.ParseAuthority(chain, lower.keyPEM(t), sensitive.Value{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		parts, err := leafSpec(nil).Generate(envWith(issuer))
		must(t, err)
		if !issuer.Bundle.Equal(pemOf(root)) || !value.EncodeCertificates(chainIn(t, parts[value.PartCertificate])[1:]).Equal(pemOf(lower, upper)) {
			t.Errorf("%s: the bundle is not the root, or the intermediates are not in order", name)
		}
	}
}

func TestADamagedCertificateOfACAIsReported(t *testing.T) {
	root := foreignCA(t, "root", nil, nil)
	damaged := sensitive.FromString(string(pemOf(root).Reveal()) + "-----BEGIN CERTIFICATE-----\nMIIB\n")
	if _, err := value.ParseAuthority(damaged, root.keyPEM(t), sensitive.Value{}); !strings.Contains(fmt.Sprint(err), "certificate 2 is damaged") {
		t.Errorf("a damaged chain: got %v", err)
	}
	malformed := sensitive.FromString(string(pemOf(root).Reveal()) + "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n")
	for fault, bundle := range map[string]sensitive.Value{"certificate 2 is damaged": damaged, "certificate 2 is malformed": malformed} {
		issuer, err := value.ParseAuthority(pemOf(root), root.keyPEM(t), bundle)
		must(t, err)
		parts, err := leafSpec(nil).Generate(envWith(issuer))
		must(t, err)
		if life := leafSpec(nil).Life(parts, envWith(issuer)); life.Rejected != nil || !strings.Contains(life.Doubt, fault) {
			t.Errorf("a bundle whose %s: the life is %+v", fault, life)
		}
	}
	other := foreignCA(t, "other", nil, nil)
	if issuer, err := value.ParseAuthority(pemOf(other), other.keyPEM(t), damaged); err != nil || !issuer.Bundle.Equal(pemOf(other)) {
		t.Errorf("a bundle that has nothing to do with the CA was not left aside: %v", err)
	}
}

func TestASelfSignedCertificateGetsAName(t *testing.T) {
	for want, change := range map[string]func(*value.Certificate){
		"CN=web.example.test": nil,
		"CN=short.test":       func(c *value.Certificate) { c.DNSNames = []string{strings.Repeat("long.", 20) + "test", "short.test"} },
		"CN=192.0.2.1":        func(c *value.Certificate) { c.DNSNames, c.IPAddresses = nil, []net.IP{net.ParseIP("192.0.2.1")} },
		"CN=self-signed":      func(c *value.Certificate) { c.DNSNames, c.URIs = nil, []*url.URL{{Scheme: "spiffe", Host: "a.test"}} },
		"O=shop":              func(c *value.Certificate) { c.Subject.Organization = []string{"shop"} },
	} {
		spec := leafSpec(change)
		parts, err := spec.Generate(envWith(nil))
		must(t, err)
		if got := chainIn(t, parts[value.PartCertificate])[0].Issuer.String(); got != want {
			t.Errorf("the issuer is %q, want %q", got, want)
		}
		if unfit := spec.Life(parts, envWith(nil)).Unfit; unfit != "" {
			t.Errorf("%s would be renewed at once, as %s", want, unfit)
		}
	}
}

func TestTheDefaultNameCausesNoRenewal(t *testing.T) {
	twoNames := func(c *value.Certificate) { c.DNSNames = []string{"a.test", "b.test"} }
	named, err := leafSpec(twoNames).Generate(envWith(nil))
	must(t, err)
	// The first release left the subject empty.
	nameless := foreignCA(t, "", nil, func(c *x509.Certificate) { c.IsCA, c.DNSNames = false, []string{"a.test", "b.test"} })
	for name, test := range map[string]struct {
		change  func(*value.Certificate)
		renewed bool
	}{
		"no change":         {twoNames, false},
		"another order":     {func(c *value.Certificate) { c.DNSNames = []string{"b.test", "a.test"} }, false},
		"an organization":   {func(c *value.Certificate) { twoNames(c); c.Subject.Organization = []string{"shop"} }, false},
		"a name is taken":   {func(c *value.Certificate) { c.DNSNames = []string{"b.test"} }, true},
		"a name of its own": {func(c *value.Certificate) { twoNames(c); c.Subject.CommonName = "web" }, true},
	} {
		for _, parts := range []sensitive.Data{named, {value.PartCertificate: pemOf(nameless)}} {
			if unfit := leafSpec(test.change).Life(parts, envWith(nil)).Unfit; (unfit != "") != test.renewed {
				t.Errorf("%s: unfit is %q", name, unfit)
			}
		}
	}
}

func TestAnExistingCertificateIsJudgedAndKept(t *testing.T) {
	asLeaf := func(c *x509.Certificate) {
		c.IsCA, c.KeyUsage, c.NotAfter = false, x509.KeyUsageDigitalSignature, today.Add(90*day)
		c.DNSNames, c.ExtKeyUsage = []string{"web.example.test"}, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	}
	for name, test := range map[string]struct {
		root            func(*x509.Certificate)
		rejected, doubt string
		lasts           time.Duration
	}{
		"all is well":          {lasts: 90 * day},
		"outside the names":    {root: func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"internal.test"} }, rejected: "name constraints", lasts: 90 * day},
		"one usage of two":     {root: func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }, doubt: "only some", lasts: 90 * day},
		"the root ends sooner": {root: func(c *x509.Certificate) { c.NotAfter = today.Add(day) }, lasts: day},
		"the root has expired": {root: func(c *x509.Certificate) { c.NotAfter = today }, rejected: "expired"},
	} {
		root := foreignCA(t, "root", nil, test.root)
		middle := foreignCA(t, "middle", root, nil)
		issuer, err := value.ParseAuthority(pemOf(middle), middle.keyPEM(t), pemOf(root))
		must(t, err)
		life := leafSpec(nil).Life(sensitive.Data{value.PartCertificate: pemOf(foreignCA(t, "", middle, asLeaf), middle)}, envWith(issuer))
		if life.Unfit != "" || !life.RenewAt.After(today) || !life.NotAfter.Equal(today.Add(test.lasts)) ||
			(life.Rejected == nil) != (test.rejected == "") || !strings.Contains(fmt.Sprint(life.Rejected), test.rejected) ||
			(life.Doubt == "") != (test.doubt == "") || !strings.Contains(life.Doubt, test.doubt) {
			t.Errorf("%s: got %+v", name, life)
		}
	}
}

func TestValuesFromAClockThatRanAhead(t *testing.T) {
	ahead := envWith(nil)
	ahead.Now = today.Add(365 * day)
	leaf, ca := leafSpec(nil), leafSpec(func(c *value.Certificate) { c.IsCA, c.Subject.CommonName = true, "root" })
	for _, spec := range []value.Certificate{leaf, ca} {
		parts, err := spec.Generate(ahead)
		must(t, err)
		if life := spec.Life(parts, envWith(nil)); life.Unfit != "" || life.Rejected == nil {
			t.Errorf("a certificate that is not valid yet must be reported: %+v", life)
		}
	}
}

func TestARenewedRootCountsBesideItsExpiredSelf(t *testing.T) {
	expired := foreignCA(t, "root", nil, func(c *x509.Certificate) { c.NotBefore, c.NotAfter = today.Add(-9*day), today.Add(-day) })
	template := *expired.Certificate
	template.NotAfter = today.Add(365 * day)
	der, err := x509.CreateCertificate(rand.Reader, &template, &template, expired.key.Public(), expired.key)
	must(t, err)
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	renewed := &foreign{certificate, expired.key}
	middle := foreignCA(t, "middle", renewed, nil)

	issuer, err := value.ParseAuthority(pemOf(middle), middle.keyPEM(t), pemOf(expired, renewed))
	must(t, err)
	parts, err := leafSpec(nil).Generate(envWith(issuer))
	must(t, err)
	if life := leafSpec(nil).Life(parts, envWith(issuer)); life.Rejected != nil || !life.NotAfter.After(today) {
		t.Errorf("its life is %+v", life)
	}
}
