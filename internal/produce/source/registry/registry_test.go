package registry_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/registry"
	"keyward.dev/keyward/internal/produce/source/registry/registrytest"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/test/testbed"
)

const canary = azuretest.Canary

var loopback = egress.Network{LoopbackOnly: true}

type login struct {
	registry, username, password string
	left                         time.Duration
}

func mustIssue(t *testing.T, issuer credential.Issuer) login {
	t.Helper()
	issued, err := issuer.Issue(t.Context(), credential.Request{})
	if err != nil {
		t.Fatal(err)
	}
	part := func(name string) string { return string(issued.Parts[name].Reveal()) }
	left := issued.Lifetime
	if !issued.NotAfter.IsZero() {
		left = time.Until(issued.NotAfter)
	}
	return login{part("registry"), part("username"), part("password"), left.Round(time.Minute)}
}

func wantFailure(t *testing.T, issuer credential.Issuer, want string) {
	t.Helper()
	_, err := issuer.Issue(t.Context(), credential.Request{})
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), canary) {
		t.Errorf("got %v, want %q and nothing that was sent or answered", err, want)
	}
}

func answering(body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
}

func ecrAt(endpoint, accessKeyID string) registry.ECR {
	return registry.ECR{
		Region: "eu-west-1", Endpoint: endpoint, Network: loopback,
		Identity: amazon.Identity{AccessKeyID: sensitive.FromString(accessKeyID), SecretAccessKey: sensitive.FromString("secret")},
	}
}

func TestECR(t *testing.T) {
	server := registrytest.StartECR(t, "id")
	got := mustIssue(t, ecrAt(server.URL, "id"))
	if want := (login{registrytest.ECRHost, "AWS", server.Passwords()[0], registrytest.ECRTokenLife}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}

	wantFailure(t, ecrAt(server.URL, canary), "denied (UnrecognizedClientException)")
	wantFailure(t, registry.ECR{Region: "eu-west-1", Endpoint: server.URL, Network: loopback}, "exactly one credential")
	wantFailure(t, registry.ECR{Region: "example.test/", Network: loopback}, "not an AWS region")
	for body, want := range map[string]string{
		`{}`: "not that of AWS",
		`{"authorizationData": [{"authorizationToken": "` + canary + `", "expiresAt": 1, "proxyEndpoint": "https://a"}]}`: "not that of AWS",
		`{"authorizationData": [{"authorizationToken": "YTpi", "proxyEndpoint": "https://a"}]}`:                           "not that of AWS",
		`{"authorizationData": [{"authorizationToken": "YTpi", "expiresAt": 1, "proxyEndpoint": "https://a b"}]}`:         "not that of AWS",
		canary:                     "no answer that could be understood",
		strings.Repeat(" ", 1<<20): "larger than",
	} {
		odd := httptest.NewServer(answering(body))
		wantFailure(t, ecrAt(odd.URL, "id"), want)
		odd.Close()
	}
}

func TestECRAtMoto(t *testing.T) {
	testbed.NeedServer(t, "moto_server")
	moto, err := testbed.StartMoto(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer moto.Kill()
	withRole := registry.ECR{Region: "eu-west-1", Endpoint: moto.Address, STSEndpoint: moto.Address, Network: loopback}
	withRole.WebIdentity = &amazon.WebIdentity{RoleARN: "arn:aws:iam::123456789012:role/pull", Tokens: tokensFor(amazon.DefaultAudience)}
	for _, issuer := range []registry.ECR{ecrAt(moto.Address, "id"), withRole} {
		if got := mustIssue(t, issuer); got.registry != registrytest.ECRHost || got.username != "AWS" || got.password == "" {
			t.Errorf("got %v", got)
		}
	}
}

// tokensFor gives a token that is good only if it is asked for with that audience.
func tokensFor(want string) func(context.Context, string) (sensitive.Value, error) {
	return func(_ context.Context, audience string) (sensitive.Value, error) {
		if audience != want {
			return sensitive.FromString(canary), nil
		}
		return sensitive.FromString("the-account's-token"), nil
	}
}

func TestGoogle(t *testing.T) {
	const (
		host     = "europe-docker.pkg.dev"
		email    = "pull@example-project.iam.gserviceaccount.com"
		provider = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster"
	)
	server := gcptest.Start()
	defer server.Close()
	server.TrustSubject(provider, "the-account's-token")
	as := func(identity google.Identity) registry.Google {
		return registry.Google{Registry: host, Network: loopback, Transport: server, Identity: identity}
	}
	withKey := as(google.Identity{ServiceAccountKey: sensitive.New(server.NewKey(email))})
	federated := as(google.Identity{Federation: &google.Federation{Audience: provider, ServiceAccountEmail: email, Tokens: tokensFor("https:" + provider)}})
	for _, issuer := range []registry.Google{withKey, federated} {
		got := mustIssue(t, issuer)
		if want := (login{host, "oauth2accesstoken", got.password, time.Hour}); got != want || server.Principal("Bearer "+got.password) != email {
			t.Errorf("got %v, want a token of %s", got, email)
		}
	}

	wantFailure(t, as(google.Identity{Federation: &google.Federation{Audience: provider, Tokens: tokensFor("another")}}), "refused")
	wantFailure(t, as(google.Identity{}), "missing or empty")
	server.NewKey(email)
	wantFailure(t, withKey, "refused")
	withKey.Registry = "https://" + host
	wantFailure(t, withKey, "not the host of a registry")
}

func TestACR(t *testing.T) {
	server := azuretest.Start()
	defer server.Close()
	identity := server.NewIdentity()
	at := func(host string) registry.ACR {
		return registry.ACR{Registry: host, Endpoint: server.URL, Network: loopback, Identity: identity}
	}
	for _, host := range []string{
		"example.test", "azurecr.io", "a.azurecr.io.example.test", "example.test/a.azurecr.io", "example.test#.azurecr.io",
		"a.azurecr.io:8443", "a.b.azurecr.io", "aazurecr.io", "a.vault.azure.net",
	} {
		wantFailure(t, at(host), "not the host of one of Azure's registries")
	}
	if grants := server.Grants(); len(grants) > 0 {
		t.Errorf("Entra ID was asked for a host that is no registry: %v", grants)
	}

	for i, cloud := range azure.Clouds {
		host := "example." + cloud.RegistryDomain
		acr := registrytest.AddACR(server, host, identity.ClientID)
		got := mustIssue(t, at(strings.ToUpper(host)))
		if got.registry != host || got.left != registrytest.ACRTokenLife || !acr.Accepts(got.username, got.password) {
			t.Errorf("got %v", got)
		}
		if got := server.Grants()[i].LoginHost; got != cloud.LoginHost {
			t.Errorf("the login for %s went to %s", host, got)
		}
	}

	const other = "other.azurecr.io"
	registrytest.AddACR(server, other, "someone else")
	wantFailure(t, at(other), "AcrPull")
	for body, want := range map[string]string{
		canary: "when it expires", `{"refresh_token": "` + canary + `"}`: "when it expires", strings.Repeat(" ", 1<<20): "larger than",
	} {
		server.Handle(other, answering(body))
		wantFailure(t, at(other), want)
	}
	server.Handle(other, http.RedirectHandler("https://example.azurecr.io/oauth2/exchange", http.StatusTemporaryRedirect))
	wantFailure(t, at(other), "HTTP 307")
}
