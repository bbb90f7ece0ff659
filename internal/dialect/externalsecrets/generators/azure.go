package generators

import (
	"slices"

	storeapi "keyward.dev/keyward/api/compat/externalsecrets"
	api "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/produce/credential"
	"keyward.dev/keyward/internal/produce/source/registry"
)

// defineACRLogin only checks environmentType. The registry's host says which cloud it is in.
func defineACRLogin(spec api.ACRAccessTokenSpec) (definition, error) {
	if !slices.Contains([]string{"", "PublicCloud", "USGovernmentCloud", "ChinaCloud"}, spec.EnvironmentType) {
		return definition{}, problem.Stall(problem.Unsupported, "Keyward does not support registries in the environmentType %.40q; use PublicCloud, USGovernmentCloud or ChinaCloud", spec.EnvironmentType)
	}
	login, err := azureLoginOf(spec)
	if err != nil {
		return definition{}, err
	}
	return definition{isUnguessable: true, issuer: &issuer{
		name: "acr", asked: spec, keys: []string{keyUsername, keyPassword}, server: spec.Registry,
		translate: func(env *providers.Environment) credential.Issuer {
			return withKeys{registry.ACR{
				Registry: spec.Registry, Scope: spec.Scope, Endpoint: env.AzureEndpoint, Network: env.AdministratorsNetwork, Identity: env.AzureIdentity(login),
			}, loginKeys}
		},
	}}, nil
}

func azureLoginOf(spec api.ACRAccessTokenSpec) (providers.AzureLogin, error) {
	switch auth := spec.Auth; {
	case auth.ServicePrincipal != nil:
		client := auth.ServicePrincipal.SecretRef
		return providers.AzureLogin{
			Type: storeapi.AzureServicePrincipal, TenantID: spec.TenantID,
			Secrets: &storeapi.AzureAuth{ClientID: &client.ClientID, ClientSecret: &client.ClientSecret},
		}, nil
	case auth.ManagedIdentity != nil:
		return providers.AzureLogin{Type: storeapi.AzureManagedIdentity, IdentityID: auth.ManagedIdentity.IdentityID}, nil
	case auth.WorkloadIdentity != nil:
		// The tenant is the account's. A store may not name it twice, but a generator commonly does.
		return providers.AzureLogin{Type: storeapi.AzureWorkloadIdentity, Account: auth.WorkloadIdentity.ServiceAccountRef}, nil
	}
	return providers.AzureLogin{}, invalid("auth names no login method; give it servicePrincipal, managedIdentity or workloadIdentity")
}
