package azure

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
)

// NewHTTPClient returns a client that refuses every URL but the HTTPS ones of service.Hosts.
//
// endpoint is the flag --azure-endpoint. Unless it is empty, every request is sent there, with Azure's
// name in its Host header. It receives credentials and tokens, so only an administrator may choose it.
func NewHTTPClient(network egress.Network, service egress.Service, endpoint string) (*http.Client, error) {
	gateway, err := ParseEndpoint(endpoint)
	if err != nil {
		return nil, err
	}
	base, err := network.For(service).HTTPClient(nil)
	if err != nil {
		return nil, err
	}
	client := *base
	client.Transport = &hostTransport{base: base, hosts: service.Hosts, gateway: gateway}
	return &client, nil
}

// ParseEndpoint checks the flag --azure-endpoint. It returns nil if that is empty.
func ParseEndpoint(endpoint string) (*url.URL, error) {
	if endpoint == "" {
		return nil, nil
	}
	// The URL is not quoted, since it may hold a password.
	u, err := url.Parse(endpoint)
	if err != nil || egress.CheckURL("", endpoint) != nil || strings.Trim(u.Path, "/") != "" {
		return nil, invalidStore("the Azure endpoint must be a URL with a host, and no user, path, query or fragment")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	isLoopback := address.IsLoopback() || u.Hostname() == "localhost"
	if u.Scheme != "https" && !isLoopback {
		return nil, invalidStore("the Azure endpoint must use https, unless it is on a loopback address")
	}
	return u, nil
}

// hostTransport is the last check before a request leaves, whoever has chosen its URL.
type hostTransport struct {
	base  *http.Client
	hosts *regexp.Regexp
	// gateway, unless nil, gets the requests in place of their hosts.
	gateway *url.URL
}

func (t *hostTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !t.isAzures(request.URL) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, problem.Stall(problem.InvalidStore, "the address is not Azure's, so Keyward sends nothing there")
	}
	if t.gateway != nil {
		request = request.Clone(request.Context())
		request.Host = request.URL.Hostname()
		request.URL.Scheme = t.gateway.Scheme
		request.URL.Host = t.gateway.Host
	}
	return t.base.Transport.RoundTrip(request)
}

func (t *hostTransport) isAzures(target *url.URL) bool {
	host := strings.ToLower(target.Hostname()) + ":" + cmp.Or(target.Port(), "443")
	return target.Scheme == "https" && t.hosts != nil && t.hosts.MatchString(host)
}

// CloseIdleConnections is called by the method of http.Client that has that name.
func (t *hostTransport) CloseIdleConnections() { t.base.CloseIdleConnections() }
