package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Proxy is an administrator's HTTP proxy.
//
// A proxy resolves names itself, so Network cannot check where a request through
// it ends up. It therefore serves only hosts that no tenant controls: the service's
// own, and those that the administrator lists. All others are dialled directly.
// It serves only HTTPS, so it sees no value and cannot pose as a store.
type Proxy struct {
	url *url.URL
	// hosts are lower-case and have a port. One that begins with "*." stands for the names below it.
	hosts []string
}

// listedHost needs two labels and a last one that begins with a letter, so it is no IP address in any spelling.
var listedHost = regexp.MustCompile(`^(\*\.)?([a-z0-9-]+\.)+[a-z][a-z0-9-]*(:[1-9][0-9]{0,4})?$`)

// NewProxy returns the proxy at address. login is "user:password", or empty.
func NewProxy(address string, login sensitive.Value, hosts []string) (*Proxy, error) {
	// The address is not quoted, since it may hold a password.
	u, err := url.Parse(address)
	if err != nil || CheckURL("", address) != nil || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New("the proxy must be an http:// or https:// URL with a host, and no user, path, query or fragment")
	}
	if text := strings.TrimSpace(string(login.Reveal())); text != "" {
		user, password, _ := strings.Cut(text, ":")
		u.User = url.UserPassword(user, password)
	}
	p := &Proxy{url: u}
	for _, host := range hosts {
		host = strings.ToLower(host)
		if !listedHost.MatchString(host) {
			return nil, fmt.Errorf("%q is not a host name such as vault.example.com:8200 or *.example.com", host)
		}
		if !strings.Contains(host, ":") {
			host += ":443"
		}
		p.hosts = append(p.hosts, host)
	}
	return p, nil
}

// ProxyFor returns the proxy's URL if there is a proxy and it serves target, and otherwise nil.
func (n Network) ProxyFor(target *url.URL) *url.URL {
	p := n.Proxy
	if p == nil || target.Scheme != "https" {
		return nil
	}
	host := strings.ToLower(target.Hostname()) + ":" + cmp.Or(target.Port(), "443")
	if n.service.owns(host) || p.lists(host) {
		return p.url
	}
	return nil
}

func (p *Proxy) lists(host string) bool {
	// Only a plain name can match, so that the proxy cannot read another host into it.
	if !listedHost.MatchString(host) || strings.HasPrefix(host, "*") {
		return false
	}
	return slices.ContainsFunc(p.hosts, func(listed string) bool {
		suffix, isWildcard := strings.CutPrefix(listed, "*")
		return host == listed || isWildcard && strings.HasSuffix(host, suffix)
	})
}

// throughProxy returns a copy of direct that tunnels every request through the proxy.
func (n Network) throughProxy(direct *http.Transport) *http.Transport {
	// The administrator chose this address, so it may be a sidecar even for a tenant's store.
	toProxy := Network{AllowLoopback: true, LoopbackOnly: n.LoopbackOnly}
	transport := direct.Clone()
	transport.Proxy = http.ProxyURL(n.Proxy.url)
	transport.DialContext = toProxy.Dial
	// This is used for an https:// proxy only, which a store's own CA bundle must not vouch for.
	transport.DialTLSContext = toProxy.dialTLS
	transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
		return tunnelRefusal(response.StatusCode)
	}
	return transport
}

func (n Network) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	plain, err := n.Dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // Dial has checked it.
	secure := tls.Client(plain, &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12})
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = plain.Close()
		return nil, err
	}
	return secure, nil
}

// tunnelRefusal replaces Go's own error, which would quote the proxy's answer.
func tunnelRefusal(status int) error {
	switch status {
	case http.StatusOK:
		return nil
	case http.StatusProxyAuthRequired:
		return problem.Retry(problem.StoreError, "the proxy wants a valid login (HTTP 407); an administrator must give Keyward one")
	case http.StatusForbidden:
		return problem.Retry(problem.StoreError, "the proxy does not allow this host (HTTP 403); an administrator must allow it there")
	}
	return problem.Retry(problem.StoreError, "the proxy could not connect to the store (HTTP %d)", status)
}
