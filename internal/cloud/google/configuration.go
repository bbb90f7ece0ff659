package google

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/oauth2/google/externalaccount"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// Configuration is what counts of a credential configuration of the type external_account.
// Google's library never sees the JSON, and so follows nothing that the caller has not allowed.
type Configuration struct {
	// Audience, TokenType and ServiceAccountEmail are as in Federation.
	Audience, TokenType, ServiceAccountEmail string
	// At most one of these says where the token is. IsOnAWS asks for the identity of the machine.
	File, URL string
	IsOnAWS   bool

	headers map[string]string
	// field, unless empty, is the member of a JSON object that holds the token.
	field string
}

// ParseConfiguration refuses one that would run a command, or send a token to anyone but Google.
func ParseConfiguration(text sensitive.Value) (none Configuration, _ error) {
	var file struct {
		Type          string                           `json:"type"`
		Audience      string                           `json:"audience"`
		TokenType     string                           `json:"subject_token_type"`
		TokenURL      string                           `json:"token_url"`
		Impersonation string                           `json:"service_account_impersonation_url"`
		Source        externalaccount.CredentialSource `json:"credential_source"`
	}
	if json.Unmarshal(text.Reveal(), &file) != nil || file.Type != "external_account" {
		return none, invalidStore("the Google credential configuration must be JSON of the type external_account")
	}
	email := strings.TrimSuffix(strings.TrimPrefix(file.Impersonation, impersonationURL), ":generateAccessToken")
	switch {
	case file.TokenURL != "" && file.TokenURL != exchangeURL:
		return none, invalidStore("the Google credential configuration's token_url must be %s", exchangeURL)
	case email != "" && !emailPattern.MatchString(email):
		return none, invalidStore("the Google credential configuration's service_account_impersonation_url must be Google's own, for a service account")
	case file.Source.Executable != nil:
		return none, invalidStore("the Google credential configuration names a command, and Keyward runs none")
	}
	parsed := Configuration{Audience: file.Audience, TokenType: file.TokenType, ServiceAccountEmail: email, headers: file.Source.Headers}
	if file.Source.Format.Type == "json" {
		parsed.field = file.Source.Format.SubjectTokenFieldName
	}
	switch {
	case file.Source.EnvironmentID != "":
		parsed.IsOnAWS = true
	case file.Source.File != "":
		parsed.File = file.Source.File
	default:
		parsed.URL = file.Source.URL
	}
	return parsed, nil
}

// FileTokens reads a file of the controller's, so only an administrator's configuration may have it.
func (c Configuration) FileTokens() cloud.TokenSource {
	return func(context.Context, string) (sensitive.Value, error) {
		file, err := os.Open(c.File)
		if err != nil {
			return sensitive.Value{}, problem.Retry(problem.InvalidStore, "Keyward cannot read the file that the Google credential configuration names; mount it in its Pod")
		}
		defer func() { _ = file.Close() }()
		return c.tokenIn(file)
	}
}

// URLTokens asks the configuration's URL, as far as the network allows.
func (c Configuration) URLTokens(network egress.Network) cloud.TokenSource {
	const what = "getting a token from the credential configuration's URL"
	return func(ctx context.Context, _ string) (none sensitive.Value, _ error) {
		via, err := network.For(egress.Service{Name: "gcp", MaxResponse: 2 * cloud.MaxCredential}).HTTPClient(nil)
		if err != nil {
			return none, err
		}
		defer via.CloseIdleConnections()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL, nil)
		if err != nil {
			return none, invalidStore("%s: that is no URL", what)
		}
		for name, value := range c.headers {
			request.Header.Set(name, value)
		}
		response, err := via.Do(request)
		if err != nil {
			return none, egress.Unanswered(what, err)
		}
		defer func() { _ = response.Body.Close() }()
		if response.StatusCode != http.StatusOK {
			return none, problem.Retry(problem.StoreError, "%s: HTTP %d", what, response.StatusCode)
		}
		return c.tokenIn(response.Body)
	}
}

func (c Configuration) tokenIn(source io.Reader) (sensitive.Value, error) {
	const limit = 2 * cloud.MaxCredential
	malformed := problem.Retry(problem.StoreError, "the source in the Google credential configuration gives no token in the format that is named there")
	text, err := io.ReadAll(io.LimitReader(source, limit+1))
	if err != nil || len(text) > limit {
		return sensitive.Value{}, malformed
	}
	if c.field == "" {
		return sensitive.New(bytes.TrimSpace(text)), nil
	}
	var object map[string]json.RawMessage
	var token string
	if json.Unmarshal(text, &object) != nil || json.Unmarshal(object[c.field], &token) != nil {
		return sensitive.Value{}, malformed
	}
	return sensitive.FromString(token), nil
}
