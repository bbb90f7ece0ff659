package providers

import (
	"context"
	"net/http"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/vault"
)

func vaultProvider(spec api.Provider) *Provider {
	kv := spec.Vault
	if kv == nil {
		return nil
	}
	reader := vaultReader{mount: withoutEmptySegments(kv.Path), isVersioned: kv.Version != "v1"}
	return &Provider{
		Name: "HashiCorp/Vault", Reader: reader, NameCall: nameVaultCall, UsesRetrySettings: true,
		Configure: func(env *Environment) store.NewClient {
			if !reader.isVersioned && kv.CheckAndSet != nil && kv.CheckAndSet.Required {
				env.Refuse(invalidStore("checkAndSet needs version v2 of the KV engine; leave it out"))
			}
			return reader.newClient(env, kv)
		},
	}
}

// newClient needs nothing for readYourWrites and checkAndSet, because the client always does both.
func (r vaultReader) newClient(env *Environment, spec *api.VaultProvider) store.NewClient {
	config := vault.Config{Mount: r.mount, Version: 1, IsLoose: true}
	if r.isVersioned {
		config.Version = 2
	}
	config.Server, config.Identity = env.VaultLogin(spec)
	return func(context.Context) (store.Client, error) { return vault.New(config) }
}

// withoutEmptySegments drops the slashes that Vault's own client would.
func withoutEmptySegments(path string) string {
	return strings.Join(strings.FieldsFunc(path, func(r rune) bool { return r == '/' }), "/")
}

func nameVaultCall(request *http.Request) string {
	switch path := request.URL.Path; {
	case strings.HasSuffix(path, "/auth/token/lookup-self"):
		return "LookupSelf"
	case strings.HasSuffix(path, "/auth/token/revoke-self"):
		return "RevokeSelf"
	case strings.Contains(path, "/v1/auth/"):
		return "Login"
	case strings.Contains(path, "/v1/sys/"):
		return "LookupMount"
	case request.URL.Query().Has("list"):
		return "ListSecrets"
	case request.Method == http.MethodGet:
		return "ReadSecretData"
	case request.Method == http.MethodDelete:
		return "DeleteSecret"
	}
	return "WriteSecretData"
}
