// Package vault is the store.Client for Vault's KV engine.
package vault

import (
	"context"
	"fmt"
	"net/http"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// Config says which engine of which Vault to use, and as whom.
type Config struct {
	hashicorp.Server
	hashicorp.Identity
	Mount string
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
	}
	config.Pause = env.LoginPause
	return func(context.Context) (store.Client, error) { return New(config) }
}

// New returns a Client. It makes no call.
func New(config Config) (store.Writer, error) {
	mount, err := hashicorp.CleanPath("the mount", config.Mount)
	if err != nil {
		return nil, err
	}
	config.IsExpected = isExpected
	connection, err := hashicorp.Connect(config.Server, config.Identity)
	if err != nil {
		return nil, err
	}
	return &client{session: hashicorp.NewSession(connection, mountLookup(mount)), mount: mount}, nil
}

// mountLookup is a request that any valid token gets an answer to, with no right of its own.
func mountLookup(mount string) hashicorp.Request {
	return hashicorp.Request{What: fmt.Sprintf("looking up the mount %q", mount), Method: http.MethodGet, Path: "sys/internal/ui/mounts/" + mount}
}
