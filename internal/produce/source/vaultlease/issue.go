// Package vaultlease gets, renews and revokes the dynamic secrets of Vault and OpenBao.
//
// A lease dies with the token that made it. So each lease has a login of its own,
// whose token is renewed with the lease, and revoked to end it.
package vaultlease

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/produce/credential"
)

const (
	maxLeaseID = 1024
	// roundingSlack covers the seconds that Vault and the ledger both round off.
	roundingSlack = 2 * time.Second
)

// Secret says which dynamic secret to ask for.
type Secret struct {
	hashicorp.Server
	hashicorp.Identity
	Path string
	// Parameters, unless empty, are sent with a POST.
	Parameters map[string]string
}

// Issue logs in, and gets a credential. Its parts are the members of Vault's answer.
func (s Secret) Issue(ctx context.Context, request credential.Request) (none credential.Credential, _ error) {
	path, err := hashicorp.CleanPath("the path", s.Path)
	if err != nil {
		return none, err
	}
	vault, err := hashicorp.Connect(s.Server, s.Identity)
	if err != nil {
		return none, err
	}
	defer vault.CloseIdleConnections()
	if token, isGiven := vault.GivenToken(); isGiven {
		return s.issueWithGivenToken(ctx, client{vault, token}, path, request)
	}

	login, err := vault.Login(ctx)
	if err != nil {
		return none, err
	}
	issued, err := s.issueWithOwnToken(ctx, client{vault, login.Value}, path)
	if err != nil {
		// This also ends a lease whose reply was lost. If it fails, the token expires by itself.
		_ = vault.RevokeToken(ctx, login.Value)
	}
	return issued, err
}

func (s Secret) issueWithOwnToken(ctx context.Context, c client, path string) (none credential.Credential, err error) {
	var token tokenState
	// A standby may have yet to learn of the token.
	for range retry.Attempts(ctx, hashicorp.StandbyBackoff) {
		token, err = c.lookUpToken(ctx)
		if err != nil || !token.hasEnded {
			break
		}
	}
	if err != nil {
		return none, err
	}
	if err := token.checkCanHoldLease(); err != nil {
		return none, err
	}
	// A batch token cannot be revoked.
	return s.read(ctx, c, path, token.left, !token.isBatch)
}

func (s Secret) issueWithGivenToken(ctx context.Context, c client, path string, request credential.Request) (none credential.Credential, _ error) {
	token, err := c.extendToken(ctx)
	if err != nil {
		return none, err
	}
	if err := token.checkCanHoldLease(); err != nil {
		return none, err
	}
	if request.Outlast > 0 && token.left <= request.Outlast+roundingSlack {
		return none, problem.Wait(problem.CredentialMissing, "the Vault token is nearing its end, and a new lease would end with it; put a new token in its Secret")
	}
	return s.read(ctx, c, path, token.left, false)
}

func (s Secret) read(ctx context.Context, c client, path string, tokenLeft time.Duration, ownsToken bool) (none credential.Credential, _ error) {
	request := hashicorp.Request{What: fmt.Sprintf("getting a credential from %q", path), Method: http.MethodGet, Path: path}
	if len(s.Parameters) > 0 {
		if err := c.checkKeepsNoSecrets(ctx, path); err != nil {
			return none, err
		}
		request.Method = http.MethodPost
		request.Body = s.Parameters
	}
	reply, err := c.sendIssuing(ctx, request)
	if err != nil {
		return none, err
	}
	var answer struct {
		LeaseID   string                     `json:"lease_id"`
		Seconds   int64                      `json:"lease_duration"`
		Renewable bool                       `json:"renewable"`
		Data      map[string]json.RawMessage `json:"data"`
	}
	switch err := reply.Decode(&answer); {
	case reply.Says("unknown role") && reply.Status == http.StatusBadRequest:
		return none, problem.Retry(problem.StoreError, "%s: the engine has no such role; check the path", request.What)
	case reply.Status == http.StatusNoContent, err == nil && answer.LeaseID == "":
		return none, problem.Stall(problem.InvalidSource, "%s: the answer has no lease; name the path of a dynamic secret, "+
			"set generate_lease if it is a PKI role, or read this one through a store", request.What)
	case err != nil:
		return none, err
	case len(answer.LeaseID) > maxLeaseID || !egress.PlainPath(answer.LeaseID) || answer.Seconds <= 0:
		return none, reply.Malformed()
	}

	h := s.newHandle(c.token)
	h.OwnsToken = ownsToken
	h.LeaseID, h.Seconds, h.Renewable = answer.LeaseID, answer.Seconds, answer.Renewable
	encoded, err := h.encode()
	if err != nil {
		return none, err
	}
	return credential.Credential{
		Parts: partsOf(answer.Data), Lifetime: min(hashicorp.Seconds(answer.Seconds), tokenLeft),
		Lease: &credential.Lease{Kind: Kind, Handle: encoded},
	}, nil
}

// checkKeepsNoSecrets refuses a path at which a POST would replace a stored secret. Any right under a mount
// allows its look-up, so after a refusal the POST is left to give the better message.
func (c client) checkKeepsNoSecrets(ctx context.Context, path string) error {
	reply, err := c.send(ctx, hashicorp.Request{What: fmt.Sprintf("looking up the mount of %q", path), Method: http.MethodGet, Path: "sys/internal/ui/mounts/" + path})
	if err != nil || reply.Denied() {
		return err
	}
	var answer struct{ Data struct{ Type string } }
	if err := reply.Decode(&answer); err != nil {
		return err
	}
	if slices.Contains([]string{"kv", "generic", "cubbyhole"}, answer.Data.Type) {
		return problem.Stall(problem.InvalidSource, "%q is in an engine that stores secrets, where the parameters would overwrite it; read it through a store", path)
	}
	return nil
}

// partsOf gives a string without its quotes, null as nothing, and any other member as its JSON.
func partsOf(data map[string]json.RawMessage) sensitive.Data {
	parts := sensitive.Data{}
	for name, member := range data {
		var text string
		if json.Unmarshal(member, &text) != nil {
			text = string(member)
		}
		parts[name] = sensitive.FromString(text)
	}
	return parts
}
