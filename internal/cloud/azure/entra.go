package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// proof returns the form fields with which one login proves the client's identity.
type proof func(context.Context) (url.Values, error)

func secretProof(secret sensitive.Value) proof {
	return func(context.Context) (url.Values, error) {
		return url.Values{"client_secret": {string(secret.Reveal())}}, nil
	}
}

// assertionProof presents a new JWT at each login.
func assertionProof(newAssertion func(context.Context) (sensitive.Value, error)) proof {
	return func(ctx context.Context) (url.Values, error) {
		assertion, err := newAssertion(ctx)
		if err != nil {
			return nil, problem.From(err)
		}
		if assertion.Len() == 0 {
			return nil, problem.Retry(problem.StoreError, "the ServiceAccount's token is empty")
		}
		return url.Values{
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {string(assertion.Reveal())},
		}, nil
	}
}

func (l Login) federatedIssuer() (issuer, error) {
	if l.Federation.Tokens == nil {
		return nil, invalidStore("workload identity at Azure needs a ServiceAccount")
	}
	return l.entraIssuer(assertionProof(func(ctx context.Context) (sensitive.Value, error) {
		return l.Federation.Tokens(ctx, cmp.Or(l.Federation.Audience, DefaultAudience))
	}))
}

func (l Login) tokenURL() string {
	return "https://" + l.Cloud.LoginHost + "/" + l.TenantID + "/oauth2/v2.0/token"
}

// entraIssuer gets tokens by OAuth's client credentials grant.
func (l Login) entraIssuer(prove proof) (issuer, error) {
	if err := cmp.Or(checkTenantID(l.TenantID), checkClientID(l.ClientID)); err != nil {
		return nil, err
	}
	return func(ctx context.Context) (sensitive.Value, time.Duration, error) {
		fields, err := prove(ctx)
		if err != nil {
			return sensitive.Value{}, 0, err
		}
		config := clientcredentials.Config{
			ClientID: l.ClientID, TokenURL: l.tokenURL(), Scopes: []string{l.Scope},
			EndpointParams: fields, AuthStyle: oauth2.AuthStyleInParams,
		}
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, l.HTTPClient))
		if err != nil {
			return sensitive.Value{}, 0, describeLogin("log in at "+l.Cloud.LoginHost, err)
		}
		// The library has worked out the expiry by the machine's clock.
		return sensitive.FromString(token.AccessToken), time.Until(token.Expiry), nil
	}, nil
}

const hintFederation = "no federated credential of the client matches the token; check its issuer, subject and audience"

// loginHints has the AADSTS numbers that may be shown. The rest of an answer is the server's own text.
var loginHints = map[int]string{
	70021:   hintFederation,
	700211:  hintFederation,
	700212:  hintFederation,
	700213:  hintFederation,
	90002:   "this cloud has no such tenant; check the tenant ID",
	700016:  "the tenant has no such client; check the client ID and the tenant ID",
	700024:  "the assertion is not valid at this time; check the controller's clock",
	700027:  "the client has no such certificate, or it has expired; upload a current one",
	7000215: "the client secret is wrong; give its value, and not its ID",
	7000222: "the client secret has expired; make a new one",
}

// describeLogin never quotes err, which holds the answer.
func describeLogin(what string, err error) error {
	refusal, wasAnswered := errors.AsType[*oauth2.RetrieveError](err)
	if !wasAnswered {
		return egress.Unanswered(what, err)
	}
	status := refusal.Response.StatusCode
	if status != http.StatusBadRequest && status != http.StatusUnauthorized && status != http.StatusForbidden {
		return problem.Retry(problem.StoreError, "%s: HTTP %d", what, status)
	}
	var answer struct {
		Codes []int `json:"error_codes"`
	}
	_ = json.Unmarshal(refusal.Body, &answer) // A body that is not JSON names no code.
	for _, code := range answer.Codes {
		if hint, isKnown := loginHints[code]; isKnown {
			return problem.Retry(problem.StoreDenied, "%s: refused (AADSTS%d): %s", what, code, hint)
		}
	}
	return problem.Retry(problem.StoreDenied, "%s: the credential was refused (HTTP %d); check that it is current and trusted", what, status)
}
