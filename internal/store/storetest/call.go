package storetest

import (
	"net/http"
	"strings"
)

// Kind is what a request does.
type Kind int

// The kinds of request.
const (
	// Login gets or checks a credential.
	Login Kind = iota
	// Inspect reads metadata.
	Inspect
	// Read reads a value.
	Read
	// Write changes anything.
	Write
	// Logout gives a credential back.
	Logout
)

// KV1Mount is where a test mounts version 1 of Vault's KV engine. Nothing else in a path shows that it reads a value.
const KV1Mount = "kv"

// Call is a request as a Proxy saw it.
type Call struct {
	Kind         Kind
	Method, Path string
	Header       http.Header
}

func callOf(r *http.Request) Call { return Call{KindOf(r), r.Method, r.URL.Path, r.Header.Clone()} }

// KindOf says what a request to AWS, Azure, Vault, Google or Kubernetes does.
func KindOf(r *http.Request) Kind {
	path := r.URL.Path
	if _, action, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		switch {
		case action == "GetSecretValue", action == "GetParameter":
			return Read
		case strings.HasPrefix(action, "Describe"), strings.HasPrefix(action, "List"), strings.HasPrefix(action, "Get"):
			return Inspect
		}
		return Write
	}
	switch {
	case strings.HasSuffix(path, "/auth/token/revoke-self"):
		return Logout
	case strings.HasPrefix(path, "/v1/auth/"), strings.HasSuffix(path, ":generateAccessToken"),
		strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded"):
		return Login
	case r.Method != http.MethodGet && !strings.HasSuffix(path, ":testIamPermissions"):
		return Write
	case strings.HasPrefix(path, "/secrets/") && !strings.HasSuffix(path, "/versions"):
		return Read
	case strings.HasPrefix(path, "/api/v1/namespaces/") && strings.Contains(path, "/secrets/"):
		return Read
	case strings.HasPrefix(path, "/v1/"+KV1Mount+"/") && !strings.HasSuffix(path, ".keyward-record") && !r.URL.Query().Has("list"):
		return Read
	case strings.HasSuffix(path, ":access"), strings.Contains(path, "/data/"):
		return Read
	}
	return Inspect
}
