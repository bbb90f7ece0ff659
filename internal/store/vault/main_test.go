package vault_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"testing"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
	"keyward.dev/keyward/test/testbed"
)

func TestMain(m *testing.M) {
	storetest.GuardEnvironment()
	os.Exit(m.Run())
}

// policy is all the rights that docs/guides/stores/vault.md lists.
const policy = `
path "secret/data/*"     { capabilities = ["read", "update"] }
path "secret/metadata/*" { capabilities = ["read", "create", "patch", "delete", "list"] }
path "secret/delete/*"   { capabilities = ["update"] }
path "secret/destroy/*"  { capabilities = ["update"] }`

type object = map[string]any

type server struct{ *testbed.Vault }

func start(t *testing.T, settings ...string) server {
	t.Helper()
	testbed.NeedServer(t, "vault")
	v, err := testbed.StartVault(t.Context(), t.TempDir(), settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(v.Kill)
	s := server{v}
	s.admin(t, "sys/policies/acl/keyward", object{"policy": policy})
	return s
}

type answer struct {
	Data, Auth object
}

// admin posts body as root, or without one reads.
func (s server) admin(t *testing.T, path string, body object) (a answer) {
	t.Helper()
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	text, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(t.Context(), method, s.Address+"/v1/"+path, bytes.NewReader(text))
	request.Header.Set("X-Vault-Token", s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		t.Fatalf("%s: %s", path, response.Status)
	}
	_ = json.NewDecoder(response.Body).Decode(&a)
	return a
}

func config(address, token string) vault.Config {
	return vault.Config{
		Server:   hashicorp.Server{Address: address, Network: egress.Network{LoopbackOnly: true}},
		Identity: hashicorp.Identity{Token: sensitive.FromString(token)},
		Mount:    "secret",
	}
}

func connect(t *testing.T, c vault.Config) store.Writer {
	t.Helper()
	client, err := vault.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func publish(t *testing.T, c store.Writer) error {
	_, err := store.Publish(t.Context(), c, store.Publication{Key: "apps/" + storetest.NewKey(), Owner: "us", Payload: storetest.Raw("A")})
	return err
}

// want checks for a problem, or with no reason for success.
func want(t *testing.T, err error, reason problem.Reason) {
	t.Helper()
	if reason == "" && err != nil || reason != "" && !problem.Is(err, reason) {
		t.Fatalf("got %v, want %q", err, reason)
	}
}
