package vault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/store"
)

type reply struct {
	what   string
	status int
	body   sensitive.Value
}

func (r reply) denied() bool {
	return r.status == http.StatusForbidden || r.status == http.StatusUnauthorized
}

// absent tells the KV engine's own 404, which has an empty list of errors, from
// that of a wrong mount or a proxy.
func (r reply) absent() bool {
	var answer struct {
		Errors []string `json:"errors"`
	}
	return r.status == http.StatusNotFound && r.parse(&answer) && answer.Errors != nil && len(answer.Errors) == 0
}

func (r reply) says(text string) bool { return bytes.Contains(r.body.Reveal(), []byte(text)) }

func (r reply) parse(into any) bool { return json.Unmarshal(r.body.Reveal(), into) == nil }

func (r reply) decode(into any) error {
	if err := r.err(); err != nil {
		return err
	}
	if !r.parse(into) {
		return r.malformed()
	}
	return nil
}

func (r reply) malformed() error {
	return problem.Retry(problem.StoreError, "%s: the answer is not Vault's; check the address", r.what)
}

func (r reply) err() error {
	hint := ""
	switch {
	case r.status == http.StatusOK, r.status == http.StatusNoContent:
		return nil
	case r.denied():
		return problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); check the credential, its policy and the mount", r.what, r.status)
	case r.absent():
		return fmt.Errorf("%s: %w", r.what, store.ErrNotFound)
	case r.status == http.StatusBadRequest && r.says("check-and-set parameter did not match"):
		return store.Changed(r.what)
	case r.status == http.StatusRequestEntityTooLarge, r.status >= 400 && r.says("value being too large"):
		return problem.Stall(problem.TooLarge, "%s: the payload is over this Vault's limit for a request or a storage entry (HTTP %d)", r.what, r.status)
	case r.status == http.StatusNotFound:
		hint = "; check the address, the namespace and the mount"
	case r.status == http.StatusServiceUnavailable:
		hint = "; it may be sealed"
	case r.status/100 == 3:
		hint = "; redirects are not followed, so give the address of the active node or a load balancer"
	}
	return problem.Retry(problem.StoreError, "%s: Vault answered HTTP %d%s", r.what, r.status, hint)
}
