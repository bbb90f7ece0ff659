// Package githubtest is the part of GitHub's API that issues the tokens of an App's installation.
// It is written from GitHub's documentation, and has not been compared with the real service.
package githubtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// AppID is that of the only App.
	AppID = 1234
	// InstallationID is that of its only installation.
	InstallationID = 5678
	// Canary is in the text of each refusal, and so must be in no error.
	Canary = "canary-in-an-answer-of-github"

	maxRepositories = 500
	maxJWTLife      = 10 * time.Minute
)

// levels has the levels of a permission, each including those before it.
var levels = []string{"read", "write", "admin"}

// Grant is what an installation or one of its tokens may do.
type Grant struct {
	Repositories []string          `json:"repositories"`
	Permissions  map[string]string `json:"permissions"`
}

// Server has one App with one installation.
type Server struct {
	// URL is that of the API, with the path that GitHub Enterprise Server has.
	URL string
	// PrivateKey is the App's, in PEM.
	PrivateKey string

	key          *rsa.PublicKey
	installation Grant

	mu     sync.Mutex
	tokens map[string]Grant
	// ahead is how far the server's clock is ahead of the machine's.
	ahead time.Duration
}

// Start returns a server that runs until the test ends.
func Start(t testing.TB, installation Grant) *Server {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		key:        &key.PublicKey, installation: installation, tokens: map[string]Grant{},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/v3/app/installations/{id}/access_tokens", s.createToken)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/api/v3"
	return s
}

// SetClockAhead makes the server's clock differ from the machine's.
func (s *Server) SetClockAhead(ahead time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ahead = ahead
}

// GrantOf returns what a token may do, if the server has issued it.
func (s *Server) GrantOf(token string) (Grant, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	grant, isKnown := s.tokens[token]
	return grant, isKnown
}

// Issued counts the tokens so far.
func (s *Server) Issued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.tokens)
}

func (s *Server) createToken(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now().Add(s.ahead)
	var asked Grant
	switch {
	case r.UserAgent() == "":
		refuse(w, http.StatusForbidden)
	case !s.isSignedByApp(r.Header.Get("Authorization"), now):
		refuse(w, http.StatusUnauthorized)
	case r.PathValue("id") != fmt.Sprint(InstallationID):
		refuse(w, http.StatusNotFound)
	case json.NewDecoder(r.Body).Decode(&asked) != nil:
		refuse(w, http.StatusBadRequest)
	case !s.installation.covers(asked):
		refuse(w, http.StatusUnprocessableEntity)
	default:
		s.issue(w, asked, now)
	}
}

// isSignedByApp uses no library for JWTs, so that it shares no mistake with the client.
func (s *Server) isSignedByApp(authorization string, now time.Time) bool {
	token, isBearer := strings.CutPrefix(authorization, "Bearer ")
	parts := strings.Split(token, ".")
	var header struct{ Alg string }
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	if !isBearer || len(parts) != 3 || !decodes(parts[0], &header) || !decodes(parts[1], &claims) {
		return false
	}
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2]) // A malformed one does not verify.
	sum := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	isSigned := header.Alg == "RS256" && rsa.VerifyPKCS1v15(s.key, crypto.SHA256, sum[:], signature) == nil
	hasBegun := claims.Iat > 0 && claims.Iat <= now.Unix()
	endsSoon := claims.Exp > now.Unix() && claims.Exp <= now.Add(maxJWTLife).Unix()
	return isSigned && claims.Iss == fmt.Sprint(AppID) && hasBegun && endsSoon
}

func decodes(part string, into any) bool {
	text, err := base64.RawURLEncoding.DecodeString(part)
	return err == nil && json.Unmarshal(text, into) == nil
}

func (g Grant) covers(asked Grant) bool {
	for _, name := range asked.Repositories {
		if !slices.Contains(g.Repositories, name) {
			return false
		}
	}
	for name, level := range asked.Permissions {
		if rank := slices.Index(levels, level); rank < 0 || rank > slices.Index(levels, g.Permissions[name]) {
			return false
		}
	}
	return len(asked.Repositories) <= maxRepositories
}

func (s *Server) issue(w http.ResponseWriter, asked Grant, now time.Time) {
	grant := s.installation
	if asked.Permissions != nil {
		grant.Permissions = asked.Permissions
	}
	if asked.Repositories != nil {
		grant.Repositories = asked.Repositories
	}
	token := "ghs_" + rand.Text() + rand.Text()
	s.tokens[token] = grant
	var repositories []map[string]string
	for _, name := range asked.Repositories {
		repositories = append(repositories, describe(name))
	}
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"token": token, "expires_at": now.Add(time.Hour).UTC().Format(time.RFC3339), "permissions": grant.Permissions, "repositories": repositories,
	})
}

// describe is about as large as GitHub's description of a repository, which has some hundred members.
func describe(name string) map[string]string {
	members := map[string]string{"name": name}
	for i := range 100 {
		members[fmt.Sprint("url", i)] = "https://api.github.com/repos/example/" + name
	}
	return members
}

func refuse(w http.ResponseWriter, status int) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"message": Canary})
}
