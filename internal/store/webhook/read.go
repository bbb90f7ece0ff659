package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/webhook/jsonpath"
)

const (
	// onlyVersion is the ID of every answer. One made from the value would let a weak value be guessed.
	onlyVersion = "current"
	maxKey      = 4096
)

// Version returns what Read takes for a version. The property is a part of that, because the templates can make the request depend on it.
func Version(version, property string) string {
	if version == "" && property == "" {
		return ""
	}
	return url.Values{"version": {version}, "property": {property}}.Encode()
}

// Accepts implements store.Client. Only the service knows what a key may be.
func (*Client) Accepts(key string, _ *store.Payload) error {
	if len(key) > maxKey {
		return problem.Stall(problem.InvalidSpec, "a webhook's key can have %d bytes at most, and %.40q has more", maxKey, key)
	}
	return nil
}

// Read gives the body of the answer as the payload. If there is a JSONPath, it gives only Fields, which is
// then the JSON value that the path chose. Of a list, that keeps only the first item.
func (c *Client) Read(ctx context.Context, key, version string) (store.Version, error) {
	asked, _ := url.ParseQuery(version) // Version has made it.
	about := c.referenceToRead(key, asked.Get("version"), asked.Get("property"))
	what := fmt.Sprintf("reading %q", key)
	path, err := c.jsonPath(ctx, about)
	if err != nil {
		return store.Version{}, fmt.Errorf("%s: %w", what, err)
	}
	answer, err := c.fetch(ctx, what, cmp.Or(c.config.Method, http.MethodGet), about)
	switch {
	case err != nil:
		return store.Version{}, err
	case path == nil:
		return store.Version{ID: onlyVersion, Payload: store.Payload{Bytes: answer}}, nil
	}
	chosen, err := choose(*path, answer)
	if err != nil {
		return store.Version{}, fmt.Errorf("%s: %w", what, err)
	}
	return store.Version{ID: onlyVersion, Fields: chosen}, nil
}

func (c *Client) referenceToRead(key, version, property string) reference {
	return reference{"key": key, "version": version, "property": property, "namespace": c.config.Namespace}
}

func (c *Client) fetch(ctx context.Context, what, method string, about reference) (sensitive.Value, error) {
	body, err := c.render(ctx, "the body", c.config.Body, about)
	if err != nil {
		return sensitive.Value{}, fmt.Errorf("%s: %w", what, err)
	}
	return c.call(ctx, what, method, about, body)
}

// jsonPath returns nil if there is none.
func (c *Client) jsonPath(ctx context.Context, about reference) (*jsonpath.Path, error) {
	text, err := c.render(ctx, "the JSONPath", c.config.JSONPath, about)
	if err != nil || text.Len() == 0 {
		return nil, err
	}
	path, err := jsonpath.Parse(string(text.Reveal()))
	if err != nil {
		return nil, problem.Stall(problem.InvalidSpec, `the JSONPath %v; correct it, and write a name that has punctuation as ["a-b"]`, err)
	}
	return &path, nil
}

// choose fails with transient problems, because no watch shows the answer changing.
func choose(path jsonpath.Path, answer sensitive.Value) (none sensitive.Value, _ error) {
	var document any
	if json.Unmarshal(answer.Reveal(), &document) != nil {
		return none, problem.Retry(problem.StoreError, "the answer is not JSON, so the JSONPath cannot be applied; check the URL, or leave the JSONPath out")
	}
	chosen, err := path.Select(document)
	if err != nil {
		return none, problem.Retry(problem.KeyMissing, "the JSONPath %v; check it, and the key and property", err)
	}
	// The matches of ".." contain each other, so together they can be far larger than the answer.
	if list, isList := chosen.([]any); isList && len(list) > 1 {
		chosen = list[:1]
	}
	text, err := json.Marshal(chosen)
	if err != nil {
		return none, problem.Retry(problem.TooLarge, "the answer is nested too deeply; check the URL")
	}
	return sensitive.New(text), nil
}

// Check opens a connection and sends nothing, because any request could have an effect. It passes
// untried if the host depends on the key, or is reached through the administrator's proxy.
func (c *Client) Check(ctx context.Context) error {
	address, isFixed := c.fixedAddress(ctx)
	if !isFixed || c.config.Network.ProxyFor(address) != nil {
		return nil
	}
	connection, err := c.config.Network.Dial(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), address.Scheme)))
	if err != nil {
		return egress.Unanswered("connecting to the webhook", err)
	}
	_ = connection.Close() // That it opened is all that was asked.
	return nil
}

// fixedAddress renders the URL for two keys. A template that fails for these may work for real ones, whose reads then report any fault.
func (c *Client) fixedAddress(ctx context.Context) (_ *url.URL, isFixed bool) {
	one, err := c.address(ctx, c.referenceToRead("a", "a", "a"))
	other, otherErr := c.address(ctx, c.referenceToRead("b", "b", "b"))
	return one, err == nil && otherErr == nil && one.Host == other.Host
}
