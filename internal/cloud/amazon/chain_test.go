package amazon

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
)

// inProcess answers each request itself, so nothing is dialled.
type inProcess http.HandlerFunc

func (h inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	return recorder.Result(), nil
}

// The controller's identity takes no STS endpoint, so no server of a test can stand in for STS.
func TestAChainFromTheControllersIdentity(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "controller", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_CA_BUNDLE": "",
	} {
		t.Setenv(name, value)
	}
	sts := inProcess(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "sts.eu-west-1.amazonaws.com" || !strings.Contains(r.Header.Get("Authorization"), "Credential=controller/") {
			t.Errorf("got a request for %s by %s", r.URL.Host, r.Header.Get("Authorization"))
		}
		_, _ = fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId>
<SecretAccessKey>secret</SecretAccessKey><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	})
	login := Login{
		Identity: Identity{Ambient: true, Roles: []Role{{ARN: "arn:aws:iam::111111111111:role/app"}}},
		Region:   "eu-west-1", Network: egress.Network{LoopbackOnly: true}, HTTPClient: &http.Client{Transport: sts},
	}
	provider, err := login.Provider(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := provider.Retrieve(t.Context()); err != nil || got.AccessKeyID != "role" {
		t.Errorf("got the key %q, %v", got.AccessKeyID, err)
	}

	login.STSEndpoint = "http://127.0.0.1:1"
	if _, err := login.Provider(t.Context()); err == nil {
		t.Error("the controller's identity was given an STS endpoint")
	}
}
