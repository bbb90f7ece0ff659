package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// The requests are made without client-go. A tenant chooses the server, and client-go would put that server's
// words into errors and logs, wait for as long as it says, and take a gateway's 404 for a missing Secret.

const jsonType = "application/json"

// request is one call about the Secrets of a namespace.
type request struct {
	// what names the call in errors.
	what   string
	method string
	// secret is the subject. Its name is empty for a listing.
	secret kube.Ref
	query  url.Values
	// accept is JSON by default.
	accept string
	body   any
}

func (r request) path() string {
	path := "/api/v1/namespaces/" + r.secret.Namespace + "/secrets"
	if r.secret.Name != "" && r.method != http.MethodPost {
		path += "/" + r.secret.Name
	}
	if len(r.query) > 0 {
		path += "?" + r.query.Encode()
	}
	return path
}

// call sends a request, and decodes the answer to a successful one.
func (c *Client) call(ctx context.Context, r request, into any) error {
	code, body, err := c.send(ctx, r)
	switch {
	case err != nil:
		return egress.Unanswered(r.what, err)
	case code >= http.StatusMultipleChoices:
		return r.refused(code, body)
	case json.Unmarshal(body, into) != nil:
		return r.malformed()
	}
	return nil
}

func (c *Client) send(ctx context.Context, r request) (code int, body []byte, err error) {
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return 0, nil, err
		}
	}
	out, err := http.NewRequestWithContext(ctx, r.method, c.server+r.path(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	out.Header.Set("Accept", cmp.Or(r.accept, jsonType))
	out.Header.Set("Content-Type", jsonType)
	out.Header.Set("User-Agent", kube.FieldManager)
	token, err := c.tokens.current(ctx)
	if err != nil {
		return 0, nil, problem.From(err)
	}
	if token.Len() > 0 {
		header, err := authorization(*token)
		if err != nil {
			return 0, nil, err
		}
		out.Header.Set("Authorization", header)
	}

	response, err := c.via.Do(out)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		c.tokens.forget(token)
	}
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

// status is what we use of the API server's account of a refusal. It leaves out the message, which can quote a value.
type status struct {
	Kind    string
	Reason  metav1.StatusReason
	Details struct{ Kind, Name string }
}

// statusIn returns the zero status if the body is not the API server's.
func statusIn(body []byte) status {
	var s status
	if json.Unmarshal(body, &s) != nil || s.Kind != "Status" {
		return status{}
	}
	return s
}

func (s status) lacks(resource, name string) bool {
	return s.Reason == metav1.StatusReasonNotFound && s.Details.Kind == resource && s.Details.Name == name
}

// forbidden is a refusal by the API server itself, which has therefore accepted the credential.
type forbidden struct{ *problem.Problem }

func (f forbidden) Unwrap() error { return f.Problem }

func (r request) refused(code int, body []byte) error {
	switch s := statusIn(body); {
	case code == http.StatusNotFound && r.secret.Name != "" && s.lacks("secrets", r.secret.Name):
		return fmt.Errorf("%s: %w", r.what, store.ErrNotFound)
	case code == http.StatusNotFound && s.lacks("namespaces", r.secret.Namespace):
		return problem.Retry(problem.NamespaceMissing, "%s: the namespace does not exist in that cluster; create it", r.what)
	case code == http.StatusNotFound:
		return problem.Retry(problem.StoreError, "%s: the answer is HTTP 404, but not the API server's own; check the server's address", r.what)
	case code == http.StatusConflict && s.Kind != "":
		return store.Changed(r.what)
	case code == http.StatusUnauthorized:
		return problem.Retry(problem.StoreDenied, "%s: the API server does not accept the credential (HTTP 401); replace it, or check the token's audience", r.what)
	case code == http.StatusForbidden && s.Kind != "":
		return forbidden{problem.Retry(problem.StoreDenied, "%s: denied (HTTP 403); %s", r.what, r.remedyForDenial())}
	case code == http.StatusForbidden:
		return problem.Retry(problem.StoreDenied, "%s: denied (HTTP 403) by something in front of the API server; check the server's address", r.what)
	case code == http.StatusUnprocessableEntity:
		return problem.Retry(problem.StoreError, "%s: the API server finds the Secret invalid (HTTP 422); check that it has the keys that its type needs, and valid labels", r.what)
	}
	return problem.Retry(problem.StoreError, "%s: the API server answered HTTP %d", r.what, code)
}

func (r request) remedyForDenial() string {
	verb := map[string]string{http.MethodGet: "get", http.MethodPost: "create", http.MethodPut: "update", http.MethodDelete: "delete"}[r.method]
	if r.secret.Name == "" {
		verb = "list"
	}
	remedy := fmt.Sprintf("give the store's identity the right to %s Secrets there", verb)
	if r.method != http.MethodGet {
		remedy += ", and check that namespace's quota and admission policies"
	}
	return remedy
}

func (r request) malformed() error {
	return problem.Retry(problem.StoreError, "%s: the answer is not that of an API server; check the server's address", r.what)
}

// classify says how an HTTP 400 or 404 is counted.
func classify(_ *http.Response, body []byte) egress.Result {
	if s := statusIn(body); s.Reason == metav1.StatusReasonNotFound && s.Details.Kind == "secrets" {
		return egress.OK
	}
	return egress.Failed
}
