package hashicorp

import (
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/problem"
)

// maxHeaderBytes is what common proxies take.
const maxHeaderBytes = 16 << 10

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// headers returns those of every request. No problem quotes a header's value, which may be a credential.
func (s Server) headers() (http.Header, error) {
	headers, size := http.Header{}, 0
	for name, value := range s.Headers {
		if !headerName.MatchString(name) || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, problem.Stall(problem.InvalidStore, "a header for Vault has a character in its name or value that HTTP does not allow; remove that")
		}
		headers.Set(name, value)
		size += len(name) + len(value)
	}
	if size > maxHeaderBytes {
		return nil, problem.Stall(problem.InvalidStore, "the headers for Vault have more than %d bytes; send fewer", maxHeaderBytes)
	}
	headers.Set(api.RequestHeaderName, "true")
	if s.ForwardsInconsistent {
		headers.Set(api.HeaderInconsistent, "forward-active-node")
	}
	if s.Namespace != "" {
		namespace, err := CleanPath("the Vault namespace", s.Namespace)
		if err != nil {
			return nil, err
		}
		headers.Set(api.NamespaceHeaderName, namespace)
	}
	return headers, nil
}
