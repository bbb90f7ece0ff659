package connect

import (
	"context"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/produce/credential"
)

// Inline is a login that is written in the object which uses it, and not in a store.
// It follows the rules of a tenant's Store, except that AllowsAmbient may be set.
type Inline struct {
	Namespace string
	// AllowsAmbient is for the system namespace, in which only administrators write.
	AllowsAmbient bool
	// Translate takes from the credentials all that the spec names.
	Translate func(cloud.Credentials)
}

func (i Inline) needs() *needs {
	needed := &needs{}
	i.Translate(needed)
	return needed
}

func (i Inline) setup() Setup { return Setup{Namespace: i.Namespace, Tenant: true} }

// Check refuses a login with the controller's own identity, unless that is allowed.
func (i Inline) Check() error {
	if i.needs().ambient && !i.AllowsAmbient {
		return problem.Stall(problem.NotPermitted, "only an object in the system namespace can use the controller's own identity; name a credential of this namespace instead")
	}
	return nil
}

// Inputs returns the keys of Secrets, and the ServiceAccounts, that the login names.
func (i Inline) Inputs() (inputs []credential.Input) {
	needed := i.needs()
	for _, key := range needed.keys {
		inputs = append(inputs, credential.Input{Object: i.setup().secretRef(key), Key: string(key.Key)})
	}
	for _, account := range needed.accounts {
		inputs = append(inputs, credential.Input{Object: i.setup().accountRef(account)})
	}
	return inputs
}

// Read returns what the login names, as far as its namespace may use that.
func (c *Connector) Read(ctx context.Context, login Inline) (cloud.Credentials, error) {
	if err := login.Check(); err != nil {
		return nil, err
	}
	return c.readNeeded(ctx, login.setup(), login.needs())
}
