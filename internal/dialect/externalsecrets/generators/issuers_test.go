package generators

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/cloud/azure/azuretest"
	"keyward.dev/keyward/internal/produce/source/github/githubtest"
	"keyward.dev/keyward/internal/produce/source/registry/registrytest"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/test/testbed"
)

const withAWSKey = "auth: {secretRef: {accessKeyIDSecretRef: {name: aws, key: id}, secretAccessKeySecretRef: {name: aws, key: secret}}}"

func (b *bed) mustIssue(kind, spec string, wantLeft time.Duration) map[string]string {
	b.t.Helper()
	keys, left, err := b.issue(kind, spec)
	must(b.t, err)
	if left != wantLeft {
		b.t.Errorf("%s lasts %v, want %v", spec, left, wantLeft)
	}
	return keys
}

func wantUnixTime(t *testing.T, text string, left time.Duration) {
	t.Helper()
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil || time.Until(time.Unix(seconds, 0)).Round(time.Minute) != left {
		t.Errorf("%q is not %v from now in Unix seconds", text, left)
	}
}

func TestECRLoginsHaveTheOperatorsKeys(t *testing.T) {
	b, server := newBed(t), registrytest.StartECR(t, "id")
	b.variables["AWS_ECR_ENDPOINT"] = server.URL
	b.variables["AWS_ECR_PUBLIC_ENDPOINT"] = server.URL
	_, _, err := b.issue("ECRAuthorizationToken", "{region: eu-west-1, "+withAWSKey+"}")
	wantError(t, err, "ECRAuthorizationToken shop/g: its Secret shop/aws does not exist")

	b.secret("aws", map[string]string{"id": "id\n", "secret": "secret"})
	for i, c := range []struct{ spec, proxy string }{{"region: eu-west-1", "https://" + registrytest.ECRHost}, {"region: us-east-1, scope: public", ""}} {
		keys := b.mustIssue("ECRAuthorizationToken", "{"+c.spec+", "+withAWSKey+"}", registrytest.ECRTokenLife)
		if keys["username"] != "AWS" || keys["password"] != server.Passwords()[i] || keys["proxy_endpoint"] != c.proxy {
			t.Errorf("%s: got %v", c.spec, keys)
		}
		wantUnixTime(t, keys["expires_at"], registrytest.ECRTokenLife)
	}
}

func TestAWSGeneratorsAtMoto(t *testing.T) {
	testbed.NeedServer(t, "moto_server")
	moto, err := testbed.StartMoto(t.Context(), t.TempDir())
	must(t, err)
	defer moto.Kill()
	b := newBed(t)
	b.variables["AWS_ECR_ENDPOINT"] = moto.Address
	b.variables["AWS_STS_ENDPOINT"] = moto.Address
	b.secret("aws", map[string]string{"id": "id", "secret": "secret"})
	b.account("puller", map[string]string{"eks.amazonaws.com/role-arn": "arn:aws:iam::111111111111:role/pull"})

	// The registry is that of the account in which the login has ended.
	for auth, account := range map[string]string{
		withAWSKey: "123456789012",
		withAWSKey + ", role: 'arn:aws:iam::222222222222:role/pull'": "222222222222",
		"auth: {jwt: {serviceAccountRef: {name: puller}}}":           "111111111111",
	} {
		keys, _, err := b.issue("ECRAuthorizationToken", "{region: eu-west-1, "+auth+"}")
		must(t, err)
		if keys["username"] != "AWS" || keys["password"] == "" || keys["proxy_endpoint"] != "https://"+account+".dkr.ecr.eu-west-1.amazonaws.com" {
			t.Errorf("%s: got %v", auth, keys)
		}
	}

	keys := b.mustIssue("STSSessionToken", "{region: eu-west-1, requestParameters: {sessionDuration: 1800}, "+withAWSKey+"}", 30*time.Minute)
	wantUnixTime(t, keys["expiration"], 30*time.Minute)
	if len(keys["access_key_id"]) < 16 || len(keys["session_token"]) <= len(keys["secret_access_key"]) {
		t.Errorf("got %v", keys)
	}
}

