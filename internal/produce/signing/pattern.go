package signing

import (
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A pattern has at most one star in each of its parts, so matching takes time in proportion to the name.

const (
	// placeholder stands for the namespace that asks.
	placeholder = "{namespace}"
	star        = "*"
	// anyParts stands for one or more labels or segments.
	anyParts = "**"
)

var (
	dnsName      = regexp.MustCompile(`^(\*\.)?[-\w]+(\.[-\w]+)*$`)
	labelPattern = regexp.MustCompile(`^([-_a-z0-9]+|[-_a-z0-9]*\*[-_a-z0-9]*)$`)
	uriScheme    = regexp.MustCompile(`^[a-z][-+.a-z0-9]*:`)
)

// matchText matches a pattern that has at most one star.
func matchText(pattern, text string) bool {
	prefix, suffix, hasStar := strings.Cut(pattern, star)
	if !hasStar {
		return pattern == text
	}
	return len(text) >= len(prefix)+len(suffix) && strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix)
}

// matchParts lets a last part anyParts take the rest of a name.
func matchParts(pattern, name []string) bool {
	if last := len(pattern) - 1; pattern[last] == anyParts {
		return len(name) > last && slices.EqualFunc(pattern[:last], name[:last], matchText)
	}
	return slices.EqualFunc(pattern, name, matchText)
}

// labelsOf returns the labels of a DNS name or pattern, from the top-level domain down.
func labelsOf(name string) []string {
	labels := strings.Split(strings.ToLower(name), ".")
	slices.Reverse(labels)
	return labels
}

// dnsLabels returns nil for text that is not a DNS name. A wildcard label stays a star, which only a
// pattern's whole star matches. So a wildcard is allowed just where every name that it covers is.
func dnsLabels(name string) []string {
	// This comes before any change of case, which turns some other letters into ASCII ones.
	if !dnsName.MatchString(name) {
		return nil
	}
	return labelsOf(name)
}

func segmentsOf(uri string) []string { return strings.Split(uri, "/") }

// plainSegments returns nil for a URI that a reader could take to lead elsewhere than its segments say.
func plainSegments(uri string) []string {
	segments := segmentsOf(uri)
	if strings.ContainsAny(uri, `%?#@\;`) || slices.Contains(segments, ".") || slices.Contains(segments, "..") {
		return nil
	}
	return segments
}

func checkTextPattern(pattern string) error {
	switch {
	case pattern == "":
		return errors.New("it is empty")
	case strings.Count(pattern, star) > 1:
		return errors.New("it may have only one *")
	}
	return nil
}

func checkDNSPattern(pattern string) error {
	labels := labelsOf(pattern)
	for i, label := range labels {
		isFirst := i == len(labels)-1
		if isValid := labelPattern.MatchString(label) || isFirst && label == anyParts; !isValid {
			return errors.New("each label must be letters, digits, '-' and '_' with at most one *, and only the first may be **")
		}
	}
	return nil
}

func checkURIPattern(pattern string) error {
	if !uriScheme.MatchString(pattern) {
		return errors.New("it must begin with a scheme in lower case, as spiffe:// does")
	}
	for _, segment := range segmentsOf(strings.TrimSuffix(pattern, "/"+anyParts)) {
		if strings.Count(segment, star) > 1 {
			return errors.New("each segment may have only one *, and only the last may be **")
		}
	}
	return nil
}

func checkEmailPattern(pattern string) error {
	local, domain, found := strings.Cut(pattern, "@")
	if !found || checkTextPattern(local) != nil {
		return errors.New("it must be NAME@DOMAIN, with at most one * in NAME")
	}
	return checkDNSPattern(domain)
}

// rangeOf reads an address or a CIDR range.
func rangeOf(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.Unmap().Prefix(address.Unmap().BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, errors.New("it must be an IP address, or a range such as 10.0.0.0/8")
	}
	return prefix, nil
}

func checkRange(text string) error {
	_, err := rangeOf(text)
	return err
}
