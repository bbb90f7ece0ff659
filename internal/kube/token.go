package kube

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// AllowTokens is set to "true" on a ServiceAccount to let objects in its namespace
// have us request tokens for it. We may do so for any account, and they may not.
const AllowTokens = Domain + "allow-tokens"

// shortestToken is the least lifetime that the API server grants.
const shortestToken = 10 * time.Minute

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
	request, err := c.requestToken(ctx, account, audiences, lifetime)
	return sensitive.FromString(request.Status.Token), err
}

func (c *Cluster) requestToken(ctx context.Context, account Ref, audiences []string, lifetime time.Duration) (*authenticationv1.TokenRequest, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences, ExpirationSeconds: new(int64(lifetime.Seconds()))}}
	if err := c.request(http.MethodPost, account).Name(account.Name).SubResource("token").Body(request).Do(ctx).Into(request); err != nil {
		return request, problem.Retry(problem.APIError, "requesting a token for %s: %v", account, err)
	}
	return request, nil
}

// RequestForeignToken returns a short-lived token for another service. It refuses
// an audience of the API server's own, which would hand that service the account.
func (c *Cluster) RequestForeignToken(ctx context.Context, account Ref, audience string) (sensitive.Value, error) {
	isOwn, err := c.AcceptsAudiences(ctx, account, []string{audience})
	if err != nil {
		return sensitive.Value{}, err
	}
	if isOwn {
		return sensitive.Value{}, problem.Stall(problem.InvalidStore, "a token for audience %q would be good for this cluster's API server; choose another", audience)
	}
	return c.RequestToken(ctx, account, []string{audience}, shortestToken)
}

// AcceptsAudiences reports whether the API server would accept a token for these audiences, and says
// so when in doubt. The first call requests a token for the account, and throws that away.
func (c *Cluster) AcceptsAudiences(ctx context.Context, account Ref, audiences []string) (bool, error) {
	own := c.audiences.Load()
	if own == nil {
		// The server fills in its own audiences where none are asked for.
		request, err := c.requestToken(ctx, account, nil, shortestToken)
		if err != nil {
			return false, err
		}
		own = &request.Spec.Audiences
		c.audiences.Store(own)
	}
	isOwn := func(audience string) bool { return audience == "" || slices.Contains(*own, audience) }
	return len(*own) == 0 || len(audiences) == 0 || slices.ContainsFunc(audiences, isOwn), nil
}
