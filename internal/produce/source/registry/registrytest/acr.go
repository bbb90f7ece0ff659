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

// ACRTokenLife is how long a refresh token lasts.
const ACRTokenLife = 3 * time.Hour

// ACR is one registry. It accepts only tokens that were issued for registries.
type ACR struct {
	entra *azuretest.Server
	host  string
	// clientID is that of the one identity that has a role there.
	clientID string

	mu     sync.Mutex
	tokens map[string]bool
}

// AddACR adds a registry to Azure, which one identity may use.
func AddACR(azure *azuretest.Server, host, clientID string) *ACR {
	a := &ACR{entra: azure, host: host, clientID: clientID, tokens: map[string]bool{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /oauth2/exchange", a.exchange)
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
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := fmt.Sprintf(`{"aud": %q, "exp": %d, "grant_type": "refresh_token"}`, a.host, time.Now().Add(ACRTokenLife).Unix())
	token := encode(`{"alg": "RS256", "typ": "JWT"}`) + "." + encode(claims) + "." + encode(rand.Text())
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens[token] = true
	azuretest.Reply(w, http.StatusOK, map[string]string{"refresh_token": token})
}
