package generators

import (
	"cmp"
	"strconv"

	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/github"
	"keyward.dev/keyward/internal/produce/value"
)

const keyToken = "token"

func defineGitHubToken(spec api.GithubAccessTokenSpec) (definition, error) {
	installation, err := strconv.ParseInt(spec.InstallID, 10, 64)
	switch {
	case err != nil || installation <= 0:
		return definition{}, invalid("installID %.40q is not a number; take it from the address of the installation's settings", spec.InstallID)
	case spec.AppID == "":
		return definition{}, invalid("appID is empty; give the App's ID or its client ID")
	}
	return definition{isUnguessable: true, issuer: &issuer{
		name: "github", asked: spec, keys: []string{keyToken}, server: cmp.Or(spec.URL, "github"),
		translate: func(env *providers.Environment) credential.Issuer {
			return withKeys{
				Issuer: github.Installation{
					URL: spec.URL, Network: env.Network, App: spec.AppID, ID: installation, PrivateKey: env.Key(&spec.Auth.PrivateKey.SecretRef),
					Repositories: spec.Repositories, Permissions: spec.Permissions,
				},
				keysOf: func(issued credential.Credential) sensitive.Data {
					return sensitive.Data{keyToken: issued.Parts[value.Whole]}
				},
			}
		},
	}}, nil
}
