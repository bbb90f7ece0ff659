package azure

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/azure"
)

// apiVersion has all that we use. The SDK's default is so recent that a national cloud may lack it.
const apiVersion = "7.5"

func newSDK(t *transport) (*azsecrets.Client, error) {
	sdk, err := azsecrets.NewClient("https://"+t.host, placeholderCredential{}, &azsecrets.ClientOptions{ClientOptions: azcore.ClientOptions{
		APIVersion: apiVersion,
		Transport:  t,
		// A repeated write adds a second version. The caller backs off, and looks before it writes again.
		Retry: policy.RetryOptions{MaxRetries: -1},
	}})
	if err != nil {
		return nil, problem.Stall(problem.InvalidStore, "Azure's SDK does not accept the vault's settings")
	}
	return sdk, nil
}

// transport stands between the SDK and the vault, and is the only holder of the token.
//
// Left alone, the SDK lets the server's challenge choose the tenant and the scope, panics on a malformed
// challenge, and takes the token to whichever host a nextLink names. So it is given a placeholder for a
// token and a challenge of our own, and sees no answer of the server's but a successful one.
type transport struct {
	host    string
	cloud   azure.Cloud
	session *azure.Session
	via     *http.Client
}

// Do implements policy.Transporter. An answer that is no success comes back as a *refusal.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if !t.isTheVaults(request.URL) {
		return nil, problem.Retry(problem.StoreError, "the answer links to a page outside the vault, which Keyward does not follow")
	}
	if request.Header.Get("Authorization") == "" {
		return t.challenge(request), nil
	}
	return t.send(request)
}

// send adds the token to a request for the vault.
func (t *transport) send(request *http.Request) (*http.Response, error) {
	token, err := t.session.Token(request.Context())
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token.Reveal()))
	response, err := t.via.Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusUnauthorized {
		t.session.Forget(token)
	}
	body, _ := io.ReadAll(response.Body) // It is in memory already.
	return nil, refusalOf(response.StatusCode, body)
}

// isTheVaults allows for the port, which Azure puts in its links.
func (t *transport) isTheVaults(target *url.URL) bool {
	host := strings.TrimSuffix(strings.ToLower(target.Host), ":443")
	return target.Scheme == "https" && target.User == nil && host == t.host
}

// challenge answers the SDK's first request, which has no token and no body, without sending it.
func (t *transport) challenge(request *http.Request) *http.Response {
	header := http.Header{}
	header.Set("WWW-Authenticate", fmt.Sprintf(`Bearer authorization="https://%s/unused", resource="https://%s"`, t.cloud.LoginHost, t.cloud.VaultDomain))
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: header, Body: http.NoBody, Request: request}
}

// placeholderCredential satisfies the SDK. The transport replaces what it gives.
type placeholderCredential struct{}

func (placeholderCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "placeholder", ExpiresOn: time.Now().Add(time.Hour)}, nil
}
