package kube

import (
	"context"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/sensitive"
)

// AllowTokens, set to "true" on a ServiceAccount, lets objects in its namespace
// have us request tokens for it. We may do so for any account, and they may not.
const AllowTokens = Domain + "allow-tokens"

// CheckAllowsTokens returns a problem unless the account exists and has opted in.
func CheckAllowsTokens(ref Ref, account *Meta) error {
	if account == nil {
		return problem.Wait(problem.InputMissing, "%s does not exist; create it", ref)
	}
	if !strings.EqualFold(strings.TrimSpace(account.Annotations[AllowTokens]), "true") {
		return problem.Wait(problem.NoConsent, "%s has not agreed to tokens being requested for it; annotate it with %s: \"true\"", ref, AllowTokens)
	}
	return nil
}

// RequestToken returns a new token for a ServiceAccount. With no audiences it
// is for the API server.
func (c *Cluster) RequestToken(ctx context.Context, account Ref, audiences []string, lifetime time.Duration) (sensitive.Value, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	if err := c.request(http.MethodPost, account).Name(account.Name).SubResource("token").Body(request).Do(ctx).Into(request); err != nil {
		return sensitive.Value{}, problem.Retry(problem.APIError, "requesting a token for %s: %v", account, err)
	}
	return sensitive.FromString(request.Status.Token), nil
}
