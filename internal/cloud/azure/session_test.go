package azure_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/cloud/azure/azuretest"
)

var (
	loopback = egress.Network{LoopbackOnly: true}
	service  = egress.Service{Name: "azure", Hosts: azure.Hosts(func(c azure.Cloud) string { return c.VaultDomain })}
	text     = sensitive.FromString
)

type bed struct {
	*testing.T
	*azuretest.Server
	clock *clocktesting.FakeClock
	login azure.Login
}

func newBed(t *testing.T) *bed {
	for _, name := range []string{"AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_FEDERATED_TOKEN_FILE"} {
		t.Setenv(name, "")
	}
	b := &bed{T: t, Server: azuretest.Start(), clock: clocktesting.NewFakeClock(time.Now())}
	t.Cleanup(b.Close)
	b.Clock = b.clock
	client, err := azure.NewHTTPClient(loopback, service, b.URL)
	b.must(err)
	b.login = azure.Login{Cloud: azure.Public, Scope: azure.Public.VaultScope(), HTTPClient: client, Network: loopback, Clock: b.clock}
	return b
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) session(identity azure.Identity) (*azure.Session, error) {
	login := b.login
	login.Identity = identity
	return azure.NewSession(login)
}

func (b *bed) token(identity azure.Identity) (*azure.AccessToken, error) {
	session, err := b.session(identity)
	if err != nil {
		return nil, err
	}
	return session.Token(b.Context())
}

// wantLogin checks that the identity gets a token for that client and the bed's scope.
func (b *bed) wantLogin(identity azure.Identity, clientID, loginHost string) {
	b.Helper()
	token, err := b.token(identity)
	b.must(err)
	grant, isValid := b.Verify(string(token.Reveal()))
	if !isValid || grant.ClientID != clientID || grant.Scope != b.login.Scope || grant.LoginHost != loginHost {
		b.Fatalf("got %+v, want %s from %q", grant, clientID, loginHost)
	}
}

func (b *bed) wantRefusal(identity azure.Identity, reason problem.Reason, says string) {
	b.Helper()
	_, err := b.token(identity)
	if !problem.Is(err, reason) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), azuretest.Canary) {
		b.Errorf("got %v, want %s with %q", err, reason, says)
	}
}

func (b *bed) newCertificate(key crypto.Signer) (certificate *x509.Certificate, certificatePEM, keyPEM string) {
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	b.must(err)
	certificate, err = x509.ParseCertificate(der)
	b.must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	b.must(err)
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return certificate, encode("CERTIFICATE", der), encode("PRIVATE KEY", keyDER)
}

func (b *bed) newRSAKey(bits int) crypto.Signer {
	key, err := rsa.GenerateKey(rand.Reader, bits)
	b.must(err)
	return key
}

func (b *bed) trusting(want string) (clientID string) {
	return b.Register(azuretest.Application{Federated: func(token string) bool { return token == want }})
}

func tokenFor(_ context.Context, audience string) (sensitive.Value, error) {
	return text("for " + audience), nil
}

