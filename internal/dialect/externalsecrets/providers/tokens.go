package providers

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
)

const (
	// shortestToken is the least that the API server grants. A token serves one login, so longestToken is plenty.
	shortestToken, longestToken = 10 * time.Minute, time.Hour
	// usualAPIAudience begins the audience of most API servers.
	usualAPIAudience = "https://kubernetes.default.svc"
)

// TokenRequest says which tokens of a ServiceAccount a login needs.
type TokenRequest struct {
	Account api.ServiceAccountRef
	// Audiences come before those of the Account. If there is none at all, the token is for the API server.
	Audiences []string
	// Lifetime is ten minutes by default.
	Lifetime time.Duration
	// IsChosenByAccount says that an audience is from the account's annotations, and not from the spec.
	IsChosenByAccount bool
	// AddsCallersAudience adds the audience with which the source is called, for a login that learns it late.
	AddsCallersAudience bool
}

// Annotations returns those of a ServiceAccount.
func (e *Environment) Annotations(account api.ServiceAccountRef) map[string]string {
	if object := e.object(kube.ServiceAccount, account.Namespace, account.Name, ""); object != nil {
		return object.Annotations
	}
	return nil
}

// Tokens returns a source of new tokens, which as a rule ignores the audience that it is called with. Where a tenant
// has chosen the audiences, the API server's own need the administrator's flag: such a token is the account.
func (e *Environment) Tokens(request TokenRequest) cloud.TokenSource {
	audiences := slices.Concat(request.Audiences, request.Account.Audiences)
	isTenantsChoice := e.IsTenants() || request.IsChosenByAccount && e.isLeftToUser(request.Account.Namespace)
	mustBeForeign := isTenantsChoice && !e.connector.APITokens.Match(e.Namespace)
	hasNone := len(audiences) == 0 && !request.AddsCallersAudience
	if mustBeForeign && (hasNone || slices.ContainsFunc(audiences, e.connector.isKnownAPIAudience)) {
		e.refuseForFlag(APITokensFlag, apiTokenRefusal(e.Namespace, request.Account.Name))
	}
	account := e.object(kube.ServiceAccount, request.Account.Namespace, request.Account.Name, "")
	if account == nil {
		return nil
	}
	if e.IsTenants() && e.connector.RequireTokenConsent {
		e.Refuse(problem.From(kube.CheckAllowsTokens(account.Ref, &account.Meta)))
	}
	cluster, ref := e.connector.Cluster, account.Ref
	lifetime := min(max(request.Lifetime, shortestToken), longestToken)
	return func(ctx context.Context, callers string) (none sensitive.Value, _ error) {
		audiences := audiences
		if request.AddsCallersAudience {
			audiences = append([]string{callers}, audiences...)
		}
		if mustBeForeign {
			isForAPIServer, err := cluster.AcceptsAudiences(ctx, ref, audiences)
			if err != nil {
				return none, err
			}
			if isForAPIServer {
				return none, apiTokenRefusal(ref.Namespace, ref.Name)
			}
		}
		return cluster.RequestToken(ctx, ref, audiences, lifetime)
	}
}

// isKnownAPIAudience asks nobody. The API server has the last word, when a token is requested.
func (c *Connector) isKnownAPIAudience(audience string) bool {
	return audience == "" || strings.HasPrefix(audience, usualAPIAudience) || slices.Contains(c.APIAudiences, audience)
}

func apiTokenRefusal(namespace, account string) *problem.Problem {
	return problem.Stall(problem.NotPermitted, "it needs a token of ServiceAccount %s that this cluster's API server accepts; an administrator must add %s to --%s, or else give the reference audiences of its own",
		account, namespace, APITokensFlag)
}

// ControllerIdentity asks to log in as the controller, and reports whether that is allowed.
func (e *Environment) ControllerIdentity() bool {
	if e.IsTenants() && !e.connector.ControllerIdentity.Match(e.Namespace) {
		e.refuseForFlag(ControllerIdentityFlag, problem.Stall(problem.NotPermitted,
			"it would use the controller's own identity; an administrator must add %s to --%s, or else give it a credential of its own", e.Namespace, ControllerIdentityFlag))
		return false
	}
	if e.connector.hasNoIdentity {
		e.Refuse(problem.Wait(problem.CredentialMissing, "this is not the controller, so its identity is not at hand"))
		return false
	}
	return true
}

// ControllerTokens returns the token with which the controller calls the API server, or nil if that is not allowed.
func (e *Environment) ControllerTokens() cloud.TokenSource {
	if !e.ControllerIdentity() {
		return nil
	}
	config := e.connector.Config
	return func(context.Context, string) (sensitive.Value, error) {
		// The kubelet replaces the file before the token in it ends. Outside a Pod there is no file.
		fromFile, _ := os.ReadFile(config.BearerTokenFile)
		token := cmp.Or(strings.TrimSpace(string(fromFile)), config.BearerToken)
		if token == "" {
			return sensitive.Value{}, invalidStore("the controller has no ServiceAccount token of its own; name a ServiceAccount")
		}
		return sensitive.FromString(token), nil
	}
}

func (e *Environment) refuseForFlag(flag string, refusal *problem.Problem) {
	e.needs.MissingFlags = append(e.needs.MissingFlags, flag)
	e.Refuse(refusal)
}
