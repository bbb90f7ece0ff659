package store

import (
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/problem"
)

// PathRule says what PlainPath asks for.
const PathRule = `a path whose segments are not empty, "." or "..", and hold no white space, control character or any of ? # % \`

// PlainPath reports whether path means the same to us, a proxy and a server.
func PlainPath(path string) bool {
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return false
		}
	}
	return utf8.ValidString(path) && !strings.ContainsFunc(path, func(r rune) bool {
		return !unicode.IsPrint(r) || strings.ContainsRune(` ?#%\`, r)
	})
}

// CheckURL refuses all but a plain HTTP or HTTPS base URL. It names the field
// and not the text, which may hold a password.
func CheckURL(field, text string) error {
	u, err := url.Parse(text)
	if err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && !strings.ContainsAny(text, "?#%") {
		if path := strings.Trim(u.Path, "/"); path == "" || PlainPath(path) {
			return nil
		}
	}
	return problem.Stall(problem.InvalidStore, "%s must be an https:// or http:// URL with a host, and no user, query or fragment", field)
}

var ownerName = regexp.MustCompile(`^[A-Za-z0-9_./:-]{1,200}$`)

// checkOwner matters most for the empty name, which would match every secret that is not ours.
func checkOwner(owner string) error {
	if !ownerName.MatchString(owner) {
		return problem.Stall(problem.InvalidSpec, "the owner %q must be 1 to 200 ASCII letters, digits and -_./: characters", owner)
	}
	return nil
}
