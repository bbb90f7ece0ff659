// Package azuretest is Azure on loopback: Entra ID in every cloud, and whichever other hosts a test adds.
// It is written from Microsoft's documentation, and has not been compared with the real service.
package azuretest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/cloud/azure"
)

const (
	// TenantID is that of the only tenant.
	TenantID = "7e57a000-0000-4000-8000-000000000001"
	// TokenLife is how long an access token lasts.
	TokenLife = time.Hour
	// Canary is in the text of each refusal, and so must be in no error.
	Canary = "canary-in-an-answer-of-azure"
)

// Server tells hosts apart by the Host header, as whatever --azure-endpoint names must.
type Server struct {
	// URL is the endpoint to give a client.
	URL string
	// Clock may be replaced before the first request.
	Clock clock.PassiveClock

	server *httptest.Server

	mu           sync.Mutex
	hosts        map[string]http.Handler
	applications map[string]Application
	tokens       map[string]Grant
	grants       []Grant
}

// Grant is what an access token was issued for.
type Grant struct {
	ClientID, Scope string
	// LoginHost is empty if the metadata service issued the token.
	LoginHost string
	Expires   time.Time
}

// Start returns a server that has no applications yet.
func Start() *Server {
	s := &Server{Clock: clock.RealClock{}, hosts: map[string]http.Handler{}, applications: map[string]Application{}, tokens: map[string]Grant{}}
	entra := http.NewServeMux()
	entra.HandleFunc("POST /{tenant}/oauth2/v2.0/token", s.serveToken)
	for _, cloud := range azure.Clouds {
		s.hosts[cloud.LoginHost] = entra
	}
	s.server = httptest.NewServer(http.HandlerFunc(s.route))
	s.URL = s.server.URL
	return s
}

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

// Handle adds or replaces a host, such as example.azurecr.io.
func (s *Server) Handle(host string, handler http.Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[host] = handler
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler := s.hosts[strings.ToLower(r.Host)]
	s.mu.Unlock()
	if handler == nil {
		http.Error(w, "no such host", http.StatusBadGateway)
		return
	}
	handler.ServeHTTP(w, r)
}

// Verify returns what a token was issued for, if it is still valid. The caller checks the scope.
func (s *Server) Verify(token string) (Grant, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grant, isKnown := s.tokens[token]
	return grant, isKnown && s.Clock.Now().Before(grant.Expires)
}

// Grants returns one entry for each successful login so far, in order.
func (s *Server) Grants() []Grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.grants)
}

// RevokeTokens ends all access tokens early.
func (s *Server) RevokeTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tokens)
}

func (s *Server) issue(grant Grant) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token = "entra-" + rand.Text()
	grant.Expires = s.Clock.Now().Add(TokenLife)
	s.tokens[token] = grant
	s.grants = append(s.grants, grant)
	return token
}

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have gone.
}
