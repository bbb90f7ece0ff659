package member

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// Settings are the administrator's, for all members.
type Settings struct {
	// Helpers lists the commands that a kubeconfig may run.
	Helpers []string
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// Wrap, unless nil, wraps the transport of every connection.
	Wrap func(http.RoundTripper) http.RoundTripper
}

// config returns a config whose clients all share one set of sockets, which are
// closed when ctx ends. failed is called after each call whose result suggests that the member is down.
func (s Settings) config(ctx context.Context, access Access, failed func()) (*rest.Config, error) {
	server, err := parseServer(access.Server)
	if err != nil {
		return nil, err
	}
	dialer := connrotation.NewDialer(s.Dial)
	transport := &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 16, MaxResponseHeaderBytes: 64 << 10}
	transport.TLSClientConfig, err = tlsConfigOf(access)
	if err != nil {
		return nil, err
	}
	if err := setProxy(transport, access); err != nil {
		return nil, err
	}
	guarded := &guard{next: utilnet.SetTransportDefaults(transport), server: server, failed: failed, damagedCA: hasDamagedCertificate(access.CA)}
	guarded.tokens, err = s.tokensOf(ctx, access)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() {
		transport.CloseIdleConnections()
		dialer.CloseAll()
	})
	return &rest.Config{Host: access.Server, Transport: guarded, WrapTransport: s.Wrap, QPS: -1, UserAgent: kube.FieldManager, WarningHandler: rest.NoWarnings{}}, nil
}

func tlsConfigOf(access Access) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: access.ServerName, InsecureSkipVerify: access.Insecure}
	if access.CA.Len() > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pemtext.Separate(access.CA.Reveal())) {
			return nil, invalid("the CA bundle holds no PEM certificate")
		}
	}
	if access.Certificate.Len()+access.Key.Len() > 0 {
		pair, err := tls.X509KeyPair(pemtext.Separate(access.Certificate.Reveal()), pemtext.Separate(access.Key.Reveal()))
		if err != nil {
			return nil, invalid("the client certificate and key are not a PEM pair")
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

func hasDamagedCertificate(text sensitive.Value) bool {
	for block := range pemtext.Blocks(text.Reveal()) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil && block.Type == "CERTIFICATE" {
			return true
		}
	}
	return false
}

func setProxy(transport *http.Transport, access Access) error {
	if access.ProxyURL == "" {
		return nil
	}
	proxy, err := url.Parse(access.ProxyURL)
	if err != nil || proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5"}, proxy.Scheme) {
		return invalid("the proxy must be an http, https or socks5 URL")
	}
	transport.Proxy, transport.ProxyConnectHeader = http.ProxyURL(proxy), http.Header{}
	for name, text := range access.ProxyHeader {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			return invalid("the proxy header %.64q cannot be sent", name)
		}
		transport.ProxyConnectHeader.Set(name, text)
	}
	return nil
}

// tokensOf returns nil if the credential is a certificate alone.
func (s Settings) tokensOf(ctx context.Context, access Access) (oauth2.TokenSource, error) {
	// Tokens often come from a file, with its newline.
	switch token := string(bytes.TrimSpace(access.Token.Reveal())); {
	case !httpguts.ValidHeaderFieldValue(token):
		return nil, invalid("the token has characters that cannot be sent")
	case access.Helper != nil && !slices.Contains(s.Helpers, access.Helper.Command):
		return nil, problem.Stall(problem.NotPermitted, "the kubeconfig runs the command %.128q; an administrator must add it to --member-commands", access.Helper.Command)
	case token != "":
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
	case access.Helper != nil:
		return access.Helper.tokens(ctx), nil
	}
	return nil, nil
}

// guard is the transport to a member. It adds the token to each call. It follows no redirect to
// another server, which would get the token or a Secret. And it keeps the member's own words out of errors.
type guard struct {
	next   http.RoundTripper
	server *url.URL
	tokens oauth2.TokenSource
	failed func()
	// damagedCA says that a certificate in the CA bundle cannot be parsed. That is
	// reported only if verification fails, since the bundle's other certificates may be enough.
	damagedCA bool
}

var (
	errRedirect  = problem.Retry(problem.MemberUnreachable, "it redirects to another server, which is not followed")
	errDamagedCA = problem.Retry(problem.InvalidMember, "its certificate cannot be verified, and a certificate in the CA bundle is damaged; supply the bundle again")
)

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.send(request)
	if err != nil || response.StatusCode == http.StatusUnauthorized || response.StatusCode > http.StatusInternalServerError {
		g.failed()
	}
	switch {
	case g.damagedCA && is[*tls.CertificateVerificationError](err):
		return nil, errDamagedCA
	case err != nil:
		return nil, unquoted(err)
	}
	return response, nil
}

func (g *guard) send(request *http.Request) (*http.Response, error) {
	if !g.isMember(request.URL) {
		return nil, errRedirect
	}
	next := g.next
	if g.tokens != nil {
		next = &oauth2.Transport{Source: g.tokens, Base: g.next}
	}
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The redirect is refused here, because an error from following it would quote the address.
	if g.redirectsElsewhere(response) {
		_ = response.Body.Close() // it is not wanted
		return nil, errRedirect
	}
	if response.StatusCode >= http.StatusBadRequest {
		token := strings.TrimPrefix(response.Request.Header.Get("Authorization"), "Bearer ")
		if err := rewordRefusal(request, response, token); err != nil {
			return nil, err
		}
	}
	return response, nil
}

func (g *guard) isMember(address *url.URL) bool {
	return address.Scheme == g.server.Scheme && address.Host == g.server.Host
}

func (g *guard) redirectsElsewhere(response *http.Response) bool {
	if response.StatusCode < http.StatusMultipleChoices || response.StatusCode >= http.StatusBadRequest {
		return false
	}
	location, err := response.Location()
	return err != nil || !g.isMember(location)
}

// explain says why a member cannot be used, in the same words at each attempt,
// so that status stays as it is. It quotes neither the address nor the answer.
func explain(err error) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		// Members share their dialer with stores, so it refuses an address as an invalid store.
		if p.Reason == problem.InvalidStore {
			return problem.Retry(problem.InvalidMember, "%s", p.Message)
		}
		return p
	}
	unreachable := func(how string) *problem.Problem {
		return problem.Retry(problem.MemberUnreachable, "%s; it is tried again, and catches up by itself", how)
	}
	var status apierrors.APIStatus
	var timeout net.Error
	switch {
	case apierrors.IsUnauthorized(err):
		return problem.Retry(problem.MemberDenied, "it does not accept the credential; replace that")
	case apierrors.IsForbidden(err):
		return problem.Retry(problem.MemberDenied, "it refuses the credential a right that is needed; see docs/guides/members.md")
	case errors.As(err, &status):
		return unreachable("it answers " + http.StatusText(int(status.Status().Code)))
	case is[*tls.CertificateVerificationError](err):
		return problem.Retry(problem.InvalidMember, "its certificate is expired, or not for that name and CA; check the server and the CA")
	case is[*net.DNSError](err):
		return unreachable("its name does not resolve")
	case errors.Is(err, syscall.ECONNREFUSED):
		return unreachable("it refuses connections")
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &timeout) && timeout.Timeout():
		return unreachable("it does not answer in time")
	}
	return unreachable("the connection fails")
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
