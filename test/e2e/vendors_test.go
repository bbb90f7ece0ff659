package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	vaultapi "github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/amazon"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/gcp"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/internal/store/vault"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

var loopback = egress.Network{LoopbackOnly: true}

// manager is a running secret manager. Keyward reaches it through the proxy, and the test directly.
type manager struct {
	*storetest.Proxy
	h      *harness.Harness
	client store.Writer
	// spec is a Store's, and credential the Secret that it names.
	spec, credential string
	flags            []string
}

func newVault(t *testing.T, h *harness.Harness) (*manager, *testbed.Vault) {
	t.Helper()
	testbed.NeedServer(t, "vault")
	server, err := testbed.StartVault(t.Context(), h.Dir())
	must(t, err)
	h.AfterChecks(server.Kill)
	m := &manager{Proxy: storetest.NewProxy(h.Lasting(), server.Address), h: h, credential: fmt.Sprintf("stringData: {token: %q}", server.Token+"\n")}
	m.spec = fmt.Sprintf("  vault: {address: %q, auth: {token: {name: ~login, key: token}}}\n", m.URL)
	m.client, err = vault.New(vault.Config{
		Server: hashicorp.Server{Address: server.Address, Network: loopback}, Identity: hashicorp.Identity{Token: sensitive.FromString(server.Token)}, Mount: "secret",
	})
	must(t, err)
	return m, server
}

func newVaultKV1(t *testing.T, h *harness.Harness) (*manager, *testbed.Vault) {
	t.Helper()
	m, server := newVault(t, h)
	administer(t, server, "sys/mounts/"+storetest.KV1Mount, map[string]any{"type": "kv"})
	m.spec = strings.Replace(m.spec, "{", "{version: 1, mount: "+storetest.KV1Mount+", ", 1)
	var err error
	m.client, err = vault.New(vault.Config{
		Server: hashicorp.Server{Address: server.Address, Network: loopback}, Identity: hashicorp.Identity{Token: sensitive.FromString(server.Token)},
		Mount: storetest.KV1Mount, Version: 1,
	})
	must(t, err)
	return m, server
}

func newAWS(t *testing.T, h *harness.Harness) *manager { return newMoto(t, h, aws.SecretsManager) }

func newParameterStore(t *testing.T, h *harness.Harness) *manager {
	m := newMoto(t, h, aws.ParameterStore)
	m.spec = strings.Replace(m.spec, "{", "{service: ParameterStore, ", 1)
	return m
}

func newMoto(t *testing.T, h *harness.Harness, service aws.Service) *manager {
	t.Helper()
	testbed.NeedServer(t, "moto_server")
	server, err := testbed.StartMoto(t.Context(), h.Dir())
	must(t, err)
	h.AfterChecks(server.Kill)
	m := &manager{Proxy: storetest.NewProxy(h.Lasting(), server.Address), h: h, credential: "stringData: {id: test, secret: not-a-real-key}"}
	m.spec = fmt.Sprintf("  aws: {region: eu-west-1, endpoint: %q, auth: {accessKey: {id: {name: ~login, key: id}, secret: {name: ~login, key: secret}}}}\n", m.URL)
	key := sensitive.FromString("test")
	m.client, err = aws.New(t.Context(), aws.Config{Service: service, Region: "eu-west-1", Endpoint: server.Address, Identity: amazon.Identity{AccessKeyID: key, SecretAccessKey: key}, Network: loopback})
	must(t, err)
	return m
}

func newGoogle(t *testing.T, h *harness.Harness) *manager {
	t.Helper()
	server := gcptest.Start()
	h.AfterChecks(server.Close)
	m := &manager{Proxy: storetest.NewProxy(h.Lasting(), server.URL), h: h, credential: fmt.Sprintf("stringData: {key: %q}", server.NewKey("a@example-project.iam.gserviceaccount.com"))}
	m.spec, m.flags = "  gcp: {project: example-project, auth: {serviceAccountKey: {name: ~login, key: key}}}\n", []string{"--gcp-endpoint=" + m.URL}
	var err error
	m.client, err = gcp.New(t.Context(), gcp.Config{Project: "example-project", Endpoint: server.URL, Identity: google.Identity{Ambient: true}, Network: loopback})
	must(t, err)
	return m
}

// serve starts the controller, with the manager as the Store "remote" of ~data.
func (m *manager) serve() *manager {
	m.h.T.Helper()
	m.h.Start(m.flags...)
	m.h.Namespace("~data")
	m.h.Object("secret", "~data/~login", m.credential)
	m.h.Object("store", "~data/remote", "spec:\n"+m.spec)
	m.h.AwaitReady("store", "~data/remote")
	return m
}

func withVault(t *testing.T) (*harness.Harness, *manager) {
	t.Helper()
	h := harness.Stopped(t)
	m, _ := newVault(t, h)
	return h, m.serve()
}

// The stores that some tests leave out, because they lack what is tested.
const (
	withoutVersions = "vault-kv1"
	withoutBinary   = "parameter-store"
)

func forEachVendor(t *testing.T, test func(*testing.T, *harness.Harness, *manager), except ...string) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T, *harness.Harness) *manager{
		"vault": func(t *testing.T, h *harness.Harness) *manager { m, _ := newVault(t, h); return m }, "aws": newAWS, "google": newGoogle,
		"azure":         func(t *testing.T, h *harness.Harness) *manager { m, _, _ := newAzure(t, h); return m },
		withoutVersions: func(t *testing.T, h *harness.Harness) *manager { m, _ := newVaultKV1(t, h); return m },
		withoutBinary:   newParameterStore,
	} {
		if slices.Contains(except, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			h := harness.Stopped(t)
			test(t, h, start(t, h).serve())
		})
	}
}

// put adds a version as someone else would.
func (m *manager) put(key, content string, object bool) string {
	t := m.h.T
	t.Helper()
	key = m.h.Name(key)
	state, err := m.client.Inspect(t.Context(), key)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
		if creator, createsEmpty := m.client.(store.Creator); createsEmpty {
			err = creator.Create(t.Context(), key, store.Record{})
			state, _ = m.client.Inspect(t.Context(), key)
		}
	}
	version := ""
	if err == nil {
		version, err = m.client.Append(t.Context(), key, state, store.Payload{Bytes: sensitive.FromString(content), Object: object})
	}
	if err != nil {
		t.Fatal(err)
	}
	return version
}

// await returns the current version of key once it has that content.
func (m *manager) await(key, want string) (id string) {
	m.h.T.Helper()
	m.h.Eventually(func() error {
		version, err := m.client.Read(m.h.T.Context(), m.h.Name(key), "")
		if got := string(version.Payload.Bytes.Reveal()); err != nil || got != want {
			return errors.Join(err, fmt.Errorf("%s holds %q, want %q", key, got, want))
		}
		id = version.ID
		return nil
	})
	return id
}

func (m *manager) has(key string) bool {
	_, err := m.client.Read(m.h.T.Context(), m.h.Name(key), "")
	return err == nil
}

func administer(t *testing.T, server *testbed.Vault, path string, fields map[string]any) map[string]any {
	t.Helper()
	client, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	must(t, err)
	client.SetToken(server.Token)
	answer, err := client.Logical().WriteWithContext(t.Context(), path, fields)
	must(t, err)
	if answer == nil {
		return nil
	}
	return answer.Data
}
