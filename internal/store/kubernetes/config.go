// Package kubernetes is the store.Client for the Secrets of a Kubernetes cluster, which may be Keyward's own.
// It acts only with the credential that it is given, and never with the controller's.
package kubernetes

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/pemtext"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/tokencache"
	"keyward.dev/keyward/internal/store"
)

// Config says which namespace of which cluster to use, and as whom.
type Config struct {
	Access
	Namespace string
	Network   egress.Network
	// Clock times the tokens of NewToken. It is the real one by default.
	Clock clock.PassiveClock
}

// Access is all that it takes to reach an API server. It names no file, command or proxy.
type Access struct {
	// Server is a URL, or a host that speaks HTTPS.
	Server string
	// ServerName, unless empty, is the name in the server's certificate.
	ServerName string
	// CA, unless empty, replaces the system's authorities.
	CA []byte

	Token, Certificate, PrivateKey sensitive.Value
	// NewToken, unless nil, is used in place of Token. What it gives must last for 10 minutes, as a ServiceAccount's token does.
	NewToken func(context.Context) (sensitive.Value, error)
}

// httpService allows for the largest Secret in base64, with the largest annotations and a managedFields entry for each key.
var httpService = egress.Service{Name: "kubernetes", MaxResponse: 3 << 20, MaxElements: 4 * egress.MaxElements, Classify: classify}

// Client is the Secrets of one namespace, under one identity.
type Client struct {
	server    string
	namespace string
	via       *http.Client
	tokens    *tokens
	// These two are zero unless the client has been given Settings.
	settings Settings
	mark     store.Tag
}

// New makes no call.
func New(config Config) (*Client, error) {
	server := serverURL(config.Server)
	if err := egress.CheckURL("the API server's address", server); err != nil {
		return nil, err
	}
	if !isNamespace(config.Namespace) {
		return nil, problem.Stall(problem.InvalidStore, "%.80q is not the name of a namespace; correct it", config.Namespace)
	}
	certificate, err := config.certificate()
	if err != nil {
		return nil, err
	}
	if certificate == nil && config.Token.Len() == 0 && config.NewToken == nil {
		return nil, problem.Stall(problem.InvalidStore, "it has no credential for the API server; give it a token or a client certificate")
	}
	via, err := config.Network.For(httpService).WithCertificate(certificate).WithServerName(config.ServerName).HTTPClient(config.CA)
	if err != nil {
		return nil, err
	}
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	return &Client{
		server: server, namespace: config.Namespace, via: via,
		tokens: &tokens{fixed: config.Token, issue: config.NewToken, clock: config.Clock, issued: tokencache.New[*sensitive.Value](config.Clock)},
	}, nil
}

func isNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// serverURL never falls back to plain HTTP, as client-go does for a bare host without a CA.
func serverURL(server string) string {
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	return strings.TrimRight(server, "/")
}

// certificate returns nil if there is none.
func (a Access) certificate() (*tls.Certificate, error) {
	if a.Certificate.Len()+a.PrivateKey.Len() == 0 {
		return nil, nil
	}
	pair, err := tls.X509KeyPair(pemtext.Separate(a.Certificate.Reveal()), pemtext.Separate(a.PrivateKey.Reveal()))
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "the client certificate and key are not a PEM pair")
	}
	return &pair, nil
}

// Close implements store.Closer.
func (c *Client) Close(context.Context) { c.via.CloseIdleConnections() }
