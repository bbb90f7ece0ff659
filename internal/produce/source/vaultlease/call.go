package vaultlease

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/produce/credential"
)

// Call is any one request, whose answer is taken for a credential. Unlike a Secret's, its lease is
// neither renewed nor revoked. It ends when Vault says, so the token needs no right beyond the request itself.
type Call struct {
	hashicorp.Server
	hashicorp.Identity
	Method, Path string
	Query        url.Values
	// Body, unless nil, is sent as JSON.
	Body any
	// Parts makes the credential of the answer, which is nil if Vault has nothing to say.
	Parts func(*api.Secret) (sensitive.Data, error)
}

// Issue logs in, and makes the request.
func (c Call) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	path, err := hashicorp.CleanPath("the path", c.Path)
	if err != nil {
		return none, err
	}
	vault, err := hashicorp.Connect(c.Server, c.Identity)
	if err != nil {
		return none, err
	}
	defer vault.CloseIdleConnections()
	if token, isGiven := vault.GivenToken(); isGiven || c.IsAnonymous {
		return c.send(ctx, client{vault, token}, path, 0)
	}

	login, err := vault.Login(ctx)
	if err != nil {
		return none, err
	}
	var needsToken bool
	parts := c.Parts
	c.Parts = func(answer *api.Secret) (sensitive.Data, error) {
		needsToken = answer != nil && (answer.LeaseID != "" || answer.Auth != nil || answer.WrapInfo != nil)
		return parts(answer)
	}
	issued, err := c.send(ctx, client{vault, login.Value}, path, login.TTL)
	if err != nil || !needsToken {
		// This also ends a lease whose reply was lost. If it fails, the token expires by itself.
		_ = vault.RevokeToken(ctx, login.Value)
	}
	return issued, err
}

// send takes a tokenLeft of zero for a token whose end is not known.
func (c Call) send(ctx context.Context, caller client, path string, tokenLeft time.Duration) (none credential.Credential, _ error) {
	reply, err := caller.sendIssuing(ctx, hashicorp.Request{What: fmt.Sprintf("calling %q", path), Method: c.Method, Path: path, Query: c.Query, Body: c.Body})
	if err != nil {
		return none, err
	}
	answer, err := answerIn(reply, c.Method)
	if err != nil {
		return none, err
	}
	parts, err := c.Parts(answer)
	if err != nil {
		return none, err
	}
	return credential.Credential{Parts: parts, Lifetime: lifetimeOf(answer, tokenLeft)}, nil
}

// answerIn returns nil for a reply with no content, and for a read of something that the engine does not have.
func answerIn(reply hashicorp.Reply, method string) (*api.Secret, error) {
	if reply.Status == http.StatusNoContent || method == http.MethodGet && reply.Absent() {
		return nil, nil
	}
	var body json.RawMessage
	if err := reply.Decode(&body); err != nil {
		return nil, err
	}
	answer, err := api.ParseSecret(bytes.NewReader(body))
	if err != nil {
		return nil, reply.Malformed()
	}
	return answer, nil
}

// lifetimeOf is zero for an answer that does not expire. A lease and a child token end with the token that has made them.
func lifetimeOf(answer *api.Secret, tokenLeft time.Duration) time.Duration {
	var own time.Duration
	switch {
	case answer == nil:
		return 0
	case answer.Auth != nil && answer.Auth.Orphan:
		return hashicorp.Seconds(int64(answer.Auth.LeaseDuration))
	case answer.Auth != nil:
		own = hashicorp.Seconds(int64(answer.Auth.LeaseDuration))
	case answer.LeaseID != "":
		own = hashicorp.Seconds(int64(answer.LeaseDuration))
	default:
		// KV version 1 names a duration too, as a hint for caches.
		return 0
	}
	if own == 0 || tokenLeft > 0 && tokenLeft < own {
		return tokenLeft
	}
	return own
}
