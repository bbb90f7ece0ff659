package aws_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/storetest"
)

// refusing returns the URL of a server that answers everything with an error code.
func refusing(t *testing.T, code string) string {
	return serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = fmt.Fprintf(w, `{"__type":%q,"message":%q}`, code, storetest.Canary)
	})
}

// setAmbient gives the process an identity, and an endpoint that must not be used.
func setAmbient(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_SDK_UA_APP_ID"} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("AWS_ENDPOINT_URL", serve(t, func(http.ResponseWriter, *http.Request) { t.Error("AWS_ENDPOINT_URL was obeyed") }))
}

func wantSignedBy(t *testing.T, proxy *storetest.Proxy, key string) {
	t.Helper()
	for _, call := range proxy.Calls() {
		signed := call.Kind == storetest.Login || strings.Contains(call.Header.Get("Authorization"), "Credential="+key)
		if !signed || key != "ambient" && strings.Contains(fmt.Sprint(call), "ambient") {
			t.Errorf("got %v, want it signed by %s alone", call, key)
		}
	}
}

func TestWhoSigns(t *testing.T) {
	setAmbient(t)
	url := refusing(t, "ResourceNotFoundException")
	proxy := storetest.NewProxy(t, url)
	want(t, connect(t, static(proxy.URL)).Check(t.Context()), "")
	wantSignedBy(t, proxy, "TENANT/")

	proxy = storetest.NewProxy(t, url)
	c := anonymous(proxy.URL)
	c.Ambient = true
	want(t, connect(t, c).Check(t.Context()), "")
	wantSignedBy(t, proxy, "ambient")
}

func TestBadConfig(t *testing.T) {
	setAmbient(t)
	const url = "https://localhost"
	for name, change := range map[string]func(*aws.Config){
		"no credential":      func(c *aws.Config) { *c = anonymous(url) },
		"half a key":         func(c *aws.Config) { c.SecretAccessKey = sensitive.FromString("\n") },
		"two credentials":    func(c *aws.Config) { c.Ambient = true },
		"no role":            func(c *aws.Config) { *c = anonymous(url); c.WebIdentity = &amazon.WebIdentity{} },
		"ambient, their STS": func(c *aws.Config) { *c = anonymous(url); c.Ambient, c.STSEndpoint = true, url },
		"no region":          func(c *aws.Config) { c.Region = "" },
		"a host as region":   func(c *aws.Config) { c.Region = "eu-west-1.example/" },
		"no scheme":          func(c *aws.Config) { c.Endpoint = "localhost" },
	} {
		c := static(url)
		change(&c)
		if _, err := aws.New(t.Context(), c); !problem.Is(err, problem.InvalidStore) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestErrorCodes(t *testing.T) {
	for code, reasons := range map[string]struct{ check, read problem.Reason }{
		"AccessDeniedException":       {"", problem.StoreDenied},
		"UnrecognizedClientException": {problem.StoreDenied, problem.StoreDenied},
		"ThrottlingException":         {problem.StoreError, problem.StoreError},
	} {
		client := connect(t, static(refusing(t, code)))
		want(t, client.Check(t.Context()), reasons.check)
		_, err := client.Read(t.Context(), "key", "")
		want(t, err, reasons.read)
		if !strings.Contains(err.Error(), code) || strings.Contains(err.Error(), storetest.Canary) {
			t.Errorf("got %v", err)
		}
	}
	empty := storetest.Raw("")
	want(t, connect(t, static("")).Accepts("key", &empty), problem.InvalidSpec)
}
