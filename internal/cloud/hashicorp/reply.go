package hashicorp

import (
	"bytes"
	"encoding/json"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/reserved"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Reply is what Vault answered, which may be a refusal.
type Reply struct {
	// What names the call in messages.
	What   string
	Status int
	body   sensitive.Value
	// sentIndex says that the request demanded the state after our last write.
	sentIndex bool
}

// acceptsToken reports whether the reply shows that Vault knows the token. The
// look-up of a mount has a refusal of its own for a valid token with no right there.
func (r Reply) acceptsToken() bool {
	return r.Status < http.StatusMultipleChoices || r.Absent() || r.Denied() && r.Says("preflight capability check")
}

// behind reports whether a standby put the request off. Vault uses 412 for that, and OpenBao 429.
func (r Reply) behind() bool {
	return r.Status == http.StatusPreconditionFailed || r.Status == http.StatusTooManyRequests && r.sentIndex && !r.Says("quota")
}

// Denied reports whether the token is not valid or lacks the right.
func (r Reply) Denied() bool {
	return r.Status == http.StatusForbidden || r.Status == http.StatusUnauthorized
}

// Absent tells an engine's own 404, which has an empty list of errors, from
// that of a wrong mount or a proxy.
func (r Reply) Absent() bool {
	var answer struct {
		Errors []string `json:"errors"`
	}
	return r.Status == http.StatusNotFound && r.Parse(&answer) && answer.Errors != nil && len(answer.Errors) == 0
}

// Says reports whether the body contains text. Vault has no error codes.
func (r Reply) Says(text string) bool { return bytes.Contains(r.body.Reveal(), []byte(text)) }

// CheckNothingReserved refuses a reply that has one of Keyward's backups or journals in it.
func (r Reply) CheckNothingReserved() error { return reserved.CheckContent(r.body.Reveal()) }

// Parse reads the body as JSON, whatever the status, and reports whether it could.
func (r Reply) Parse(into any) bool { return json.Unmarshal(r.body.Reveal(), into) == nil }

// Decode reads the body of a success, and otherwise returns Err.
func (r Reply) Decode(into any) error {
	if err := r.Err(); err != nil {
		return err
	}
	if !r.Parse(into) {
		return r.Malformed()
	}
	return nil
}

// Malformed is the problem of a success that lacks what Vault always gives.
func (r Reply) Malformed() error {
	return problem.Retry(problem.StoreError, "%s: the answer is not Vault's; check the address", r.What)
}

// Err is nil for a success, and otherwise a problem in our own words.
func (r Reply) Err() error {
	switch {
	case r.Status == http.StatusOK, r.Status == http.StatusNoContent:
		return nil
	case r.behind():
		return Lagging(r.What)
	}
	return r.refusal()
}
