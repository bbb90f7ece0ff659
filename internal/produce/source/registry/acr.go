package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/produce/credential"
)

const (
	// acrUsername tells the registry that the password is a refresh token.
	acrUsername = "00000000-0000-0000-0000-000000000000"
	// acrScope is the same in every cloud. A token for it is of no use at Azure's other services.
	acrScope = "https://containerregistry.azure.net/.default"
)

// ACR is one of Azure's container registries.
type ACR struct {
	// Registry receives the token of Entra ID, so it must be one of Azure's hosts.
	Registry string
	// Endpoint is the flag --azure-endpoint.
	Endpoint string
	Network  egress.Network
	azure.Identity
	// Scope, unless empty, asks for an access token with only those rights, such as repository:app:pull.
	Scope string
}

var (
	acrService = egress.Service{Name: "acr", MaxResponse: maxAnswer, Hosts: azure.Hosts(func(c azure.Cloud) string { return c.RegistryDomain })}
	acrName    = lazy.Regexp(`^[a-z0-9-]{1,63}$`)
)

// Check implements credential.Checker.
func (a ACR) Check() error {
	if _, isAzures := cloudOf(strings.ToLower(a.Registry)); !isAzures {
		return problem.Stall(problem.InvalidSpec, "%.100q is not the host of one of Azure's registries, such as example.azurecr.io", a.Registry)
	}
	return nil
}

// Issue exchanges a token of Entra ID for the registry's refresh token, and with a Scope that for an access token.
func (a ACR) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	host := strings.ToLower(a.Registry)
	cloud, isAzures := cloudOf(host)
	if !isAzures {
		return none, a.Check()
	}
	via, err := azure.NewHTTPClient(a.Network, acrService, a.Endpoint)
	if err != nil {
		return none, err
	}
	defer via.CloseIdleConnections()
	session, err := azure.NewSession(azure.Login{Identity: a.Identity, Cloud: cloud, Scope: acrScope, HTTPClient: via, Network: a.Network})
	if err != nil {
		return none, err
	}
	token, err := session.Token(ctx)
	if err != nil {
		return none, egress.Unanswered("getting a token from Entra ID", err)
	}
	form := url.Values{"grant_type": {"access_token"}, "service": {host}, "access_token": {string(token.Reveal())}}
	if a.TenantID != "" {
		form.Set("tenant", a.TenantID)
	}
	password, notAfter, err := exchange(ctx, via, "https://"+host+"/oauth2/exchange", form)
	if err == nil && a.Scope != "" {
		form = url.Values{"grant_type": {"refresh_token"}, "service": {host}, "scope": {a.Scope}, "refresh_token": {string(password.Reveal())}}
		password, notAfter, err = exchange(ctx, via, "https://"+host+"/oauth2/token", form)
	}
	if err != nil {
		return none, err
	}
	return credential.Credential{Parts: partsOf(host, acrUsername, password), NotAfter: notAfter}, nil
}

func cloudOf(host string) (azure.Cloud, bool) {
	name, domain, _ := strings.Cut(host, ".")
	for _, cloud := range azure.Clouds {
		if domain == cloud.RegistryDomain && acrName().MatchString(name) {
			return cloud, true
		}
	}
	return azure.Cloud{}, false
}

// exchange returns an access token if the form has a scope, and otherwise a refresh token.
func exchange(ctx context.Context, via *http.Client, address string, form url.Values) (none sensitive.Value, never time.Time, _ error) {
	const what = "getting a login to ACR"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return none, never, egress.Unanswered(what, err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := via.Do(request)
	if err != nil {
		return none, never, egress.Unanswered(what, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; status {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return none, never, problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); check the identity's tenant and its role AcrPull, and the registry's firewall", what, status)
	default:
		return none, never, problem.Retry(problem.StoreError, "%s: the registry answered HTTP %d", what, status)
	}

	var answer struct {
		RefreshToken string `json:"refresh_token"`
		AccessToken  string `json:"access_token"`
	}
	// Only the token itself says when it expires. Its signature is the registry's to check.
	var claims jwt.RegisteredClaims
	err = json.NewDecoder(response.Body).Decode(&answer)
	token := answer.RefreshToken
	if form.Has("scope") {
		token = answer.AccessToken
	}
	if err == nil {
		_, _, err = jwt.NewParser().ParseUnverified(token, &claims)
	}
	if err != nil || claims.ExpiresAt == nil {
		return none, never, problem.Retry(problem.StoreError, "%s: the answer has no token that says when it expires", what)
	}
	return sensitive.FromString(token), claims.ExpiresAt.Time, nil
}
