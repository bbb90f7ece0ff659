// Package vault has a store.Client for each version of Vault's KV engine.
package vault

import (
	"cmp"
	"context"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// Config says which engine of which Vault to use, and as whom.
type Config struct {
	hashicorp.Server
	hashicorp.Identity
	Mount string
	// Version is the engine's, 1 or 2. It is 2 by default.
	Version int
	// IsLoose has paths taken as they come, as for stores that other tools have set up. See looseMounts.
	IsLoose bool
}

// Translate is the store.Vendor for spec.vault.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	kv := spec.Vault
	if kv == nil {
		return nil
	}
	config := Config{
		Server:   hashicorp.ServerOf(v1alpha1.VaultConnection{Address: kv.Address, Namespace: kv.Namespace, CA: kv.CA}, env.Network),
		Identity: hashicorp.IdentityOf(kv.Auth, env.Credentials),
		Mount:    kv.Mount,
		Version:  int(kv.Version),
	}
	config.Pause = env.LoginPause
	return func(context.Context) (store.Client, error) { return New(config) }
}

// mount also returns a request that any valid token gets an answer to.
func (c Config) mount() (mount string, probe hashicorp.Request, err error) {
	if c.IsLoose && c.Mount == "" {
		return "", hashicorp.TokenLookup(), nil
	}
	mount, err = hashicorp.CleanPath("the mount", c.Mount)
	return mount, mountLookup(mount), err
}

// New returns a Client. It makes no call.
func New(config Config) (store.Writer, error) {
	mount, probe, err := config.mount()
	if err != nil {
		return nil, err
	}
	config.IsExpected = isExpected
	connection, err := hashicorp.Connect(config.Server, config.Identity)
	if err != nil {
		return nil, err
	}
	kv := &engine{session: hashicorp.NewSession(connection, probe), mount: mount, version: cmp.Or(config.Version, 2)}
	if config.IsLoose {
		kv.loose = &looseMounts{}
	}
	switch kv.version {
	case 1:
		return &unversioned{engine: kv}, nil
	case 2:
		return &client{engine: kv}, nil
	}
	return nil, problem.Stall(problem.InvalidStore, "the KV engine has the versions 1 and 2, and not %d", kv.version)
}
