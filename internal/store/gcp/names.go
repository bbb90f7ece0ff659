package gcp

import (
	"path"
	"regexp"
	"strconv"

	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/store"
)

const (
	maxPayload = 64 << 10
	latest     = "latest"
)

var (
	keyPattern    = lazy.Regexp(`^[\w-]{1,255}$`)
	numberPattern = regexp.MustCompile(`^[1-9]\d{0,17}$`)
	aliasPattern  = lazy.Regexp(`^[a-zA-Z][\w-]{0,62}$`)
)

func invalidSpec(format string, args ...any) error {
	return problem.Stall(problem.InvalidSpec, format, args...)
}

// Accepts implements store.Client.
func (c *Client) Accepts(key string, payload *store.Payload) error {
	switch {
	case c.refusesBackups && reserved.IsName(key):
		return reserved.CheckName(key)
	case !keyPattern().MatchString(key):
		return invalidSpec("key %q is not a Google secret ID, which is 1 to 255 letters, digits, hyphens and underscores", key)
	case payload == nil:
		return nil
	case payload.Bytes.Len() == 0:
		return invalidSpec("the value for %q is empty, and Google Secret Manager needs at least 1 byte", key)
	case payload.Bytes.Len() > maxPayload:
		return problem.Stall(problem.TooLarge, "the value for %q is larger than Google Secret Manager's limit of %d bytes (64 KiB)", key, maxPayload)
	}
	return nil
}

// secretName and versionName are the only ways for a user's text into a path.
func (c *Client) secretName(key string) (string, error) {
	return c.parent + "/secrets/" + key, c.Accepts(key, nil)
}

func (c *Client) versionName(key, version string) (string, error) {
	if !numberPattern.MatchString(version) && !aliasPattern().MatchString(version) {
		return "", invalidSpec("version %q of %q is neither a number from 1 nor an alias", version, key)
	}
	name, err := c.secretName(key)
	return name + "/versions/" + version, err
}

// numberIn returns the number in the name that Google gave for the version
// asked for, or 0 if that cannot be right.
func numberIn(name, asked string) int64 {
	number := path.Base(name)
	if !numberPattern.MatchString(number) || numberPattern.MatchString(asked) && asked != number {
		return 0
	}
	n, _ := strconv.ParseInt(number, 10, 64)
	return n
}

// id returns the ID of a version, which is empty for 0.
func id(number int64) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(number, 10)
}
