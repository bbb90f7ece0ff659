package registry

import (
	"context"
	"net/http"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/produce/credential"
)

// googleUsername tells the registry that the password is an access token.
const googleUsername = "oauth2accesstoken"

// Google is Artifact Registry.
type Google struct {
	// Registry is only a part of the login. Nothing is sent there.
	Registry string
	Network  egress.Network
	google.Identity

	// Transport, unless nil, carries the requests for Google's hosts. It is for tests.
	Transport http.RoundTripper
}

var googleService = egress.Service{Name: "gcp", MaxResponse: maxAnswer, Hosts: google.Hosts("oauth2")}

// Check implements credential.Checker.
func (g Google) Check() error {
	if !hostPattern().MatchString(g.Registry) {
		return problem.Stall(problem.InvalidSpec, "%.100q is not the host of a registry, such as europe-docker.pkg.dev", g.Registry)
	}
	return nil
}

// Issue gets an access token. Google has none that is only for registries.
func (g Google) Issue(ctx context.Context, _ credential.Request) (none credential.Credential, _ error) {
	if err := g.Check(); err != nil {
		return none, err
	}
	via, err := g.Network.For(googleService).HTTPClient(nil)
	if err != nil {
		return none, err
	}
	if g.Transport != nil {
		via.Transport = g.Transport
	}
	defer via.CloseIdleConnections()
	session, err := google.NewSession(g.Identity, via, nil)
	if err != nil {
		return none, err
	}
	token, err := session.Token(ctx)
	if err != nil {
		return none, egress.Unanswered("getting a token from Google", err)
	}
	if token.Lifetime <= 0 {
		return none, problem.Retry(problem.StoreError, "Google gave a token with no expiry, or one that has expired; check the controller's clock")
	}
	return credential.Credential{Parts: partsOf(g.Registry, googleUsername, token.Value), Lifetime: token.Lifetime}, nil
}
