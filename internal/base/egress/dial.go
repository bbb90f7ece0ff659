// Package egress makes the HTTP clients with which Keyward calls secret managers and
// clouds. They reach only permitted addresses, bound each answer, and count each call.
package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
)

// Timeout bounds one call to a service.
const Timeout = 20 * time.Second

// Network says which addresses a client may reach. Users choose addresses, and
// the controller can reach much that they cannot.
type Network struct {
	// AllowLoopback permits the controller's own Pod, as for a sidecar.
	AllowLoopback bool
	// LoopbackOnly permits nothing else, and resolves no names. It is for tests.
	LoopbackOnly bool
	// Proxy, unless nil, carries the HTTP requests for the hosts that it serves.
	Proxy *Proxy
	// Observe, unless nil, is told of each HTTP request once it has ended.
	Observe func(*http.Request, Result)

	service Service
	// certificate, unless nil, is shown to a server that asks for one.
	certificate *tls.Certificate
	// serverName, unless empty, is the name that the server's certificate must have.
	serverName string
}

// For has the calls counted and limited as a service's.
func (n Network) For(service Service) Network {
	n.service = service
	return n
}

// WithCertificate has an HTTP client prove its identity with a client certificate.
func (n Network) WithCertificate(certificate *tls.Certificate) Network {
	n.certificate = certificate
	return n
}

// WithServerName has an HTTP client expect that name in a server's certificate, in place of the URL's host.
func (n Network) WithServerName(name string) Network {
	n.serverName = name
	return n
}

// The cloud metadata services that are not on a link-local address.
var metadataServices = []netip.Addr{
	netip.MustParseAddr("100.100.100.200"),
	netip.MustParseAddr("fd00:ec2::254"),
	netip.MustParseAddr("fd00:ec2::23"),
	netip.MustParseAddr("fd20:ce::254"),
}

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
)

// HTTPClient returns a client that reaches permitted addresses only. It takes no
// proxy from the environment, and returns a redirect as the response. If caPEM is
// not empty, it replaces the system's authorities.
func (n Network) HTTPClient(caPEM []byte) (*http.Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: n.serverName}
	if len(caPEM) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pemtext.Separate(caPEM)) {
			return nil, problem.Stall(problem.InvalidStore, "the CA bundle holds no PEM certificate")
		}
	}
	if n.certificate != nil {
		// Go would otherwise hold back a certificate whose issuer the server has not named.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return n.certificate, nil }
	}
	transport := boundedTransport{network: n, direct: &http.Transport{
		DialContext:            n.Dial,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    Timeout,
		IdleConnTimeout:        time.Minute,
		MaxIdleConnsPerHost:    8,
		MaxResponseHeaderBytes: 64 << 10,
		// A compressed answer can keep a core busy without ever reaching the limit on size.
		DisableCompression: true,
	}}
	if n.Proxy != nil {
		transport.proxied = n.throughProxy(transport.direct)
	}
	return &http.Client{
		Timeout:       Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     transport,
	}, nil
}

// Dial connects to a permitted address.
func (n Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if err := n.checkHost(host); err != nil {
		return nil, err
	}
	// Control sees the resolved address, so no DNS answer gets round the rule.
	dialer := net.Dialer{Timeout: Timeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return n.checkAddress(to.Addr())
	}}
	return dialer.DialContext(ctx, network, address)
}

func (n Network) checkHost(host string) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return n.checkAddress(address)
	}
	if n.LoopbackOnly && !strings.EqualFold(host, "localhost") {
		return refused("is not a loopback address")
	}
	return nil
}

func (n Network) checkAddress(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if nat64.Contains(address) && !n.LoopbackOnly {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLinkLocalUnicast() || slices.Contains(metadataServices, address):
		return refused("is link-local or a cloud metadata service")
	case !address.IsValid() || address.IsUnspecified() || thisNetwork.Contains(address) || address.IsMulticast():
		return refused("is unspecified or multicast")
	case address.IsLoopback() && !n.AllowLoopback && !n.LoopbackOnly:
		return refused("is a loopback address")
	case !address.IsLoopback() && n.LoopbackOnly:
		return refused("is not a loopback address")
	}
	return nil
}

// refused is transient because a name may come to resolve elsewhere, unseen.
func refused(why string) error {
	return problem.Retry(problem.InvalidStore, "the address %s, which Keyward does not connect to", why)
}
