package vault

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

type reply struct {
	what   string
	status int
	body   sensitive.Value
	// sentIndex says that the request demanded the state after our last write.
	sentIndex bool
}

// acceptsToken reports whether the reply shows that Vault knows the token. The
// look-up of a mount has a refusal of its own for a valid token with no right there.
func (r reply) acceptsToken() bool {
	return r.status < http.StatusMultipleChoices || r.absent() || r.denied() && r.says("preflight capability check")
}

// behind reports whether a standby put the request off. Vault uses 412 for that, and OpenBao 429.
func (r reply) behind() bool {
	return r.status == http.StatusPreconditionFailed || r.status == http.StatusTooManyRequests && r.sentIndex && !r.says("quota")
}

// lostRace reports whether cas or metadata_cas was out of date.
func (r reply) lostRace() bool {
	return r.status == http.StatusBadRequest && (r.says("check-and-set parameter did not match") || r.says("check-and-set parameter does not match"))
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

// deletedVersion recognises a deleted or destroyed version, which is a 404 that still has its metadata.
func (r reply) deletedVersion() bool {
	var answer struct {
		Data struct{ Metadata struct{ Version int } }
	}
	return r.status == http.StatusNotFound && r.parse(&answer) && answer.Data.Metadata.Version > 0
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
	switch {
	case r.status == http.StatusOK, r.status == http.StatusNoContent:
		return nil
	case r.absent():
		return fmt.Errorf("%s: %w", r.what, store.ErrNotFound)
	case r.lostRace():
		return store.Changed(r.what)
	case r.behind():
		return lagging(r.what)
	}
	return r.refusal()
}
