package join

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/pemtext"
)

const probeTimeout = 3 * time.Second

// trust is how the hub checks a server's certificate. An empty ca is the system's
// authorities, and an empty name is the server's host.
type trust struct {
	ca   []byte
	name string
}

// trustSources is what is known of how to check the server that the hub will use.
type trustSources struct {
	// context is how the caller checks the context's server, and sameServer says that the hub uses that one.
	context    trust
	sameServer bool
	// membersCA is the one that the member gives its own pods.
	membersCA []byte
	// registered, unless nil, is what the hub has now, for a server that stays as it is.
	registered *trust
	// chosen has what the caller's flags say, which outranks all else.
	chosen trust
}

// candidates returns the ways in which the server might be checked, the likeliest first.
//
// A context that goes through a proxy, such as Teleport's or Rancher's, has the CA
// and the TLS name of that proxy. They say nothing about another server.
func (s trustSources) candidates() []trust {
	own := trust{ca: s.membersCA}
	direct := len(s.membersCA) == 0 || shareCertificate(s.context.ca, s.membersCA)
	var all []trust
	switch {
	case s.sameServer && s.registered != nil:
		all = []trust{{s.context.ca, s.registered.name}}
	case s.sameServer:
		all = []trust{s.context}
	case direct:
		all = []trust{s.context, {ca: s.context.ca}}
	default:
		all = []trust{own, s.context, {ca: s.context.ca}}
	}
	if s.registered != nil && !s.sameServer {
		kept := *s.registered
		if direct && shareCertificate(kept.ca, s.context.ca) {
			kept.ca = s.context.ca // it may have gained or lost a CA since
		}
		all = slices.Insert(all, 0, kept)
	}
	for i := range all {
		if len(s.chosen.ca) > 0 {
			all[i].ca = s.chosen.ca
		}
		all[i].name = cmp.Or(s.chosen.name, all[i].name)
	}
	return slices.CompactFunc(all, func(a, b trust) bool { return a.name == b.name && bytes.Equal(a.ca, b.ca) })
}

func shareCertificate(a, b []byte) bool {
	others := slices.Collect(pemtext.Blocks(b))
	for block := range pemtext.Blocks(a) {
		if !block.Damaged && slices.ContainsFunc(others, func(other pemtext.Block) bool { return bytes.Equal(other.Bytes, block.Bytes) }) {
			return true
		}
	}
	return false
}

// choose returns the first of candidates that verifies server. Often only the hub can
// reach that, and the likeliest is then taken. No credential is sent.
func choose(ctx context.Context, server string, candidates []trust) trust {
	address, err := url.Parse(server)
	if err != nil || len(candidates) == 1 {
		return candidates[0]
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, candidate := range candidates {
		if candidate.verifies(ctx, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "443"))) {
			return candidate
		}
	}
	return candidates[0]
}

func (t trust) verifies(ctx context.Context, address string) bool {
	dialer := tls.Dialer{Config: &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.name}}
	if len(t.ca) > 0 {
		dialer.Config.RootCAs = x509.NewCertPool()
		dialer.Config.RootCAs.AppendCertsFromPEM(pemtext.Separate(t.ca))
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	_ = conn.Close() // nothing was written
	return true
}

// CheckCA returns an error unless text is certificates in PEM form, all of them whole.
func CheckCA(text []byte) error {
	count := 0
	for block := range pemtext.Blocks(text) {
		count++
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return fmt.Errorf("its PEM block %d is damaged, or is not a certificate", count)
		}
	}
	if count == 0 {
		return errors.New("it holds no PEM certificate")
	}
	return nil
}
