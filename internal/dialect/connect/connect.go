// Package connect turns a store's spec and the credentials that it names into a
// client. A tenant's store never gets anything of the controller's own.
package connect

import (
	"context"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/azure"
	"keyward.dev/keyward/internal/store/gcp"
	"keyward.dev/keyward/internal/store/vault"
)

// vendors has every kind of secret manager. A new one is registered here.
var vendors = []store.Vendor{vault.Translate, aws.Translate, gcp.Translate, azure.Translate}

// Settings are the administrator's, for all stores.
type Settings struct {
	GCPEndpoint   string
	AzureEndpoint string
	// Network is for a ClusterStore, and TenantNetwork for a Store.
	Network, TenantNetwork egress.Network
}

// Connector makes clients.
type Connector struct {
	Settings
	Cluster *kube.Cluster
}

// Setup is one store's spec, and where its credentials are.
type Setup struct {
	Spec      v1alpha1.StoreSpec
	Namespace string
	// Tenant says that the spec is not an administrator's.
	Tenant bool
	// HasKeyPrefix says that a prefix goes before every key.
	HasKeyPrefix bool
	// LoginPause is what the store's status says of these very credentials.
	LoginPause store.LoginPause
}

// Inputs returns the Secrets and ServiceAccounts that the client would be made from.
func (s Setup) Inputs() (inputs []kube.Ref) {
	needed := s.needs()
	for _, key := range needed.keys {
		inputs = append(inputs, s.secretRef(key))
	}
	for _, account := range needed.accounts {
		inputs = append(inputs, s.accountRef(account))
	}
	return inputs
}

// CanonicalKey is the same for all keys that name one secret of the store. Azure ignores case, and Parameter Store a leading slash.
func (s Setup) CanonicalKey(key string) string {
	switch {
	case s.Spec.Azure != nil:
		return strings.ToLower(key)
	case s.Spec.AWS != nil && s.Spec.AWS.Service == v1alpha1.AWSParameterStore:
		return strings.TrimPrefix(key, "/")
	}
	return key
}

// needs finds out which credentials the spec's vendor asks for.
func (s Setup) needs() *needs {
	needed := &needs{}
	translate(s.Spec, store.Environment{Credentials: needed})
	return needed
}

// Connect reads the credentials, and makes the client.
func (c *Connector) Connect(ctx context.Context, setup Setup) (store.Client, error) {
	credentials, err := c.readCredentials(ctx, setup)
	if err != nil {
		return nil, err
	}
	return c.connectWith(ctx, setup, credentials)
}

func (c *Connector) connectWith(ctx context.Context, setup Setup, credentials cloud.Credentials) (store.Client, error) {
	env := store.Environment{
		Credentials: credentials, Network: c.Network, AdministratorsNetwork: c.Network,
		GCPEndpoint: c.GCPEndpoint, AzureEndpoint: c.AzureEndpoint, LoginPause: setup.LoginPause,
		HasKeyPrefix: setup.HasKeyPrefix,
	}
	if setup.Tenant {
		env.Network = c.TenantNetwork
	}
	newClient := translate(setup.Spec, env)
	if newClient == nil {
		return nil, problem.Stall(problem.InvalidStore, "it names no secret manager that this release knows")
	}
	return newClient(ctx)
}

// translate returns nil if no vendor knows the spec.
func translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	for _, vendor := range vendors {
		if newClient := vendor(spec, env); newClient != nil {
			return newClient
		}
	}
	return nil
}
