package signing

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/produce/value"
)

func TestWhichNamesARuleAllows(t *testing.T) {
	rule := Rule{
		DNSNames:       []string{"*.{namespace}.svc", "**.{namespace}.example.test", "web-*.Shared.test", "exact.test"},
		IPAddresses:    []string{"10.1.0.0/16", "192.0.2.7", "fd00::/8"},
		URIs:           []string{"spiffe://example.test/ns/{namespace}/**", "https://*.example.test/id", "urn:x:a%20b"},
		EmailAddresses: []string{"*@{namespace}.example.test"},
		CommonNames:    []string{"{namespace}:*"},
		Organizations:  []string{"team {namespace}"},
	}
	if err := rule.Validate(); err != nil {
		t.Fatal(err)
	}
	for kind, test := range map[string]struct {
		with             func(string) value.Certificate
		allowed, refused []string
	}{
		"DNS name": {
			func(name string) value.Certificate { return value.Certificate{DNSNames: []string{name}} },
			[]string{"web.shop.svc", "WEB.Shop.svc", "*.shop.svc", "a.shop.example.test", "a.b.shop.example.test", "*.b.shop.example.test", "web-1.shared.test", "exact.test"},
			[]string{"shop.svc", "a.b.shop.svc", "web.bank.svc", "web.myshop.svc", "*.svc", "shop.example.test", "*.example.test", "*.shared.test", "web-1.a.shared.test", "web.shop.svc.evil.test", "a.exact.test", "*.test"},
		},
		"IP address": {
			func(text string) value.Certificate {
				return value.Certificate{IPAddresses: []net.IP{net.ParseIP(text)}}
			},
			[]string{"10.1.2.3", "::ffff:10.1.2.3", "192.0.2.7", "fd00::1"},
			[]string{"10.2.0.1", "192.0.2.8", "::ffff:10.2.0.1", "fe80::1"},
		},
		"URI": {
			func(text string) value.Certificate {
				uri, _ := url.Parse(text)
				return value.Certificate{URIs: []*url.URL{uri}}
			},
			[]string{"spiffe://example.test/ns/shop/sa/web", "https://a.example.test/id", "urn:x:a%20b"},
			[]string{
				"spiffe://example.test/ns/shop", "spiffe://example.test/ns/shop2/sa/web", "spiffe://example.test/ns/shop/../bank/sa/web", "spiffe://example.test/ns/shop/%2e%2e/bank",
				"https://evil.test#.example.test/id", "https://evil.test?.example.test/id", "https://evil.test/.example.test/id", "https://admin@a.example.test/id", "https://a.example.test/id/more",
			},
		},
		"e-mail address": {
			func(text string) value.Certificate { return value.Certificate{EmailAddresses: []string{text}} },
			[]string{"ann@shop.example.test"},
			[]string{"ann@bank.example.test", "ann@a.shop.example.test", "ann@bank.test@shop.example.test", "shop.example.test"},
		},
		"common name": {
			func(text string) value.Certificate { return value.Certificate{Subject: pkix.Name{CommonName: text}} },
			[]string{"shop:web", "web.shop.svc"},
			[]string{"admin", "bank:web", "web.bank.svc", "bank.test\x00.shop.example.test", "admin, x.shop.svc", "shop:\x00", "adm\u0130n.shop.svc"},
		},
		"organization": {
			func(text string) value.Certificate {
				return value.Certificate{Subject: pkix.Name{Organization: []string{text}}}
			},
			[]string{"team shop"},
			[]string{"system:masters", "team bank", ""},
		},
	} {
		for _, name := range test.allowed {
			if err := Check([]Rule{rule}, "shop", test.with(name)); err != nil {
				t.Errorf("%q: %v", name, err)
			}
			if Check([]Rule{{}}, "shop", test.with(name)) == nil {
				t.Errorf("an empty rule allows %q", name)
			}
		}
		for _, name := range test.refused {
			if err := Check([]Rule{rule}, "shop", test.with(name)); !strings.Contains(fmt.Sprint(err), "does not allow the "+kind) {
				t.Errorf("the %s %q: %v", kind, name, err)
			}
		}
	}
}

func TestACertificateMustFitOneRuleWhole(t *testing.T) {
	server, client := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	rules := []Rule{
		{DNSNames: []string{"a.test"}, Usages: server, MaxDuration: 48 * time.Hour},
		{DNSNames: []string{"b.test"}, Usages: client, MaxDuration: time.Hour, AllowCA: true},
	}
	for _, test := range []struct {
		certificate value.Certificate
		want        string
	}{
		{value.Certificate{DNSNames: []string{"a.test"}, Usages: server, Duration: 48 * time.Hour}, "<nil>"},
		{value.Certificate{DNSNames: []string{"b.test"}, Usages: client, IsCA: true}, "<nil>"},
		{value.Certificate{DNSNames: []string{"a.test"}, Usages: server, Duration: 49 * time.Hour}, "it does not allow a duration of more than 2d"},
		{value.Certificate{DNSNames: []string{"a.test"}, Usages: server, IsCA: true}, "it does not allow a CA certificate"},
		{value.Certificate{DNSNames: []string{"a.test"}, Usages: client}, "it does not allow these usages"},
		{value.Certificate{DNSNames: []string{"a.test", "b.test"}, Usages: client}, `it does not allow the DNS name "a.test"`},
	} {
		if got := fmt.Sprint(Check(rules, "shop", test.certificate)); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
	if Check(nil, "shop", value.Certificate{}) == nil {
		t.Error("no rule at all allows a certificate")
	}
}

func TestMalformedPatternsAreNamed(t *testing.T) {
	for want, rule := range map[string]Rule{
		"dnsNames[1]: each label":              {DNSNames: []string{"a.test", "a.**.test"}},
		"dnsNames[0]: each label":              {DNSNames: []string{"a..test"}},
		"dnsNames[0]: the only placeholder":    {DNSNames: []string{"{ns}.test"}},
		"ipAddresses[0]: it must be an IP":     {IPAddresses: []string{"10.0.0.0/33"}},
		"uris[0]: it must begin with a scheme": {URIs: []string{"**"}},
		"uris[0]: each segment":                {URIs: []string{"spiffe://**/web"}},
		"emailAddresses[0]: it must be":        {EmailAddresses: []string{"example.test"}},
		"commonNames[0]: it may have only one": {CommonNames: []string{"*a*"}},
		"organizations[0]: it is empty":        {Organizations: []string{""}},
	} {
		if got := fmt.Sprint(rule.Validate()); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
