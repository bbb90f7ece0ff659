package generators

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/registry"
)

// issuer is the service from which a generator gets its keys.
type issuer struct {
	// name and asked make up the stored parameters. asked is the part of the spec whose change calls for a new credential.
	name  string
	asked any
	// keys is nil if only the service knows them.
	keys      []string
	server    string
	translate func(*providers.Environment) credential.Issuer
}

// source does no I/O. The error is a fault that the spec alone shows.
func (i *issuer) source(connector *providers.Connector, generator id, scope providers.Scope) (credential.Source, error) {
	needs := providers.NeedsOf(connector, scope, i.translate)
	if needs.Refusal != nil {
		return credential.Source{}, needs.Refusal
	}
	asked, err := json.Marshal(i.asked)
	if err != nil {
		return credential.Source{}, invalid("its spec cannot be written as JSON")
	}
	// The inputs are not followed: a value is replaced when its user's refresh policy says, or before it expires.
	return credential.Source{
		Parts: i.keys, HasAnyParts: i.keys == nil,
		Parameters: fmt.Sprintf("generator %s %x", i.name, sha256.Sum256(asked)),
		Server:     i.server, Inputs: needs.Inputs,
		Connect: func(ctx context.Context) (credential.Issuer, error) {
			connected, err := providers.Configure(ctx, connector, scope, i.translate)
			if err != nil {
				return nil, problem.From(fmt.Errorf("%s: %w", generator, err))
			}
			return connected, nil
		},
	}, nil
}

// withKeys gives the credentials of an Issuer the operator's keys.
type withKeys struct {
	credential.Issuer
	keysOf func(credential.Credential) sensitive.Data
}

func (w withKeys) Issue(ctx context.Context, request credential.Request) (credential.Credential, error) {
	issued, err := w.Issuer.Issue(ctx, request)
	if err == nil {
		issued.Parts = w.keysOf(issued)
	}
	return issued, err
}

// Check implements credential.Checker.
func (w withKeys) Check() error { return credential.CheckSpec(w.Issuer) }

func unixSeconds(t time.Time) sensitive.Value {
	return sensitive.FromString(strconv.FormatInt(t.Unix(), 10))
}

const keyUsername = "username"

// loginKeys returns the keys that the logins to all registries have.
func loginKeys(issued credential.Credential) sensitive.Data {
	return sensitive.Data{keyUsername: issued.Parts[registry.PartUsername], keyPassword: issued.Parts[registry.PartPassword]}
}
