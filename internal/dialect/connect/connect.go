// Package connect turns a store's spec and the credentials that it names into a
// client. A tenant's store never gets anything of the controller's own.
package connect

import (
	"cmp"
	"context"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/aws"
	"keyward.dev/keyward/internal/store/gcp"
	"keyward.dev/keyward/internal/store/vault"
)

// Settings are the administrator's, for all stores.
type Settings struct {
	GCPEndpoint string
	// Network is for a ClusterStore, and TenantNetwork for a Store.
	Network, TenantNetwork store.Network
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
	// LoginPause is what the store's status says of these very credentials.
	LoginPause store.LoginPause
}

// Inputs returns the Secrets and accounts that the client would be made from.
func (s Setup) Inputs() []kube.Ref {
	b := &builder{Setup: s}
	b.plan(context.Background())
	return b.inputs
}

// Connect reads the credentials, and makes the client.
func (c *Connector) Connect(ctx context.Context, setup Setup) (store.Client, error) {
	b := &builder{Setup: setup, connector: c}
	build := b.plan(ctx)
	if b.err != nil {
		return nil, b.err
	}
	return build()
}

// builder walks a spec once, for both its inputs and its client. With no
// connector it only notes the inputs.
type builder struct {
	Setup
	connector *Connector
	inputs    []kube.Ref
	err       error
}

func (b *builder) plan(ctx context.Context) func() (store.Client, error) {
	var settings Settings
	if b.connector != nil {
		settings = b.connector.Settings
	}
	network := settings.Network
	if b.Tenant {
		network = settings.TenantNetwork
	}
	switch spec := b.Spec; {
	case spec.Vault != nil:
		config := b.vault(ctx, spec.Vault)
		config.Network = network
		return func() (store.Client, error) { return vault.New(config) }
	case spec.AWS != nil:
		config := b.aws(ctx, spec.AWS)
		config.Network = network
		return func() (store.Client, error) { return aws.New(ctx, config) }
	case spec.GCP != nil:
		// No address here is the tenant's to choose.
		config := b.gcp(ctx, spec.GCP)
		config.Endpoint, config.Network = settings.GCPEndpoint, settings.Network
		return func() (store.Client, error) { return gcp.New(ctx, config) }
	}
	b.fail(problem.Stall(problem.InvalidStore, "it names no secret manager that this release knows"))
	return nil
}

func (b *builder) vault(ctx context.Context, spec *v1alpha1.VaultStore) vault.Config {
	config := vault.Config{Address: spec.Address, Mount: spec.Mount, Namespace: spec.Namespace, CA: []byte(spec.CA), Token: b.key(ctx, spec.Auth.Token)}
	if role := spec.Auth.AppRole; role != nil {
		config.AppRole = &vault.AppRole{Mount: role.Mount, RoleID: role.RoleID, SecretID: b.key(ctx, &role.SecretID), Pause: b.LoginPause}
	}
	for mount, login := range map[string]*v1alpha1.VaultLogin{"kubernetes": spec.Auth.Kubernetes, "jwt": spec.Auth.JWT} {
		if login != nil {
			config.JWT = &vault.JWT{Mount: cmp.Or(login.Mount, mount), Role: login.Role, Audience: login.Audience, Tokens: b.tokens(ctx, login.ServiceAccountName)}
		}
	}
	return config
}

func (b *builder) aws(ctx context.Context, spec *v1alpha1.AWSStore) aws.Config {
	config := aws.Config{Region: spec.Region, Endpoint: spec.Endpoint, STSEndpoint: spec.STSEndpoint, Ambient: b.ambient(spec.Auth.Ambient)}
	if key := spec.Auth.AccessKey; key != nil {
		config.AccessKeyID, config.SecretAccessKey, config.SessionToken = b.key(ctx, &key.ID), b.key(ctx, &key.Secret), b.key(ctx, key.SessionToken)
	}
	if identity := spec.Auth.WebIdentity; identity != nil {
		config.WebIdentity = &aws.WebIdentity{RoleARN: identity.RoleARN, Audience: identity.Audience, Tokens: b.tokens(ctx, identity.ServiceAccountName)}
	}
	return config
}

func (b *builder) gcp(ctx context.Context, spec *v1alpha1.GCPStore) gcp.Config {
	config := gcp.Config{Project: spec.Project, Location: spec.Location, ServiceAccountKey: b.key(ctx, spec.Auth.ServiceAccountKey), Ambient: b.ambient(spec.Auth.Ambient)}
	if f := spec.Auth.Federation; f != nil {
		config.Federation = &gcp.Federation{Audience: f.Provider, TokenAudience: f.Audience, ServiceAccountEmail: f.Impersonate, Tokens: b.tokens(ctx, f.ServiceAccountName)}
	}
	return config
}

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// ambient does not leave this to the schema, which an older CRD may lack.
func (b *builder) ambient(asked *v1alpha1.Ambient) bool {
	if asked != nil && b.Tenant {
		b.fail(problem.Stall(problem.NotPermitted, "only a ClusterStore can use the controller's own identity"))
	}
	return asked != nil && !b.Tenant
}

// key returns a credential, less the line break that files end in.
func (b *builder) key(ctx context.Context, from *v1alpha1.KeyRef) sensitive.Value {
	if from == nil {
		return sensitive.Value{}
	}
	ref := kube.SecretRef(b.Namespace, string(from.Name))
	if b.inputs = append(b.inputs, ref); b.connector == nil {
		return sensitive.Value{}
	}
	secret, err := b.connector.Cluster.Read(ctx, ref)
	var text string
	if secret != nil {
		text = strings.TrimSpace(string(secret.Data[string(from.Key)].Reveal()))
	}
	switch {
	case err != nil:
		b.fail(err)
	case text == "":
		b.fail(problem.Wait(problem.CredentialMissing, "its credential, key %s of %s, is missing or empty; put it there", from.Key, ref))
	case secret.Type == kube.LedgerType:
		b.fail(kube.NotAnInput(ref))
	case len(text) > store.MaxCredential:
		b.fail(problem.Stall(problem.TooLarge, "its credential, key %s of %s, is larger than %d bytes, which no token or key is; name the right key", from.Key, ref, store.MaxCredential))
	}
	return sensitive.FromString(text)
}

func (b *builder) tokens(ctx context.Context, name v1alpha1.ObjectName) store.TokenSource {
	ref := kube.Ref{Kind: kube.ServiceAccount, Namespace: b.Namespace, Name: string(name)}
	if b.inputs = append(b.inputs, ref); b.connector == nil {
		return nil
	}
	cluster := b.connector.Cluster
	switch account, err := cluster.Read(ctx, ref); {
	case err != nil:
		b.fail(err)
	case account == nil:
		b.fail(problem.Wait(problem.CredentialMissing, "its %s does not exist; create it", ref))
	case b.Tenant:
		b.fail(kube.CheckAllowsTokens(ref, &account.Meta))
	}
	return func(ctx context.Context, audience string) (sensitive.Value, error) {
		return cluster.RequestForeignToken(ctx, ref, audience)
	}
}
