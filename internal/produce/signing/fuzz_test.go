package signing

import (
	"regexp"
	"strings"
	"testing"
)

// FuzzDNSPattern compares a rule's pattern with a regular expression that says the same.
func FuzzDNSPattern(f *testing.F) {
	f.Add("*.shop.svc", "Web.shop.svc")
	f.Add("**.example.test", "*.a.example.test")
	f.Add("web-*.example.test", "*.example.test")
	f.Add("a*a.test", "a.test")
	f.Add("k.test", "\u212a.test")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if checkDNSPattern(pattern) != nil || len(pattern) > 253 {
			return
		}
		model := strings.NewReplacer("**", `.+`, "*", `[^.]*`, ".", `\.`).Replace(strings.ToLower(pattern))
		want := dnsName.MatchString(name) && regexp.MustCompile("^"+model+"$").MatchString(strings.ToLower(name))
		if got := matchParts(labelsOf(pattern), dnsLabels(name)); got != want {
			t.Errorf("%q allows %q: got %v", pattern, name, got)
		}
	})
}

func FuzzURIPattern(f *testing.F) {
	f.Add("spiffe://cluster/ns/shop/**", "spiffe://cluster/ns/shop/sa/web")
	f.Add("spiffe://cluster/ns/shop/**", "spiffe://cluster/ns/shop/../bank")
	f.Add("https://*.test/a", "https://other@a.test/a")
	f.Fuzz(func(t *testing.T, pattern, uri string) {
		if checkURIPattern(pattern) != nil || !matchParts(segmentsOf(pattern), plainSegments(uri)) {
			return
		}
		fixed, _, _ := strings.Cut(pattern, star)
		if !strings.HasPrefix(uri, fixed) || strings.Contains(uri+"/", "/../") || strings.ContainsAny(uri, "@%") {
			t.Errorf("%q allows %q", pattern, uri)
		}
	})
}