func TestASessionIsAskedForWithMFAAndItsFailuresShowNothing(t *testing.T) {
	const canary = "canary-in-an-answer"
	var status int
	var body string
	asked := make(chan url.Values, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		asked <- r.PostForm
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	b := newBed(t)
	b.variables["AWS_STS_ENDPOINT"] = server.URL
	b.secret("aws", map[string]string{"id": "id", "secret": "secret"})
	refusal := func(message string) string {
		return "<ErrorResponse><Error><Code>AccessDenied</Code><Message>" + message + canary + "</Message></Error></ErrorResponse>"
	}
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusForbidden, refusal("Cannot call GetSessionToken with session credentials"), "only for a user's own access key"},
		{http.StatusForbidden, refusal("MultiFactorAuthentication failed"), "give a new code"},
		{http.StatusOK, "<GetSessionTokenResponse><GetSessionTokenResult></GetSessionTokenResult></GetSessionTokenResponse>", "not that of AWS"},
		{http.StatusOK, strings.Repeat(canary, 1<<16), "larger than"},
	} {
		status, body = c.status, c.body
		_, _, err := b.issue("STSSessionToken", "{region: eu-west-1, requestParameters: {serialNumber: device-1234, tokenCode: '012345'}, "+withAWSKey+"}")
		wantError(t, err, c.want)
		if form := <-asked; form.Get("SerialNumber") != "device-1234" || form.Get("TokenCode") != "012345" || form.Has("DurationSeconds") || strings.Contains(fmt.Sprint(err), canary) {
			t.Errorf("it asked for %v, and said %v", form, err)
		}
	}
}

func TestGoogleLoginsHaveTheOperatorsKeys(t *testing.T) {
	const email = "pull@example-project.iam.gserviceaccount.com"
	b, server := newBed(t), gcptest.Start()
	defer server.Close()
	b.googleTransport = server
	b.secret("google", map[string]string{"key": string(server.NewKey(email))})
	keys := b.mustIssue("GCRAccessToken", "{projectID: example-project, auth: {secretRef: {secretAccessKeySecretRef: {name: google, key: key}}}}", time.Hour)
	if keys["username"] != "oauth2accesstoken" || server.Principal("Bearer "+keys["password"]) != email {
		t.Errorf("got %v", keys)
	}
	wantUnixTime(t, keys["expiry"], time.Hour)
}

func TestACRLoginsAreRefreshTokensOrScopedAccessTokens(t *testing.T) {
	b, server := newBed(t), azuretest.Start()
	defer server.Close()
	b.connector.AzureEndpoint = server.URL
	clientID := server.Register(azuretest.Application{Secret: "secret", Federated: func(token string) bool { return token == "puller-for-api://AzureADTokenExchange" }})
	acr := registrytest.AddACR(server, "example.azurecr.io", clientID)
	b.secret("azure", map[string]string{"id": clientID, "secret": "secret"})
	b.account("puller", map[string]string{"azure.workload.identity/client-id": clientID, "azure.workload.identity/tenant-id": azuretest.TenantID})
	for _, auth := range []string{
		"{servicePrincipal: {secretRef: {clientId: {name: azure, key: id}, clientSecret: {name: azure, key: secret}}}}",
		"{workloadIdentity: {serviceAccountRef: {name: puller}}}",
	} {
		spec := "registry: example.azurecr.io, tenantId: " + azuretest.TenantID + ", auth: " + auth
		if keys := b.mustIssue("ACRAccessToken", "{"+spec+"}", registrytest.ACRTokenLife); !acr.Accepts(keys["username"], keys["password"]) {
			t.Errorf("%s: got %v", auth, keys)
		}
		if keys := b.mustIssue("ACRAccessToken", "{scope: 'repository:app:pull', "+spec+"}", registrytest.ACRAccessTokenLife); acr.ScopeOf(keys["password"]) != "repository:app:pull" {
			t.Errorf("%s: got %v", auth, keys)
		}
	}
}

func TestAGitHubTokenIsNarrowedAsAsked(t *testing.T) {
	b := newBed(t)
	server := githubtest.Start(t, githubtest.Grant{Repositories: []string{"app", "docs"}, Permissions: map[string]string{"contents": "write"}})
	b.secret("github", map[string]string{"pem": server.PrivateKey})
	keys := b.mustIssue("GithubAccessToken", fmt.Sprintf(
		"{url: %q, appID: '%d', installID: '%d', repositories: [app], permissions: {contents: read}, auth: {privateKey: {secretRef: {name: github, key: pem}}}}",
		server.URL, githubtest.AppID, githubtest.InstallationID), time.Hour)
	if grant, _ := server.GrantOf(keys["token"]); !slices.Equal(grant.Repositories, []string{"app"}) || grant.Permissions["contents"] != "read" {
		t.Errorf("the token has %v", grant)
	}
}
