package webhook

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/go-ntlmssp"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

const maxRedirects = 5

// call returns the body of a successful answer. what names the call in errors.
func (c *Client) call(ctx context.Context, what, method string, about reference, body sensitive.Value) (none sensitive.Value, _ error) {
	request, err := c.newRequest(ctx, method, about, body)
	if err != nil {
		return none, fmt.Errorf("%s: %w", what, err)
	}
	response, err := c.send(request)
	if err != nil {
		return none, egress.Unanswered(what, err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		return none, fmt.Errorf("%s: %w", what, store.ErrNotFound)
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return none, problem.Retry(problem.StoreDenied, "%s: denied (HTTP %d); check the store's credentials", what, code)
	case code < http.StatusOK || code >= http.StatusMultipleChoices:
		return none, problem.Retry(problem.StoreError, "%s: the webhook answered HTTP %d", what, code)
	}
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return none, egress.Unanswered(what, err)
	}
	return sensitive.New(answer), nil
}

func (c *Client) send(request *http.Request) (*http.Response, error) {
	if c.config.NTLM == nil {
		return c.via.Do(request)
	}
	// NTLM logs a connection in, so its three requests must not share a pool with other calls.
	via, err := c.config.httpClient()
	if err != nil {
		return nil, err
	}
	alone := &http.Client{Transport: via.Transport}
	defer alone.CloseIdleConnections()
	via.Transport = ntlmTransport{next: via.Transport, login: *c.config.NTLM}
	return via.Do(request)
}

// ntlmTransport answers NTLM challenges. It never sends the password itself.
type ntlmTransport struct {
	next  http.RoundTripper
	login Login
}

func (t ntlmTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	// This is how the library is given a login. It removes the header again.
	request = request.Clone(request.Context())
	request.SetBasicAuth(string(t.login.Username.Reveal()), string(t.login.Password.Reveal()))
	watched := &failureRecorder{next: t.next}
	response, err := ntlmssp.Negotiator{RoundTripper: watched}.RoundTrip(request)
	if err == nil && watched.failure != nil {
		_ = response.Body.Close()
		return nil, watched.failure
	}
	return response, err
}

// failureRecorder keeps an error that the NTLM library would report as a refused login.
type failureRecorder struct {
	next    http.RoundTripper
	failure error
}

func (f *failureRecorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := f.next.RoundTrip(request)
	f.failure = err
	return response, err
}

// checkRedirect keeps the headers and the body with the server that they were meant for.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	last := earlier[len(earlier)-1]
	switch {
	case !isSameServer(last.URL, next.URL):
		return problem.Retry(problem.StoreError, "the webhook redirects to another server, which is not followed; put that server in the URL")
	case len(earlier) > maxRedirects:
		return problem.Retry(problem.StoreError, "the webhook has redirected more than %d times; check the URL", maxRedirects)
	case next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther:
		// A push would otherwise succeed without its value having arrived.
		return problem.Retry(problem.StoreError, "the webhook redirects with HTTP %d, which would turn the request into a GET; put the new address in the URL", next.Response.StatusCode)
	}
	return nil
}

// isSameServer allows the step from HTTP to HTTPS on the usual ports, and not the one back.
func isSameServer(from, to *url.URL) bool {
	isUpgrade := from.Scheme == "http" && to.Scheme == "https" && from.Port() == ""
	return strings.EqualFold(from.Host, to.Host) && (from.Scheme == to.Scheme || isUpgrade)
}
