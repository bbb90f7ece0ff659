package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

var account = authn.Basic{Username: "test", Password: "not-a-real-password"}

func TestPush(t *testing.T) {
	out, host := released(t, "image"), startRegistry(t)
	target := host + "/platform/keyward:v1.2.3"

	logIn(t, host, "wrong")
	if _, err := release(t, out, "push", target); err == nil || !strings.Contains(err.Error(), "401") {
		t.Fatalf("with a wrong password: %v", err)
	}

	logIn(t, host, account.Password)
	said, err := release(t, out, "push", target)
	must(t, err)
	tag, err := name.NewTag(target)
	must(t, err)
	pushed, err := remote.Index(tag, remote.WithAuth(&account))
	must(t, err)
	must(t, validate.Index(pushed))
	built, err := readLayout(filepath.Join(out, "image"))
	must(t, err)
	if got, want := digestOf(t, pushed), digestOf(t, built); got != want || !strings.Contains(said, target+"@"+want) {
		t.Errorf("built %s, the registry has %s, and push said %q", want, got, said)
	}
}

// startRegistry returns the address of a registry that lets in only account.
func startRegistry(t *testing.T) string {
	t.Helper()
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != account.Username || password != account.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// logIn does what docker login would, in place of the developer's own credentials.
func logIn(t *testing.T, host, password string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	auth := base64.StdEncoding.EncodeToString([]byte(account.Username + ":" + password))
	must(t, os.WriteFile(filepath.Join(dir, "config.json"), fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, host, auth), 0o600))
}
