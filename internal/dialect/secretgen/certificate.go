package secretgen

import (
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	inputsAnnotation = "secretgen.k14s.io/generate-inputs"
	defaultDays      = 365
	// maxDays is about the most that a time.Duration holds.
	maxDays  = 100_000
	maxNames = 1024
)

var certificates = generatorKind[generator.Certificate, *generator.Certificate]{
	kind:        "Certificate",
	defaultType: corev1.SecretTypeOpaque,
	defaultData: map[string]string{"crt.pem": "$(certificate)", "key.pem": "$(privateKey)"},
	variables:   map[string]string{"certificate": value.PartCertificate, "privateKey": value.PartPrivateKey},
	read: func(object *generator.Certificate) (*generator.SecretTemplate, *plan.Generated, error) {
		v, err := certificateValue(object.Namespace, object.Spec)
		return object.Spec.SecretTemplate, v, err
	},
}

// certificate gives its parameters in the form of the generate-inputs annotation,
// so that one which secretgen-controller wrote shows whether the spec has changed since.
type certificate struct {
	value.Certificate
	inputs string
}

func (c certificate) Parameters() string { return c.inputs }

var (
	_ plan.AnnotatedParameters = certificate{}
	_ plan.RenewedOnRequest    = certificate{}
)

func (certificate) ParametersIn(annotations map[string]string) string {
	return annotations[inputsAnnotation]
}

// Remind only warns, because secretgen-controller never renews a certificate.
func (certificate) Remind(d *plan.Draft, life value.Life, since time.Time) {
	expires := !life.NotAfter.IsZero()
	end := life.NotAfter.UTC().Format(time.RFC3339)
	switch {
	case expires && !d.Now.Before(life.NotAfter):
		d.Warn(problem.Expired, "the certificate expired at %s; renew it with: %s", end, d.RotateCommand())
	case life.Unfit != "" && d.Ownership != plan.Foreign:
		d.Warn(problem.ChangePending, "the certificate is kept although %s; renew it with: %s", life.Unfit, d.RotateCommand())
	case expires:
		lastThird := life.NotAfter.Add(-life.NotAfter.Sub(since) / 3)
		warnAt := cmp.Or(life.RenewAt, lastThird)
		d.WakeAt(warnAt)
		if !d.Now.Before(warnAt) {
			d.Warn(problem.Expiring, "the certificate expires at %s; renew it with: %s", end, d.RotateCommand())
		}
	}
}

func certificateValue(namespace string, spec generator.CertificateSpec) (v *plan.Generated, err error) {
	v = &plan.Generated{}
	organization, caName := cmp.Or(spec.Organization, "secretgen"), ""
	switch {
	case spec.CARef != nil && !dialect.IsObjectName(spec.CARef.Name):
		return v, fmt.Errorf("caRef.name %.100q is not the name of a Secret", spec.CARef.Name)
	case spec.CARef != nil:
		v.IssuerSecret = new(kube.SecretRef(namespace, spec.CARef.Name))
		caName = "unused-but-not-empty" // secretgen-controller writes this text in the annotation.
	case !spec.IsCA:
		return v, problem.Stall(problem.InvalidSpec, "Missing required CA name")
	}
	if spec.Duration > maxDays || len(spec.AlternativeNames) > maxNames {
		return v, fmt.Errorf("a certificate can last at most %d days, and have at most %d names", maxDays, maxNames)
	}

	c := certificate{Certificate: value.Certificate{
		Subject:  pkix.Name{CommonName: spec.CommonName, Organization: []string{organization}, Country: []string{"USA"}},
		IsCA:     spec.IsCA,
		Duration: time.Duration(cmp.Or(max(spec.Duration, 0), defaultDays)) * 24 * time.Hour,

		KeyFormat: value.PKCS1, ModulusKeyID: true,
	}}
	c.Key, err = value.NewKeySpec(value.RSA, 3072)
	if err == nil && !spec.IsCA {
		err = describeLeaf(&c.Certificate, spec)
	}
	inputs, _ := json.Marshal(struct { // only strings and numbers, so it cannot fail
		CommonName, Organization string
		AlternativeNames         []string
		IsCA                     bool
		CAName                   string
		ExtKeyUsage              []string
		Duration                 int64
	}{spec.CommonName, organization, spec.AlternativeNames, spec.IsCA, caName, spec.ExtendedKeyUsage, spec.Duration})
	c.inputs = string(inputs)
	v.Generator = c
	return v, err
}

func describeLeaf(c *value.Certificate, spec generator.CertificateSpec) error {
	for _, name := range spec.AlternativeNames {
		if address := net.ParseIP(name); address != nil {
			c.IPAddresses = append(c.IPAddresses, address)
		} else if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
			return fmt.Errorf("alternative name %.100q is not in ASCII; write it in Punycode", name)
		} else {
			c.DNSNames = append(c.DNSNames, name)
		}
	}
	for _, usage := range spec.ExtendedKeyUsage {
		known, ok := map[string]x509.ExtKeyUsage{"server_auth": x509.ExtKeyUsageServerAuth, "client_auth": x509.ExtKeyUsageClientAuth}[usage]
		if !ok {
			return problem.Stall(problem.InvalidSpec, "Unsupported extended key usage value: %s", usage)
		}
		c.Usages = append(c.Usages, known)
	}
	if len(c.Usages) == 0 {
		c.Usages = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	}
	return nil
}

// inSecretgenWords rewords the engine's problems with a generator's CA.
func inSecretgenWords(p *problem.Problem, v *plan.Generated) *problem.Problem {
	switch {
	case p == nil || v.IssuerSecret == nil:
	case p.Reason == problem.InputMissing:
		return problem.Wait(p.Reason, "secrets %q not found", v.IssuerSecret.Name)
	case p.Reason == problem.InvalidIssuer:
		return problem.Stall(p.Reason, "Loading certificates: %s", p.Message)
	}
	return p
}
