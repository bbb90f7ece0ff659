package hashicorp

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/retry"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Request is one call to Vault.
type Request struct {
	// What names the call in messages.
	What string
	// Path is what follows /v1/. Check a user's part of it with egress.PlainPath.
	Method, Path string
	Query        url.Values
	// Body, unless nil, is sent as JSON.
	Body any
	// isAboutToken sends the request to the namespace of the login.
	isAboutToken bool
}

// TokenLookup is a request that a valid token gets an answer to, unless its role leaves out the default policy.
func TokenLookup() Request {
	return Request{What: "looking up the token", Method: http.MethodGet, Path: "auth/token/lookup-self", isAboutToken: true}
}

// Send makes a request with a token. It fails only if there is no reply. It repeats
// only a request that a standby has put off, which did nothing.
func (c *Connection) Send(ctx context.Context, r Request, token sensitive.Value) (answer Reply, err error) {
	for range retry.Attempts(ctx, StandbyBackoff) {
		answer, err = c.sendOnce(ctx, r, token)
		if err != nil || !answer.behind() {
			break
		}
	}
	return answer, err
}

func (c *Connection) sendOnce(ctx context.Context, r Request, token sensitive.Value) (Reply, error) {
	sdk := c.sdk
	if r.isAboutToken && c.loginNamespace != nil {
		sdk = sdk.WithNamespace(*c.loginNamespace)
	}
	raw := sdk.NewRequest(r.Method, "/v1/"+r.Path)
	raw.ClientToken, raw.Params = string(token.Reveal()), r.Query
	if r.Body != nil {
		if err := raw.SetJSONBody(r.Body); err != nil {
			return Reply{}, egress.Unanswered(r.What, err)
		}
		raw.Headers.Set("Content-Type", contentType(r.Method))
	}
	index := c.index.required(c.clock.Now())
	if index != "" {
		raw.Headers.Set(api.HeaderIndex, index)
	}
	//nolint:staticcheck // Its successors take no token for one call, and read some 404s and redirects as success.
	response, err := sdk.RawRequestWithContext(ctx, raw)
	if response == nil {
		return Reply{}, egress.Unanswered(r.What, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Reply{}, egress.Unanswered(r.What, err)
	}
	if r.Method != http.MethodGet && response.StatusCode < http.StatusMultipleChoices {
		c.index.note(response.Header.Get(api.HeaderIndex), c.clock.Now())
	}
	return Reply{What: r.What, Status: response.StatusCode, body: sensitive.New(body), sentIndex: index != ""}, nil
}

func contentType(method string) string {
	if method == http.MethodPatch {
		return "application/merge-patch+json"
	}
	return "application/json"
}
