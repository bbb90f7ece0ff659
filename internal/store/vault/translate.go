package vault

import (
	"cmp"
	"context"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/store"
)

// Translate is the store.Vendor for spec.vault.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	if spec.Vault == nil {
		return nil
	}
	config := configOf(spec.Vault, env)
	return func(context.Context) (store.Client, error) { return New(config) }
}

func configOf(spec *v1alpha1.VaultStore, env store.Environment) Config {
	config := Config{
		Address: spec.Address, Mount: spec.Mount, Namespace: spec.Namespace, CA: []byte(spec.CA),
		Network: env.Network, Token: env.Credentials.Key(spec.Auth.Token),
	}
	if role := spec.Auth.AppRole; role != nil {
		config.AppRole = &AppRole{Mount: role.Mount, RoleID: role.RoleID, SecretID: env.Credentials.Key(&role.SecretID), Pause: env.LoginPause}
	}
	if login := spec.Auth.Kubernetes; login != nil {
		config.JWT = jwtOf(login, "kubernetes", env.Credentials)
	}
	if login := spec.Auth.JWT; login != nil {
		config.JWT = jwtOf(login, "jwt", env.Credentials)
	}
	return config
}

func jwtOf(login *v1alpha1.VaultLogin, defaultMount string, credentials cloud.Credentials) *JWT {
	return &JWT{Mount: cmp.Or(login.Mount, defaultMount), Role: login.Role, Audience: login.Audience, Tokens: credentials.Tokens(login.ServiceAccountName)}
}
