package providers

import (
	"cmp"
	"slices"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

func openBaoProvider(spec api.Provider) *Provider {
	kv := spec.OpenBao
	if kv == nil {
		return nil
	}
	reader := openBaoReader{vaultReader{mount: cmp.Or(withoutEmptySegments(kv.Path), "kv"), isVersioned: kv.Version != "v1"}}
	return &Provider{
		Name: "OpenBao", Reader: reader, NameCall: nameVaultCall, IsReadOnly: true,
		Configure: func(env *Environment) store.NewClient {
			return reader.newClient(env, &api.VaultProvider{
				Server: kv.Server, Namespace: kv.Namespace, CABundle: kv.CABundle, CAProvider: kv.CAProvider, Headers: kv.Headers,
				Auth: asVaultAuth(env, kv.Auth),
			})
		},
	}
}

// asVaultAuth returns nil for nil.
func asVaultAuth(env *Environment, auth *api.OpenBaoAuth) *api.VaultAuth {
	if auth == nil {
		return nil
	}
	same := &api.VaultAuth{
		Namespace: auth.Namespace, TokenSecretRef: auth.TokenSecretRef, AppRole: auth.AppRole,
		UserPass: auth.UserPass, JWT: auth.JWT.DeepCopy(), Unsupported: auth.Unsupported,
	}
	if login := auth.Kubernetes; login != nil {
		if login.ServiceAccountRef == nil && login.SecretRef == nil {
			env.Refuse(invalidStore("auth.kubernetes needs serviceAccountRef or secretRef"))
			return nil
		}
		same.Kubernetes = &api.VaultKubernetesAuth{MountPath: login.Path, Role: login.Role, ServiceAccountRef: login.ServiceAccountRef, SecretRef: login.SecretRef}
	}
	if login := same.JWT; login != nil && login.KubernetesServiceAccountToken != nil {
		token := login.KubernetesServiceAccountToken
		token.Audiences = cmp.Or(token.Audiences, &[]string{"openbao"})
	}
	return same
}

// openBaoReader differs from Vault's in that it cuts nothing from a key, and finds secrets in one folder only.
type openBaoReader struct{ vaultReader }

func (r openBaoReader) Locate(ref api.RemoteRef) (Location, error) {
	location, err := r.vaultReader.Locate(ref)
	location.Key = withoutEmptySegments(ref.Key)
	return location, err
}

func (r openBaoReader) Search(find api.Find) (Search, error) {
	search, err := r.vaultReader.Search(find)
	// With no Prefix, names are relative to the folder.
	return Search{Key: search.Key, Search: pool.Search{Pattern: search.Pattern, Tags: find.Tags}}, err
}

func (r openBaoReader) Found(find api.Find, matches []pool.Match) (sensitive.Data, error) {
	isInSubfolder := func(match pool.Match) bool { return strings.Contains(match.Name, "/") }
	return r.vaultReader.Found(find, slices.DeleteFunc(slices.Clone(matches), isInSubfolder))
}
