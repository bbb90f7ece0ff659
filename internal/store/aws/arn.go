package aws

import (
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
)

// These capture the region. Neither allows a colon in the name, which could select a version.
var (
	secretARN    = lazy.Regexp(`^arn:aws[a-z-]*:secretsmanager:([a-z0-9-]+):[0-9]{12}:secret:[A-Za-z0-9/_+=.@!-]{1,519}$`)
	parameterARN = lazy.Regexp(`^arn:aws[a-z-]*:ssm:([a-z0-9-]+):[0-9]{12}:parameter/[A-Za-z0-9/_.-]{1,1000}$`)
)

func isARN(key string) bool { return strings.HasPrefix(key, "arn:") }

// arnRule says which ARNs a store may read.
type arnRule struct {
	region string
	// hasKeyPrefix refuses all. An ARN can name any secret, and the prefix "a" and the key "rn:aws:..." make one.
	hasKeyPrefix bool
}

func (r arnRule) check(key string, pattern *regexp.Regexp) error {
	match := pattern.FindStringSubmatch(key)
	switch {
	case r.hasKeyPrefix:
		return problem.Stall(problem.InvalidSpec, "%q is an ARN, and a store with a keyPrefix takes only names", key)
	case match == nil:
		return problem.Stall(problem.InvalidSpec, "%q is not an ARN of this store's service, or has more after the name", key)
	case match[1] != r.region:
		// The store's own region would be asked, and could call the secret absent.
		return problem.Stall(problem.InvalidSpec, "%q is in the region %s, and the store is in %s; use a store in that region", key, match[1], r.region)
	}
	return nil
}

func arnIsReadOnly(key string) error {
	return problem.Stall(problem.InvalidSpec, "%q is an ARN, which can only be read; to write there, use its name in a store that assumes a role of that account", key)
}
