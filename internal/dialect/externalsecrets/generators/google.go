package generators

import (
	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/registry"
)

const keyExpiry = "expiry"

func (g *Generators) defineGoogleLogin(spec api.GCRAccessTokenSpec) definition {
	keysOf := func(issued credential.Credential) sensitive.Data {
		keys := loginKeys(issued)
		keys[keyExpiry] = unixSeconds(g.clock.Now().Add(issued.Lifetime))
		return keys
	}
	return definition{isUnguessable: true, issuer: &issuer{
		name: "google", asked: spec, keys: []string{keyUsername, keyPassword, keyExpiry}, server: "google",
		translate: func(env *providers.Environment) credential.Issuer {
			// The token is good at each of Google's registries, and no key names one.
			return withKeys{registry.Google{
				Registry: "gcr.io", Network: env.AdministratorsNetwork, Transport: g.googleTransport, Identity: env.GoogleIdentity(spec.Auth, spec.ProjectID),
			}, keysOf}
		},
	}}
}
