// Package github gets the tokens of a GitHub App's installations.
package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/value"
)

const (
	defaultURL = "https://api.github.com"
	// maxRSABits bounds the time that one signature takes. GitHub's keys have 2048.
	maxRSABits = 8192
	// GitHub refuses a JWT that begins in its future, or ends more than ten minutes into it. These allow for a clock that differs.
	jwtBackdating = time.Minute
	jwtLifetime   = 5 * time.Minute
	// maxAnswer is large because the answer describes each of up to 500 repositories.
	maxAnswer = 4 << 20
)

// Installation says which token to ask for.
type Installation struct {
	// URL is that of the API. The default is github.com's.
	URL string
	// CA, in PEM, replaces the system's authorities.
	CA      []byte
	Network egress.Network

	// App is the App's number or its client ID.
	App string
	ID  int64
	// PrivateKey is the App's, in PEM.
	PrivateKey sensitive.Value

	// Repositories and Permissions narrow the token, unless they are empty.
	Repositories []string
	Permissions  map[string]string
}

var service = egress.Service{Name: "github", MaxResponse: maxAnswer, MaxElements: 128 << 10, Hosts: regexp.MustCompile(`^api\.github\.com:443$`)}

// Parts names those of every token.
func Parts() []string { return []string{value.Whole} }

// Check implements credential.Checker.
func (i Installation) Check() error {
	_, caFault := i.Network.HTTPClient(i.CA)
	return cmp.Or(egress.CheckURL("GitHub's URL", cmp.Or(i.URL, defaultURL)), caFault)
}

// Issue gets a token.
func (i Installation) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	what := fmt.Sprintf("getting a token of GitHub's installation %d", i.ID)
	request, err := i.request(ctx)
	if err != nil {
		return none, err
	}
	via, err := i.Network.For(service).HTTPClient(i.CA)
	if err != nil {
		return none, err
	}
	defer via.CloseIdleConnections()
	response, err := via.Do(request)
	if err != nil {
		return none, egress.Unanswered(what, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusCreated {
		return none, refusal(what, response)
	}

	var answer struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
	}
	if json.NewDecoder(response.Body).Decode(&answer) != nil || answer.Token == "" || answer.ExpiresAt.IsZero() {
		return none, problem.Retry(problem.StoreError, "%s: the answer is not GitHub's; check the URL", what)
	}
	return credential.Credential{Parts: value.Of(sensitive.FromString(answer.Token)), NotAfter: answer.ExpiresAt}, nil
}

func (i Installation) request(ctx context.Context) (*http.Request, error) {
	base := cmp.Or(i.URL, defaultURL)
	if err := i.Check(); err != nil {
		return nil, err
	}
	proof, err := i.signedJWT()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(struct {
		Repositories []string          `json:"repositories,omitempty"`
		Permissions  map[string]string `json:"permissions,omitempty"`
	}{i.Repositories, i.Permissions})
	if err != nil {
		return nil, err
	}
	address := fmt.Sprintf("%s/app/installations/%d/access_tokens", strings.TrimRight(base, "/"), i.ID)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, egress.Unanswered("calling GitHub", err)
	}
	request.Header.Set("Authorization", "Bearer "+proof)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "keyward")
	return request, nil
}

// signedJWT proves that we are the App. The private key itself is never sent.
func (i Installation) signedJWT() (string, error) {
	unusable := problem.Stall(problem.InvalidSpec, "the App's private key is not an RSA key of up to %d bits, in PEM and not encrypted; use the file that GitHub gave", maxRSABits)
	key, err := jwt.ParseRSAPrivateKeyFromPEM(i.PrivateKey.Reveal())
	if err != nil || key.N.BitLen() > maxRSABits {
		return "", unusable
	}
	now := time.Now()
	claims := jwt.RegisteredClaims{Issuer: i.App, IssuedAt: jwt.NewNumericDate(now.Add(-jwtBackdating)), ExpiresAt: jwt.NewNumericDate(now.Add(jwtLifetime))}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	if err != nil {
		return "", unusable
	}
	return signed, nil
}

// refusal goes by the status and the headers, and quotes nothing that the server said.
func refusal(what string, response *http.Response) error {
	status := response.StatusCode
	isThrottled := status == http.StatusTooManyRequests || response.Header.Get("X-Ratelimit-Remaining") == "0" || response.Header.Get("Retry-After") != ""
	switch {
	case isThrottled:
		return problem.Retry(problem.StoreError, "%s: a rate limit is used up (HTTP %d)", what, status)
	case status == http.StatusUnauthorized:
		return problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); check that the key is one of this App's, and the controller's clock", what, status)
	case status == http.StatusForbidden:
		return problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); check that the installation is not suspended, and that it allows the controller's address", what, status)
	case status == http.StatusNotFound:
		return problem.Retry(problem.StoreDenied, "%s: not found (HTTP %d); check the IDs of the App and its installation, and the URL", what, status)
	case status == http.StatusUnprocessableEntity:
		return problem.Retry(problem.StoreDenied, "%s: refused (HTTP %d); ask only for repositories and permissions that the installation has", what, status)
	}
	return problem.Retry(problem.StoreError, "%s: GitHub answered HTTP %d", what, status)
}
