// Package signing decides which certificates a CA signs for other namespaces. It does no I/O.
package signing

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"keyward.dev/keyward/internal/produce/value"
)

// Rule is what some namespaces may ask for. It allows only what it lists.
type Rule struct {
	DNSNames, IPAddresses, URIs, EmailAddresses []string
	CommonNames, Organizations                  []string
	Usages                                      []x509.ExtKeyUsage
	MaxDuration                                 time.Duration
	AllowCA                                     bool
}

// Validate returns an error that names the first pattern which is malformed.
func (r Rule) Validate() error {
	// Any namespace's name is a DNS label, so one stands for all.
	r = r.forNamespace("namespace")
	for _, list := range []struct {
		field    string
		patterns []string
		check    func(string) error
	}{
		{"dnsNames", r.DNSNames, checkDNSPattern}, {"ipAddresses", r.IPAddresses, checkRange},
		{"uris", r.URIs, checkURIPattern}, {"emailAddresses", r.EmailAddresses, checkEmailPattern},
		{"commonNames", r.CommonNames, checkTextPattern}, {"organizations", r.Organizations, checkTextPattern},
	} {
		for i, pattern := range list.patterns {
			if strings.ContainsAny(pattern, "{}") {
				return fmt.Errorf("%s[%d]: the only placeholder is %s", list.field, i, placeholder)
			}
			if err := list.check(pattern); err != nil {
				return fmt.Errorf("%s[%d]: %w", list.field, i, err)
			}
		}
	}
	return nil
}

func (r Rule) forNamespace(namespace string) Rule {
	for _, patterns := range []*[]string{&r.DNSNames, &r.URIs, &r.EmailAddresses, &r.CommonNames, &r.Organizations} {
		*patterns = mapped(*patterns, func(pattern string) string { return strings.ReplaceAll(pattern, placeholder, namespace) })
	}
	return r
}

func mapped[T, U any](items []T, convert func(T) U) (converted []U) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Check returns nil if one of the rules, which must be valid, allows all of a certificate to a namespace. Otherwise it says what
// the closest rule refuses. It quotes no pattern, since those can name other tenants.
func Check(rules []Rule, namespace string, c value.Certificate) error {
	var fewest []string
	for _, rule := range rules {
		refused := rule.forNamespace(namespace).refuses(c)
		if len(refused) == 0 {
			return nil
		}
		if fewest == nil || len(refused) < len(fewest) {
			fewest = refused
		}
	}
	if fewest == nil {
		return errors.New("it has no rule for this namespace")
	}
	return errors.New("it does not allow " + strings.Join(fewest[:min(len(fewest), mostNamed)], ", nor "))
}

// mostNamed is how many of a certificate's faults a refusal names.
const mostNamed = 3

// refuses lists all in a certificate that the rule does not allow.
func (r Rule) refuses(c value.Certificate) (refused []string) {
	if c.IsCA && !r.AllowCA {
		refused = append(refused, "a CA certificate")
	}
	refused = append(refused, r.refusesNames(c)...)
	if slices.ContainsFunc(c.Usages, func(usage x509.ExtKeyUsage) bool { return !slices.Contains(r.Usages, usage) }) {
		refused = append(refused, "these usages")
	}
	if c.Duration > r.MaxDuration {
		refused = append(refused, "a duration of more than "+describe(r.MaxDuration))
	}
	return refused
}

func (r Rule) refusesNames(c value.Certificate) (refused []string) {
	check := func(kind string, names []string, allows func(string) bool) {
		for _, name := range names {
			if !allows(name) {
				refused = append(refused, fmt.Sprintf("the %s %.100q", kind, name))
			}
		}
	}
	hosts, uris := mapped(r.DNSNames, labelsOf), mapped(r.URIs, segmentsOf)
	allowsHost := func(name string) bool { return matchAny(hosts, dnsLabels(name)) }

	check("DNS name", c.DNSNames, allowsHost)
	check("IP address", mapped(c.IPAddresses, net.IP.String), r.allowsAddress)
	check("e-mail address", c.EmailAddresses, r.allowsEmail)
	for _, uri := range c.URIs {
		check("URI", []string{uri.String()}, func(text string) bool { return slices.Contains(r.URIs, text) || matchAny(uris, plainSegments(text)) })
	}
	if name := c.Subject.CommonName; name != "" {
		check("common name", []string{name}, func(name string) bool { return allowsHost(name) || allowsText(r.CommonNames, name) })
	}
	check("organization", c.Subject.Organization, func(name string) bool { return allowsText(r.Organizations, name) })
	return refused
}

func matchAny(patterns [][]string, name []string) bool {
	return slices.ContainsFunc(patterns, func(pattern []string) bool { return matchParts(pattern, name) })
}

// allowsText refuses control characters, at which some readers cut a name short.
func allowsText(patterns []string, text string) bool {
	return !strings.ContainsFunc(text, unicode.IsControl) && slices.ContainsFunc(patterns, func(pattern string) bool { return matchText(pattern, text) })
}

func (r Rule) allowsAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && slices.ContainsFunc(r.IPAddresses, func(pattern string) bool {
		allowed, err := rangeOf(pattern)
		return err == nil && allowed.Contains(address)
	})
}

func (r Rule) allowsEmail(address string) bool {
	local, domain, _ := strings.Cut(address, "@")
	labels := dnsLabels(domain)
	return slices.ContainsFunc(r.EmailAddresses, func(pattern string) bool {
		locals, domains, _ := strings.Cut(pattern, "@")
		return allowsText([]string{locals}, local) && matchParts(labelsOf(domains), labels)
	})
}

// describe writes a duration as a spec can have it.
func describe(duration time.Duration) string {
	const day = 24 * time.Hour
	if duration%day == 0 {
		return fmt.Sprintf("%dd", duration/day)
	}
	return duration.String()
}
