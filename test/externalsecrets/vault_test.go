package externalsecrets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	vaultapi "github.com/hashicorp/vault/api"

	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// vault is a real server with the KV 2 mount "secret". Keyward reaches it through the proxy, and the test directly.
type vault struct {
	*storetest.Proxy
	h     *harness.Harness
	admin *vaultapi.Client
}

func newVault(t *testing.T, h *harness.Harness) *vault {
	t.Helper()
	testbed.NeedServer(t, "vault")
	server, err := testbed.StartVault(t.Context(), h.Dir())
	must(t, err)
	h.AfterChecks(server.Kill)
	admin, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	must(t, err)
	admin.SetToken(server.Token)
	return &vault{Proxy: storetest.NewProxy(h.Lasting(), server.Address), h: h, admin: admin}
}

// withVault starts the controller, and gives the namespace ~app the SecretStore "vault".
func withVault(t *testing.T) (*harness.Harness, *vault) {
	t.Helper()
	h := harness.Stopped(t)
	v := newVault(t, h)
	h.Start()
	h.Namespace("~app")
	v.addStore("~app")
	awaitReady(h, secretStore, "~app/vault", "Valid")
	return h, v
}

// addStore gives a namespace the SecretStore "vault", and the Secret "vault-token" with which that logs in.
func (v *vault) addStore(namespace string) {
	v.h.T.Helper()
	v.h.Object("secret", namespace+"/vault-token", fmt.Sprintf("stringData: {token: %q}", v.admin.Token()))
	v.h.Object(secretStore, namespace+"/vault", fmt.Sprintf(
		"spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: vault-token, key: token}}}}}", v.URL))
}

// put writes a new version of a secret.
func (v *vault) put(key string, fields data) {
	v.h.T.Helper()
	_, err := v.admin.Logical().Write("secret/data/"+key, map[string]any{"data": fields})
	must(v.h.T, err)
}

// get returns the current version of a secret and its number, or nil and 0 if there is none.
func (v *vault) get(key string) (fields data, version int) {
	v.h.T.Helper()
	secret, err := v.admin.KVv2("secret").Get(context.Background(), key)
	if errors.Is(err, vaultapi.ErrSecretNotFound) {
		return nil, 0
	}
	must(v.h.T, err)
	fields = data{}
	for name, value := range secret.Data {
		fields[name] = fmt.Sprint(value)
	}
	return fields, secret.VersionMetadata.Version
}

// await waits for a secret to have these fields, or with nil to be gone.
func (v *vault) await(key string, want data) {
	v.h.T.Helper()
	v.h.Eventually(func() error {
		if got, _ := v.get(key); !maps.Equal(got, want) || (got == nil) != (want == nil) {
			return fmt.Errorf("%s in Vault: want %v, have %v", key, want, got)
		}
		return nil
	})
}