func TestEachCredentialInEachCloud(t *testing.T) {
	b := newBed(t)
	certificate, certificatePEM, keyPEM := b.newCertificate(b.newRSAKey(2048))
	certified := b.Register(azuretest.Application{Certificate: certificate})
	identities := []azure.Identity{
		b.NewIdentity(),
		{ClientID: b.trusting("for api://AzureADTokenExchange"), Federation: &azure.Federation{Tokens: tokenFor}},
		{ClientID: b.trusting("for another"), Federation: &azure.Federation{Audience: "another", Tokens: tokenFor}},
		{ClientID: certified, Certificate: text(certificatePEM), PrivateKey: text(keyPEM)},
		{ClientID: certified, Certificate: text(keyPEM + certificatePEM)},
	}
	for _, cloud := range azure.Clouds {
		b.login.Cloud, b.login.Scope = cloud, cloud.VaultScope()
		for _, identity := range identities {
			identity.TenantID = azuretest.TenantID
			b.wantLogin(identity, identity.ClientID, cloud.LoginHost)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	b := newBed(t)
	registered, certificatePEM, _ := b.newCertificate(b.newRSAKey(2048))
	_, otherPEM, otherKey := b.newCertificate(b.newRSAKey(2048))
	_, weakPEM, weakKey := b.newCertificate(b.newRSAKey(1024))
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	b.must(err)
	_, curvePEM, curveKey := b.newCertificate(curve)
	tenant, client, secret := azuretest.TenantID, b.Register(azuretest.Application{Secret: "right", Certificate: registered}), text("right")

	for says, identity := range map[string]azure.Identity{
		"client secret is wrong":  {TenantID: tenant, ClientID: client, ClientSecret: text("wrong")},
		"no such tenant":          {TenantID: "example.test", ClientID: client, ClientSecret: secret},
		"no such client":          {TenantID: tenant, ClientID: uuid.NewString(), ClientSecret: secret},
		"no such certificate":     {TenantID: tenant, ClientID: client, Certificate: text(otherPEM + otherKey)},
		"no federated credential": {TenantID: tenant, ClientID: b.trusting("another"), Federation: &azure.Federation{Tokens: tokenFor}},
	} {
		b.wantRefusal(identity, problem.StoreDenied, says)
	}
	for says, identity := range map[string]azure.Identity{
		"missing or empty":       {TenantID: tenant, ClientID: client},
		"more than one":          {TenantID: tenant, ClientID: client, ClientSecret: secret, Federation: &azure.Federation{Tokens: tokenFor}},
		"tenant ID must be":      {TenantID: "../" + tenant, ClientID: client, ClientSecret: secret},
		"client ID must be":      {TenantID: tenant, ClientID: azuretest.Canary, ClientSecret: secret},
		"needs a ServiceAccount": {TenantID: tenant, ClientID: client, Federation: &azure.Federation{}},
		"must be in PEM":         {TenantID: tenant, ClientID: client, Certificate: text(azuretest.Canary)},
		"its own private key":    {TenantID: tenant, ClientID: client, Certificate: text(certificatePEM), PrivateKey: text(otherKey)},
		"must be RSA":            {TenantID: tenant, ClientID: client, Certificate: text(curvePEM + curveKey)},
		"2048 to 8192 bits":      {TenantID: tenant, ClientID: client, Certificate: text(weakPEM + weakKey)},
	} {
		b.wantRefusal(identity, problem.InvalidStore, says)
	}
}

func TestAnswersThatAreNoToken(t *testing.T) {
	b := newBed(t)
	for _, test := range []struct {
		status int
		body   string
		reason problem.Reason
		says   string
	}{
		{http.StatusOK, azuretest.Canary, problem.StoreError, "understood"},
		{http.StatusOK, `{"access_token":"a"}`, problem.StoreError, "no access token"},
		{http.StatusOK, `{"expires_in":60,"access_token":"` + strings.Repeat("a", 33<<10) + `"}`, problem.TooLarge, "larger than"},
		{http.StatusTemporaryRedirect, azuretest.Canary, problem.StoreError, "HTTP 307"},
		{http.StatusServiceUnavailable, azuretest.Canary, problem.StoreError, "HTTP 503"},
		{http.StatusBadRequest, `{"error":"` + azuretest.Canary + `","error_codes":[1]}`, problem.StoreDenied, "HTTP 400"},
	} {
		b.Handle(azure.Public.LoginHost, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		b.wantRefusal(b.NewIdentity(), test.reason, test.says)
	}
}

func TestATokenIsKeptUntilItIsDue(t *testing.T) {
	b := newBed(t)
	session, err := b.session(b.NewIdentity())
	b.must(err)
	after := func(wait time.Duration, wantLogins int) *azure.AccessToken {
		t.Helper()
		b.clock.Step(wait)
		token, err := session.Token(t.Context())
		b.must(err)
		if got := len(b.Grants()); got != wantLogins {
			t.Fatalf("got %d logins, want %d", got, wantLogins)
		}
		return token
	}
	after(0, 1)
	after(54*time.Minute, 1)
	session.Forget(after(2*time.Minute, 2))
	after(0, 3)

	// While Entra ID is away, the token serves until it ends.
	b.Handle(azure.Public.LoginHost, http.NotFoundHandler())
	after(58*time.Minute, 3)
	b.clock.Step(3 * time.Minute)
	if _, err := session.Token(t.Context()); !problem.IsTransient(err) {
		t.Fatalf("got %v for a token that has ended", err)
	}
}

// giveWorkloadIdentity sets the environment as Azure's webhook would.
func (b *bed) giveWorkloadIdentity() (clientID, tokenFile string) {
	clientID, tokenFile = b.trusting("the controller's"), filepath.Join(b.TempDir(), "token")
	b.must(os.WriteFile(tokenFile, []byte("the controller's\n"), 0o600))
	b.Setenv("AZURE_TENANT_ID", azuretest.TenantID)
	b.Setenv("AZURE_CLIENT_ID", clientID)
	b.Setenv("AZURE_FEDERATED_TOKEN_FILE", tokenFile)
	return clientID, tokenFile
}

func TestTheControllersWorkloadIdentity(t *testing.T) {
	b := newBed(t)
	clientID, tokenFile := b.giveWorkloadIdentity()
	b.login.MetadataTransport = b.StartMetadata(t, clientID)
	b.wantLogin(azure.Identity{Ambient: true}, clientID, azure.Public.LoginHost)
	another := b.trusting("the controller's")
	b.wantLogin(azure.Identity{Ambient: true, ClientID: another}, another, azure.Public.LoginHost)

	// The node's identity would work, and is not tried.
	b.must(os.Remove(tokenFile))
	b.wantRefusal(azure.Identity{Ambient: true}, problem.InvalidStore, "AZURE_FEDERATED_TOKEN_FILE")
}

func TestTheNodesManagedIdentity(t *testing.T) {
	b := newBed(t)
	first, second := uuid.NewString(), uuid.NewString()
	b.login.MetadataTransport = b.StartMetadata(t, first)
	b.wantLogin(azure.Identity{Ambient: true}, first, "")

	b.login.MetadataTransport = b.StartMetadata(t, first, second)
	b.wantLogin(azure.Identity{Ambient: true, ClientID: second}, second, "")
	b.wantRefusal(azure.Identity{Ambient: true}, problem.StoreDenied, "name its client ID")
}

func TestATenantsLoginTakesNothingFromTheEnvironment(t *testing.T) {
	b := newBed(t)
	controller, _ := b.giveWorkloadIdentity()
	b.login.MetadataTransport = b.StartMetadata(t, controller)
	tenant := b.NewIdentity()
	b.Setenv("AZURE_CLIENT_SECRET", string(tenant.ClientSecret.Reveal()))
	b.Setenv("AZURE_AUTHORITY_HOST", b.URL)
	b.Setenv("AZURE_REGIONAL_AUTHORITY_NAME", "westus")
	b.Setenv("MSAL_FORCE_REGION", "westus")

	b.wantRefusal(azure.Identity{TenantID: tenant.TenantID, ClientID: controller}, problem.InvalidStore, "missing or empty")
	b.wantRefusal(azure.Identity{ClientID: tenant.ClientID, ClientSecret: tenant.ClientSecret}, problem.InvalidStore, "tenant ID")
	b.wantRefusal(azure.Identity{TenantID: tenant.TenantID, ClientSecret: tenant.ClientSecret}, problem.InvalidStore, "client ID")
	b.wantLogin(tenant, tenant.ClientID, azure.Public.LoginHost)
}

func TestTheClientReachesOnlyAzuresHosts(t *testing.T) {
	var reached atomic.Int32
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer gateway.Close()
	client, err := azure.NewHTTPClient(loopback, service, gateway.URL)
	if err != nil {
		t.Fatal(err)
	}
	// Whatever gets past the check ends at the gateway.
	for target, isAzures := range map[string]bool{
		"https://a.vault.azure.net/": true, "https://A.vault.azure.cn:443/": true, "https://login.microsoftonline.us/": true,
		"http://a.vault.azure.net/": false, "https://a.vault.azure.net:8443/": false, "https://a.vault.azure.net.example.test/": false,
		"https://a.b.vault.azure.net/": false, "https://a.vault.azure.net@example.test/": false, gateway.URL: false,
	} {
		reached.Store(0)
		response, err := client.Get(target)
		if err == nil {
			_ = response.Body.Close()
		}
		if (reached.Load() == 1) != isAzures || problem.Is(err, problem.InvalidStore) == isAzures {
			t.Errorf("%s: got %d requests and %v", target, reached.Load(), err)
		}
	}
}

func TestParseEndpoint(t *testing.T) {
	for endpoint, isValid := range map[string]bool{
		"": true, "https://gateway.example.test:8443/": true, "http://127.0.0.1:1": true, "http://localhost:1": true,
		"http://gateway.example.test": false, "https://gateway.example.test/path": false, "https://a:b@gateway.example.test": false, "gateway": false,
	} {
		if _, err := azure.ParseEndpoint(endpoint); (err == nil) != isValid {
			t.Errorf("%q: got %v", endpoint, err)
		}
	}
}
