// Package wire makes the connections to databases. They reach only permitted addresses, and
// are bounded in time and in what the server may send, because a tenant chooses the server.
package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/account"
)

const (
	// CallTimeout bounds one call of an account.Server, with all its nodes.
	CallTimeout = time.Minute
	// ConnectionTimeout bounds one connection, from dialling to closing.
	ConnectionTimeout = 20 * time.Second
	// MaxReceived is the most bytes that a server may send on one connection.
	MaxReceived = 1 << 20
	// MaxMessage is the most bytes that one of its messages may announce.
	MaxMessage = 256 << 10
)

// ErrTooMuch means that a server sent or announced more than it may.
var ErrTooMuch = errors.New("the server sent too much")

// Dialer connects to the nodes of one endpoint.
type Dialer struct {
	endpoint account.Endpoint
	roots    *x509.CertPool
}

// NewDialer checks the admin's login and the CA.
func NewDialer(endpoint account.Endpoint) (*Dialer, error) {
	admin := endpoint.Admin
	if admin.Username == "" || !admin.IsKnown() {
		return nil, problem.Stall(problem.CredentialMissing, "the admin's username or password is empty")
	}
	if strings.ContainsAny(admin.Username, "\x00\r\n") {
		return nil, problem.Stall(problem.CredentialMissing, "the admin's username has a line break or a NUL; remove it from the Secret")
	}
	roots, err := RootsOf(endpoint.TLS.CA)
	if err != nil {
		return nil, err
	}
	return &Dialer{endpoint: endpoint, roots: roots}, nil
}

// RootsOf reads a CA bundle. For an empty one it returns nil, which stands for the system's.
func RootsOf(bundle []byte) (roots *x509.CertPool, _ error) {
	if len(bundle) > 0 {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pemtext.Separate(bundle)) {
			return nil, problem.Stall(problem.InvalidSpec, "the database's CA bundle holds no PEM certificate")
		}
	}
	return roots, nil
}

// Use opens a TCP connection, gives it to use, and closes it. It also does so when the time is up, whatever a
// driver is waiting for. An error that is no problem yet is described without the server's or the driver's words.
func (d *Dialer) Use(ctx context.Context, address string, use func(context.Context, *Conn) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, ConnectionTimeout)
	defer cancel()
	raw, err := d.endpoint.Network.Dial(ctx, "tcp", address)
	if err != nil {
		return Unreachable(address, err)
	}
	conn := &Conn{Conn: raw}
	defer func() { _ = raw.Close() }()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	defer func() {
		// A driver may index past the end of a malformed message.
		if recover() != nil {
			err = Unreachable(address, errors.New("a driver panicked"))
		}
	}()
	err = use(ctx, conn)
	if err == nil || holds[*problem.Problem](err) {
		return err
	}
	return Unreachable(address, cmp.Or(ctx.Err(), conn.cause(), err))
}

// TLS returns the settings for a server whose certificate may have any of those names, or nil if TLS is disabled.
func (d *Dialer) TLS(names ...string) *tls.Config {
	if name := d.endpoint.TLS.ServerName; name != "" {
		names = []string{name}
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: names[0], RootCAs: d.roots}
	switch {
	case d.endpoint.TLS.Mode == account.Disable:
		return nil
	case d.endpoint.TLS.Mode == account.Require:
		config.InsecureSkipVerify = true
	case len(names) > 1:
		// Go checks one name only, so its check is replaced.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return d.verify(state.PeerCertificates, names) }
	}
	return config
}

func (d *Dialer) verify(chain []*x509.Certificate, names []string) (err error) {
	options := x509.VerifyOptions{Roots: d.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	for _, name := range names {
		options.DNSName = name
		if _, err = chain[0].Verify(options); err == nil {
			return nil
		}
	}
	return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
}

// Host returns that of HOST:PORT.
func Host(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
