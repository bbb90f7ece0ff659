package store

import (
	"context"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/cloud"
)

// Vendor translates the spec of a store for one kind of secret manager. It does no I/O.
// It returns nil if the spec names another kind.
type Vendor func(v1alpha1.StoreSpec, Environment) NewClient

// NewClient makes the client that a Vendor has configured.
type NewClient func(context.Context) (Client, error)

// Environment is what a Vendor may use besides the spec.
type Environment struct {
	Credentials cloud.Credentials
	// Network is for the addresses that the spec chooses. AdministratorsNetwork
	// is for a vendor whose spec chooses none.
	Network, AdministratorsNetwork egress.Network
	// GCPEndpoint is the flag --gcp-endpoint.
	GCPEndpoint string
	// AzureEndpoint is the flag --azure-endpoint.
	AzureEndpoint string
	// HasKeyPrefix says that a prefix goes before every key to confine its user. A Vendor must then
	// refuse any form of key that could name a secret outside the prefix.
	HasKeyPrefix bool
	// LoginPause is what an earlier process recorded for these very credentials.
	LoginPause LoginPause
}
