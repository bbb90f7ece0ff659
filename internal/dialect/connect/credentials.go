package connect

import (
	"context"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
)

// needs is the cloud.Credentials that gives nothing, and lists what is asked of it.
type needs struct {
	keys     []v1alpha1.KeyRef
	accounts []v1alpha1.ObjectName
	ambient  bool
}

func (n *needs) Key(from *v1alpha1.KeyRef) sensitive.Value {
	if from != nil {
		n.keys = append(n.keys, *from)
	}
	return sensitive.Value{}
}

func (n *needs) Tokens(account v1alpha1.ObjectName) cloud.TokenSource {
	n.accounts = append(n.accounts, account)
	return nil
}

func (n *needs) Ambient(asked *v1alpha1.Ambient) bool {
	n.ambient = n.ambient || asked != nil
	return false
}

// credentials is the cloud.Credentials that gives what has been read and permitted, and nothing else.
type credentials struct {
	keys    map[v1alpha1.KeyRef]sensitive.Value
	tokens  map[v1alpha1.ObjectName]cloud.TokenSource
	ambient bool
}

func (c *credentials) Key(from *v1alpha1.KeyRef) sensitive.Value {
	if from == nil {
		return sensitive.Value{}
	}
	return c.keys[*from]
}

func (c *credentials) Tokens(account v1alpha1.ObjectName) cloud.TokenSource { return c.tokens[account] }

func (c *credentials) Ambient(asked *v1alpha1.Ambient) bool { return asked != nil && c.ambient }

func (s Setup) secretRef(key v1alpha1.KeyRef) kube.Ref {
	return kube.SecretRef(s.Namespace, string(key.Name))
}

func (s Setup) accountRef(account v1alpha1.ObjectName) kube.Ref {
	return kube.Ref{Kind: kube.ServiceAccount, Namespace: s.Namespace, Name: string(account)}
}

func (c *Connector) readCredentials(ctx context.Context, setup Setup) (*credentials, error) {
	needed := setup.needs()
	// The schema forbids this too, but an older CRD may lack that rule.
	if needed.ambient && setup.Tenant {
		return nil, problem.Stall(problem.NotPermitted, "only a ClusterStore can use the controller's own identity")
	}
	return c.readNeeded(ctx, setup, needed)
}

func (c *Connector) readNeeded(ctx context.Context, setup Setup, needed *needs) (*credentials, error) {
	found := &credentials{keys: map[v1alpha1.KeyRef]sensitive.Value{}, tokens: map[v1alpha1.ObjectName]cloud.TokenSource{}, ambient: needed.ambient}
	for _, key := range needed.keys {
		value, err := c.readKey(ctx, setup, key)
		if err != nil {
			return nil, err
		}
		found.keys[key] = value
	}
	for _, account := range needed.accounts {
		tokens, err := c.tokensOf(ctx, setup, account)
		if err != nil {
			return nil, err
		}
		found.tokens[account] = tokens
	}
	return found, nil
}

// readKey returns a credential without the line break that files end in.
func (c *Connector) readKey(ctx context.Context, setup Setup, from v1alpha1.KeyRef) (none sensitive.Value, _ error) {
	ref := setup.secretRef(from)
	secret, err := c.Cluster.Read(ctx, ref)
	if err != nil {
		return none, err
	}
	var text string
	if secret != nil {
		text = strings.TrimSpace(string(secret.Data[string(from.Key)].Reveal()))
	}
	switch {
	case text == "":
		return none, problem.Wait(problem.CredentialMissing, "its credential, key %s of %s, is missing or empty; put it there", from.Key, ref)
	case secret.Type == kube.LedgerType:
		return none, kube.NotAnInput(ref)
	case len(text) > cloud.MaxCredential:
		return none, problem.Stall(problem.TooLarge, "its credential, key %s of %s, is larger than %d bytes, which no token or key is; name the right key", from.Key, ref, cloud.MaxCredential)
	}
	return sensitive.FromString(text), nil
}

// tokensOf checks that a ServiceAccount exists, and that a tenant's has agreed to be used.
func (c *Connector) tokensOf(ctx context.Context, setup Setup, name v1alpha1.ObjectName) (cloud.TokenSource, error) {
	ref := setup.accountRef(name)
	account, err := c.Cluster.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	if account == nil {
		return nil, problem.Wait(problem.CredentialMissing, "its %s does not exist; create it", ref)
	}
	if setup.Tenant {
		if err := kube.CheckAllowsTokens(ref, &account.Meta); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, audience string) (sensitive.Value, error) {
		return c.Cluster.RequestForeignToken(ctx, ref, audience)
	}, nil
}
