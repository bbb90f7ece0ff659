package aws

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

const (
	maxStandardValue = 4 << 10
	maxAdvancedValue = 8 << 10
	maxLevels        = 15
	// maxParameterARN limits a name together with what its ARN has before it.
	maxParameterARN = 1011
)

var (
	// A name has no colon, after which AWS would take a version or a label.
	parameterPath = regexp.MustCompile(`^/?[\w.-]+(/[\w.-]+)*$`)
	reservedName  = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
	// secretReference leads to Secrets Manager, and so out of this store.
	secretReference = regexp.MustCompile(`(?i)^/?aws/reference(/|$)`)
	nestedParameter = regexp.MustCompile(`(?s)\{\{.*\}\}`)

	versionNumber = regexp.MustCompile(`^[1-9][0-9]{0,17}$`)
	versionLabel  = lazy.Regexp(`^[A-Za-z_.-][\w.-]{0,99}$`)
)

// nameToRead returns what AWS calls a key. It wants a slash before a name that has any.
func (p *parameters) nameToRead(key string) (string, error) {
	if isARN(key) {
		return key, p.arns.check(key, parameterARN())
	}
	path := strings.TrimPrefix(key, "/")
	maxName := maxParameterARN - len("arn:aws:ssm:"+p.arns.region+":123456789012:parameter/")
	switch {
	case p.followsReferences && secretReference.MatchString(key) && secretName().MatchString(path):
		return "/" + path, nil
	case !parameterPath.MatchString(key):
		return "", problem.Stall(problem.InvalidSpec, "a parameter's name must be letters, digits and _.- characters, with single slashes between its levels, and %q is not; "+
			"a version or label goes in the field version", key)
	case len(path) > maxName || strings.Count(path, "/") >= maxLevels:
		return "", problem.Stall(problem.InvalidSpec, "a parameter's name can have %d levels and %d characters at most, and %q has more", maxLevels, maxName, key)
	case slices.Contains(strings.Split(path, "/"), ".."):
		return "", problem.Stall(problem.InvalidSpec, "a parameter's name cannot have .. as a level, and %q has", key)
	case secretReference.MatchString(key):
		return "", problem.Stall(problem.InvalidSpec, "%q refers to Secrets Manager; use a store of that service", key)
	case strings.Contains(path, "/"):
		return "/" + path, nil
	}
	return key, nil
}

func (p *parameters) nameToWrite(key string) (string, error) {
	name, err := p.nameToRead(key)
	switch {
	case err != nil:
		return "", err
	case isARN(key):
		return "", arnIsReadOnly(key)
	case reservedName.MatchString(key):
		return "", problem.Stall(problem.InvalidSpec, "AWS keeps the names that begin with aws or ssm for itself, so %q can only be read; choose another key", key)
	}
	return name, nil
}

func (p *parameters) Accepts(key string, payload *store.Payload) error {
	if payload == nil {
		_, err := p.nameToRead(key)
		return err
	}
	if _, err := p.nameToWrite(key); err != nil {
		return err
	}
	switch value := payload.Bytes.Reveal(); {
	case len(value) == 0:
		return problem.Stall(problem.InvalidSpec, "the payload for %q is empty, and AWS needs at least 1 byte", key)
	case len(value) > maxAdvancedValue:
		return problem.Stall(problem.TooLarge, "the payload for %q is over the limit of %d bytes for an advanced parameter; publish less, or use Secrets Manager", key, maxAdvancedValue)
	case len(value) > maxStandardValue && !p.advanced:
		return problem.Stall(problem.TooLarge, "the payload for %q is over the limit of %d bytes for a standard parameter; publish less, or set the store's parameterTier to Advanced, which AWS bills", key, maxStandardValue)
	case !utf8.Valid(value):
		return problem.Stall(problem.InvalidSpec, "the payload for %q is not UTF-8 text, and a parameter holds nothing else; publish it in a JSON object, which encodes it", key)
	case nestedParameter.Match(value):
		return problem.Stall(problem.InvalidSpec, "the payload for %q has text between double braces, which Parameter Store refuses; encode it, or use Secrets Manager", key)
	}
	return nil
}
