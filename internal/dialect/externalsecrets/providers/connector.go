package providers

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
)

// Cluster is what logins need of a *kube.Cluster.
type Cluster interface {
	Read(context.Context, kube.Ref) (*kube.Object, error)
	RequestToken(ctx context.Context, account kube.Ref, audiences []string, lifetime time.Duration) (sensitive.Value, error)
	AcceptsAudiences(ctx context.Context, account kube.Ref, audiences []string) (bool, error)
}

// Connector runs the translations of stores and generators, under the administrator's rules.
type Connector struct {
	connect.Settings
	Permissions
	Cluster Cluster
	// Config is the controller's own.
	Config *rest.Config
	// Getenv reads the controller's environment, and GoogleMetadata asks its metadata
	// server. No spec chooses the question, and a tenant gets no credential from either.
	Getenv         func(string) string
	GoogleMetadata google.Metadata
	// APIAudiences has audiences that the API server is known to accept, for a dry run, which can request no token.
	APIAudiences []string
	// hasNoIdentity keeps every translation from the identity of this machine.
	hasNoIdentity bool
}

func (c *Connector) environment(scope Scope) *Environment {
	env := &Environment{
		Scope: scope, Network: c.Network, AdministratorsNetwork: c.Network,
		GCPEndpoint: c.GCPEndpoint, AzureEndpoint: c.AzureEndpoint, connector: c,
	}
	if scope.IsTenants() {
		env.Network = c.TenantNetwork
	}
	return env
}

// NeedsOf returns what a translation asks for, and the faults that its spec alone shows. It does no I/O.
func NeedsOf[T any](c *Connector, scope Scope, translate func(*Environment) T) Needs {
	env := c.environment(scope)
	translate(env)
	return env.needs
}

// Configure reads what a translation asks for, and returns its result. It reads nothing for a spec that is refused.
func Configure[T any](ctx context.Context, c *Connector, scope Scope, translate func(*Environment) T) (none T, _ error) {
	result, needs, err := read(ctx, c, scope, translate)
	switch {
	case err != nil:
		return none, err
	case needs.Refusal != nil:
		return none, needs.Refusal
	}
	return result, nil
}

// Examine is NeedsOf with the faults and flags that show only in the objects that the spec names.
func Examine[T any](ctx context.Context, c *Connector, scope Scope, translate func(*Environment) T) (Needs, error) {
	_, needs, err := read(ctx, c, scope, translate)
	return needs, err
}

func read[T any](ctx context.Context, c *Connector, scope Scope, translate func(*Environment) T) (none T, _ Needs, _ error) {
	needs := NeedsOf(c, scope, translate)
	if needs.Refusal != nil {
		return none, needs, nil //nolint:nilerr // A refusal is an answer, and the error is for a failed read.
	}
	env := c.environment(scope)
	env.objects = map[kube.Ref]*kube.Object{}
	for _, ref := range needs.Objects() {
		object, err := c.Cluster.Read(ctx, ref)
		if err != nil {
			return none, needs, err
		}
		env.objects[ref] = object
	}
	result := translate(env)
	// A client may keep the Environment alive, and must not keep whole Secrets with it.
	clear(env.objects)
	return result, env.needs, nil
}
