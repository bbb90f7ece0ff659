package google

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// signedLife is within the 15 minutes that Vault allows by default.
const signedLife = 10 * time.Minute

// SignJWT returns a JWT for an audience, signed with a key of the identity's service account.
// The identity must have that key, or be a GKE that impersonates the account. Only the second calls Google.
func SignJWT(ctx context.Context, identity Identity, via *http.Client, audience string) (sensitive.Value, error) {
	if identity.GKE == nil {
		return signWithKey(identity.ServiceAccountKey, audience)
	}
	email := identity.GKE.ServiceAccountEmail
	if !emailPattern.MatchString(email) {
		return sensitive.Value{}, invalidStore("only a Google service account can sign a JWT; name one for the ServiceAccount to act as")
	}
	session, err := NewSession(identity, via, nil)
	if err != nil {
		return sensitive.Value{}, err
	}
	token, err := session.Token(ctx)
	if err != nil {
		return sensitive.Value{}, err
	}
	return signAtGoogle(ctx, via, token, email, audience)
}

func claimsOf(email, audience string) jwt.MapClaims {
	return jwt.MapClaims{"sub": email, "aud": audience, "exp": time.Now().Add(signedLife).Unix()}
}

func signWithKey(text sensitive.Value, audience string) (none sensitive.Value, _ error) {
	config, err := parseKey(text)
	if err != nil {
		return none, err
	}
	unsigned := jwt.NewWithClaims(jwt.SigningMethodRS256, claimsOf(config.Email, audience))
	unsigned.Header["kid"] = config.PrivateKeyID
	// parseKey has seen that it is an RSA key.
	key, _ := jwt.ParseRSAPrivateKeyFromPEM(config.PrivateKey)
	signed, err := unsigned.SignedString(key)
	if err != nil {
		return none, invalidStore("the Google credential's private_key cannot sign; make a new key")
	}
	return sensitive.FromString(signed), nil
}

func signAtGoogle(ctx context.Context, via *http.Client, token *AccessToken, email, audience string) (none sensitive.Value, _ error) {
	what := "signing a JWT as " + email
	// Both hold only text and numbers.
	claims, _ := json.Marshal(claimsOf(email, audience))
	body, _ := json.Marshal(map[string]string{"payload": string(claims)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, impersonationURL+email+":signJwt", bytes.NewReader(body))
	if err != nil {
		return none, err
	}
	request.Header.Set("Authorization", "Bearer "+string(token.Reveal()))
	request.Header.Set("Content-Type", "application/json")
	response, err := via.Do(request)
	if err != nil {
		return none, egress.Unanswered(what, err)
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Signed string `json:"signedJwt"`
	}
	switch {
	case response.StatusCode == http.StatusForbidden:
		return none, problem.Retry(problem.StoreDenied, "%s: denied; give the account the role Service Account Token Creator on itself", what)
	case response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&answer) != nil || answer.Signed == "":
		return none, problem.Retry(problem.StoreError, "%s: Google gave none (HTTP %d)", what, response.StatusCode)
	}
	return sensitive.FromString(answer.Signed), nil
}
