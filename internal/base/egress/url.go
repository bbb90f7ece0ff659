package egress

import (
	"net/url"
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
	if !isBaseURL(text) {
		return problem.Stall(problem.InvalidStore, "%s must be an https:// or http:// URL with a host, and no user, query or fragment", field)
	}
	return nil
}

func isBaseURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil || strings.ContainsAny(text, "?#%") {
		return false
	}
	isHTTP := u.Scheme == "https" || u.Scheme == "http"
	hasHostOnly := u.Hostname() != "" && u.User == nil
	path := strings.Trim(u.Path, "/")
	return isHTTP && hasHostOnly && (path == "" || PlainPath(path))
}
