package azuretest

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/azure"
)

// Application has the credentials that Entra ID accepts for one client. Any may be left out.
type Application struct {
	Secret      string
	Certificate *x509.Certificate
	// Federated reports whether a federated credential matches a ServiceAccount's token.
	Federated func(token string) bool
}

// Register adds an application, and returns its client ID.
func (s *Server) Register(application Application) (clientID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clientID = uuid.NewString()
	s.applications[clientID] = application
	return clientID
}

// NewIdentity registers an application with a client secret.
func (s *Server) NewIdentity() azure.Identity {
	secret := rand.Text()
	return azure.Identity{TenantID: TenantID, ClientID: s.Register(Application{Secret: secret}), ClientSecret: sensitive.FromString(secret)}
}

// The AADSTS numbers that this server gives.
const (
	badGrantType     = 70003
	badScope         = 1002012
	noTenant         = 90002
	noApplication    = 700016
	noCredential     = 7000216
	wrongSecret      = 7000215
	wrongCertificate = 700027
	noFederation     = 700213
)

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	if code := s.refusalOf(r); code != 0 {
		status, name := http.StatusBadRequest, "invalid_request"
		if code == noCredential || code == wrongSecret || code == wrongCertificate || code == noFederation {
			status, name = http.StatusUnauthorized, "invalid_client"
		}
		Reply(w, status, map[string]any{"error": name, "error_description": fmt.Sprintf("AADSTS%d: %s", code, Canary), "error_codes": []int{code}})
		return
	}
	token := s.issue(Grant{ClientID: r.PostFormValue("client_id"), Scope: r.PostFormValue("scope"), LoginHost: r.Host})
	Reply(w, http.StatusOK, map[string]any{"token_type": "Bearer", "access_token": token, "expires_in": int(TokenLife.Seconds())})
}

// refusalOf returns 0 for a login that is in order.
func (s *Server) refusalOf(r *http.Request) int {
	s.mu.Lock()
	application, isRegistered := s.applications[r.PostFormValue("client_id")]
	s.mu.Unlock()
	secret, assertion := r.PostFormValue("client_secret"), r.PostFormValue("client_assertion")
	switch {
	case r.PathValue("tenant") != TenantID:
		return noTenant
	case r.PostFormValue("grant_type") != "client_credentials":
		return badGrantType
	case !strings.HasSuffix(r.PostFormValue("scope"), "/.default"):
		return badScope
	case !isRegistered:
		return noApplication
	case secret != "":
		return unless(secret == application.Secret, wrongSecret)
	case r.PostFormValue("client_assertion_type") != "urn:ietf:params:oauth:client-assertion-type:jwt-bearer":
		return noCredential
	case application.Certificate != nil:
		return unless(s.isSignedBy(application.Certificate, r), wrongCertificate)
	}
	return unless(application.Federated != nil && application.Federated(assertion), noFederation)
}

func unless(isInOrder bool, code int) int {
	if isInOrder {
		return 0
	}
	return code
}

// isSignedBy checks a client assertion against the format that Microsoft documents.
func (s *Server) isSignedBy(certificate *x509.Certificate, r *http.Request) bool {
	digest := sha256.Sum256(certificate.Raw)
	keyOf := func(token *jwt.Token) (any, error) {
		if token.Header["x5t#S256"] != base64.RawURLEncoding.EncodeToString(digest[:]) {
			return nil, errors.New("the assertion names another certificate")
		}
		return certificate.PublicKey, nil
	}
	clientID := r.PostFormValue("client_id")
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(r.PostFormValue("client_assertion"), &claims, keyOf,
		jwt.WithValidMethods([]string{"PS256"}), jwt.WithAudience("https://"+r.Host+r.URL.Path),
		jwt.WithIssuer(clientID), jwt.WithSubject(clientID), jwt.WithExpirationRequired(), jwt.WithTimeFunc(s.Clock.Now))
	return err == nil && claims.ID != ""
}
