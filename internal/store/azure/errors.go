package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// The error codes that we act on.
const (
	codeNotFound      = "SecretNotFound"
	codeNoCertificate = "CertificateNotFound"
	codeNoKey         = "KeyNotFound"
	codeDisabled      = "SecretDisabled"
	codeSoftDeleted   = "ObjectIsDeletedButRecoverable"
	codeNoRole        = "ForbiddenByRbac"
	codeNoPolicy      = "AccessDenied"
	codeNarrowPolicy  = "ForbiddenByPolicy"
)

const (
	hintRights = "; check the identity's role or access policy on the vault"
	hintWait   = "; that ends by itself, and Keyward tries again"
)

// hints has every error code that may be shown. Any other is the server's own text, which could be a value that we sent.
var hints = map[string]string{
	codeNotFound:      "",
	codeNoCertificate: "",
	codeNoKey:         "",
	codeDisabled:      "",
	codeSoftDeleted:   "; recover or purge the deleted secret",
	codeNoRole:        hintRights,
	codeNoPolicy:      hintRights,
	codeNarrowPolicy:  hintRights,

	"ForbiddenByFirewall":         "; let the controller's address through the vault's firewall",
	"ForbiddenByConnection":       "; the vault allows no public access, so its name must resolve to its private endpoint",
	"ForbiddenByGovernancePolicy": "; an Azure Policy forbids this, for example a version without an expiry date",
	"ObjectIsBeingDeleted":        hintWait,
	"ObjectIsBeingRecovered":      hintWait,
	"BadParameter":                "",
	"Throttled":                   "; the vault's rate limit is used up, so lengthen the intervals or use another vault",
}

// refusal is an answer that is no success. code is one of hints, or is empty.
type refusal struct {
	status int
	code   string
}

func refusalOf(status int, body []byte) *refusal {
	var answer struct {
		Error struct {
			Code  string `json:"code"`
			Inner struct {
				Code string `json:"code"`
			} `json:"innererror"`
		} `json:"error"`
	}
	_ = json.Unmarshal(body, &answer) // A body that is not JSON names no code.
	for _, code := range []string{answer.Error.Inner.Code, answer.Error.Code} {
		if _, isKnown := hints[code]; isKnown {
			return &refusal{status, code}
		}
	}
	return &refusal{status: status}
}

func (r *refusal) Error() string { return cmp.Or(r.code, fmt.Sprintf("HTTP %d", r.status)) }

// isNotFound asks for the code too, since a gateway's 404 says nothing about a secret.
func (r *refusal) isNotFound() bool {
	return r.status == http.StatusNotFound && (r.code == codeNotFound || r.code == codeNoCertificate || r.code == codeNoKey)
}

// codeOf is the service's name for err, if it is one that we know.
func codeOf(err error) string {
	if r, wasAnswered := errors.AsType[*refusal](err); wasAnswered {
		return r.code
	}
	return ""
}

// describe turns an error of the SDK into one that is safe to show. what names the call.
func describe(what string, err error) error {
	r, wasAnswered := errors.AsType[*refusal](err)
	switch {
	case err == nil:
		return nil
	case !wasAnswered:
		return egress.Unanswered(what, err)
	case r.isNotFound():
		return fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case r.code == codeDisabled:
		return fmt.Errorf("%s: %w", what, store.ErrUnreadable)
	case r.status == http.StatusUnauthorized:
		return problem.Retry(problem.StoreDenied, "%s: the vault refused the token (HTTP 401); check that the tenant ID is the vault's", what)
	case r.status == http.StatusForbidden:
		return problem.Retry(problem.StoreDenied, "%s: denied (%v)%s", what, r, cmp.Or(hints[r.code], hintRights))
	}
	return problem.Retry(problem.StoreError, "%s: Azure answered %v%s", what, r, hints[r.code])
}

// malformed is the problem of an answer that lacks what Key Vault always gives.
func malformed(what string) error {
	return problem.Retry(problem.StoreError, "%s: the answer is not that of Key Vault", what)
}
