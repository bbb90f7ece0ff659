package gcptest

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
	"strings"
	"time"
)

const tokenURL = "https://oauth2.googleapis.com/token"

type subject struct{ audience, token string }

// RequireTokens makes Secret Manager refuse any token that this server did not issue.
func (s *Server) RequireTokens() {
	defer s.lock()()
	s.tokensRequired = true
}

// RevokeTokens forgets each token issued so far.
func (s *Server) RevokeTokens() {
	defer s.lock()()
	clear(s.tokens)
}

// tokenLifetime is how long new tokens are said to last.
const tokenLifetime = time.Hour

// Principal returns whom an Authorization header stands for: an account's
// address, or "federated:" and the audience. It is empty for a bad token.
func (s *Server) Principal(authorization string) string {
	defer s.lock()()
	return s.principal(authorization)
}

// IssueToken returns an access token, as a metadata server would.
func (s *Server) IssueToken(principal string) string {
	defer s.lock()()
	return s.issue(principal)
}

// TrustSubject lets a token be exchanged at the provider of that name.
func (s *Server) TrustSubject(audience, token string) {
	defer s.lock()()
	s.subjects[subject{audience, token}] = true
}

// NewKey returns the JSON of a service account's key, in place of any earlier one.
func (s *Server) NewKey(email string) []byte {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	text, _ := json.Marshal(map[string]string{
		"type":            "service_account",
		"client_email":    email,
		"private_key_id":  rand.Text(),
		"private_key":     string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
		"token_uri":       tokenURL,
		"universe_domain": "googleapis.com",
	})
	defer s.lock()()
	s.keys[email] = &key.PublicKey
	return text
}

// RoundTrip makes the server a transport that brings requests for Google's
// hosts here, and refuses all others.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" || !strings.HasSuffix(r.URL.Host, ".googleapis.com") {
		return nil, fmt.Errorf("gcptest: %s is not Google", r.URL.Host)
	}
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.Host = "http", s.http.Listener.Addr().String()
	return s.http.Client().Transport.RoundTrip(r)
}

func (s *Server) principal(authorization string) string {
	if token, ok := strings.CutPrefix(authorization, "Bearer "); ok {
		return s.tokens[token]
	}
	return ""
}

func (s *Server) issue(principal string) string {
	token := "ya29." + rand.Text()
	s.tokens[token] = principal
	return token
}

func (s *Server) login(method Method, handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer s.lock()()
		s.calls[method]++
		if f := s.failures[method]; f != nil {
			f.write(w)
			return
		}
		handle(w, r)
	}
}

func (s *Server) grant(w http.ResponseWriter, allowed bool, principal, presented string) {
	if !allowed {
		// Quoting the credential shows up a client that passes a body on.
		writeJSON(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": "Refused: " + presented})
		return
	}
	writeJSON(w, http.StatusOK, map[string]any{"access_token": s.issue(principal), "token_type": "Bearer", "expires_in": int(tokenLifetime.Seconds())})
}

func (s *Server) oauthToken(w http.ResponseWriter, r *http.Request) {
	assertion := r.FormValue("assertion")
	email := s.signer(assertion)
	s.grant(w, r.FormValue("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer" && email != "", email, assertion)
}

// signer returns the account that signed a valid assertion, or nothing.
func (s *Server) signer(assertion string) string {
	parts := strings.Split(assertion, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct{ Iss, Aud, Scope string }
	text, _ := base64.RawURLEncoding.DecodeString(parts[1])
	if json.Unmarshal(text, &claims) != nil || claims.Aud != tokenURL || claims.Scope == "" {
		return ""
	}
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	sum := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	if key := s.keys[claims.Iss]; key == nil || rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) != nil {
		return ""
	}
	return claims.Iss
}

func (s *Server) exchangeToken(w http.ResponseWriter, r *http.Request) {
	sent := subject{r.FormValue("audience"), r.FormValue("subject_token")}
	s.grant(w, r.FormValue("grant_type") == "urn:ietf:params:oauth:grant-type:token-exchange" &&
		r.FormValue("subject_token_type") == "urn:ietf:params:oauth:token-type:jwt" && s.subjects[sent], "federated:"+sent.audience, sent.token)
}

func (s *Server) generateAccessToken(w http.ResponseWriter, r *http.Request) {
	email, ok := strings.CutSuffix(r.PathValue("call"), ":generateAccessToken")
	if !ok || s.principal(r.Header.Get("Authorization")) == "" {
		Unauthenticated.write(w)
		return
	}
	writeJSON(w, http.StatusOK, map[string]string{"accessToken": s.issue(email), "expireTime": time.Now().Add(tokenLifetime).Format(time.RFC3339)})
}
