package amazon

import (
	"regexp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
)

const regionPattern = `[a-z]{2,8}(-[a-z]{1,16}){1,3}-[0-9]{1,2}`

var regionName = regexp.MustCompile(`^` + regionPattern + `$`)

// CheckRegion refuses all but a region's name, because that becomes part of a host name.
func CheckRegion(region string) error {
	if !regionName.MatchString(region) {
		return problem.Stall(problem.InvalidStore, "%q is not an AWS region, such as eu-west-1", region)
	}
	return nil
}

// Hosts returns the egress.Service.Hosts of a service, such as secretsmanager, and of the logins for it.
func Hosts(service string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + service + `|sts)(-fips)?(\.` + regionPattern + `)?\.amazonaws\.(com|com\.cn|eu):443$`)
}

// OptionalURL checks an endpoint, and returns it as the SDK takes it: nil if it is empty.
func OptionalURL(field, text string) (*string, error) {
	if text == "" {
		return nil, nil
	}
	return &text, egress.CheckURL(field, text)
}
