// Package registrytest has the token services of container registries, on loopback.
// They are written from the vendors' documentation, and have not been compared with the real ones.
package registrytest

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"sync"
	"time"

	"keyward.dev/keyward/internal/cloud/azure/azuretest"
)

// ACRTokenLife is how long a refresh token lasts, and ACRAccessTokenLife an access token.
const (
	ACRTokenLife       = 3 * time.Hour
	ACRAccessTokenLife = 75 * time.Minute
)

// ACR is one registry. It accepts only tokens that were issued for registries.
type ACR struct {
	entra *azuretest.Server
	host  string
	// clientID is that of the one identity that has a role there.
	clientID string

	mu     sync.Mutex
	tokens map[string]bool
	// scopes has that of each access token.
	scopes map[string]string
}

// AddACR adds a registry to Azure, which one identity may use.
func AddACR(azure *azuretest.Server, host, clientID string) *ACR {
	a := &ACR{entra: azure, host: host, clientID: clientID, tokens: map[string]bool{}, scopes: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth2/exchange", a.exchange)
	mux.HandleFunc("POST /oauth2/token", a.narrow)
	azure.Handle(host, mux)
	return a
}

// Accepts reports whether `docker login` would succeed.
func (a *ACR) Accepts(username, password string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return username == "00000000-0000-0000-0000-000000000000" && a.tokens[password]
}

func (a *ACR) exchange(w http.ResponseWriter, r *http.Request) {
	refusal := map[string]string{"message": azuretest.Canary}
	if r.PostFormValue("grant_type") != "access_token" || r.PostFormValue("service") != a.host {
		azuretest.Reply(w, http.StatusBadRequest, refusal)
		return
	}
	grant, isValid := a.entra.Verify(r.PostFormValue("access_token"))
	tenant := r.PostFormValue("tenant")
	isOurTenant := tenant == "" || tenant == azuretest.TenantID
	isForRegistries := grant.Scope == "https://containerregistry.azure.net/.default"
	if !isValid || !isOurTenant || !isForRegistries || grant.ClientID != a.clientID {
		azuretest.Reply(w, http.StatusUnauthorized, refusal)
		return
	}
	token := a.newToken("refresh_token", ACRTokenLife)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens[token] = true
	azuretest.Reply(w, http.StatusOK, map[string]string{"refresh_token": token})
}

// ScopeOf returns that of an access token, or nothing for any other text.
func (a *ACR) ScopeOf(token string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.scopes[token]
}

func (a *ACR) narrow(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	isWellFormed := r.PostFormValue("grant_type") == "refresh_token" && r.PostFormValue("service") == a.host && r.PostFormValue("scope") != ""
	if !isWellFormed || !a.tokens[r.PostFormValue("refresh_token")] {
		azuretest.Reply(w, http.StatusUnauthorized, map[string]string{"message": azuretest.Canary})
		return
	}
	token := a.newToken("access_token", ACRAccessTokenLife)
	a.scopes[token] = r.PostFormValue("scope")
	azuretest.Reply(w, http.StatusOK, map[string]string{"access_token": token})
}

func (a *ACR) newToken(kind string, life time.Duration) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := fmt.Sprintf(`{"aud": %q, "exp": %d, "grant_type": %q}`, a.host, time.Now().Add(life).Unix(), kind)
	return encode(`{"alg": "RS256", "typ": "JWT"}`) + "." + encode(claims) + "." + encode(rand.Text())
}
