package providers

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/lazy"
	"keyward.dev/keyward/internal/base/problem"
	azurecloud "keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/azure"
)

func azureProvider(spec api.Provider) *Provider {
	vault := spec.AzureKV
	if vault == nil {
		return nil
	}
	return &Provider{
		Name: "Azure/KeyVault", Reader: azureReader{sortsKeyMembers: vault.UseAzureSDK}, CanonicalKey: strings.ToLower, NameCall: nameAzureCall,
		Configure: func(env *Environment) store.NewClient { return newAzureClient(env, vault) },
	}
}

func newAzureClient(env *Environment, spec *api.AzureKVProvider) store.NewClient {
	config := azure.Config{
		VaultURL: spec.VaultURL, Endpoint: env.AzureEndpoint, Network: env.Network, ReadsCertificates: true,
		Cloud: privateAzureCloud(env, spec),
		Identity: env.AzureIdentity(AzureLogin{
			Type: spec.AuthType, TenantID: spec.TenantID, Secrets: spec.AuthSecretRef, Account: spec.ServiceAccountRef, IdentityID: spec.IdentityID,
		}),
	}
	switch isTenantsAddress := spec.CustomCloudConfig != nil && env.IsTenants(); {
	case isTenantsAddress && config.Ambient:
		env.Refuse(problem.Stall(problem.NotPermitted, "customCloudConfig would be sent the controller's own token; use a ClusterSecretStore, or a credential of this namespace"))
	case isTenantsAddress:
		// A gateway or a proxy would reach addresses that the tenant may not.
		config.Endpoint, config.Network.Proxy = "", nil
	case config.Endpoint != "":
		config.Network = env.AdministratorsNetwork
	}
	return func(context.Context) (store.Client, error) { return azure.New(config) }
}

var domainName = lazy.Regexp(`^[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){1,10}$`)

// privateAzureCloud returns nil for the usual clouds, among which the vault's URL chooses.
func privateAzureCloud(env *Environment, spec *api.AzureKVProvider) *azurecloud.Cloud {
	custom := spec.CustomCloudConfig
	switch {
	case custom == nil && spec.EnvironmentType == "AzureStackCloud":
		env.Refuse(invalidStore("AzureStackCloud needs customCloudConfig"))
		return nil
	case custom == nil && spec.EnvironmentType == "GermanCloud":
		return &azurecloud.Cloud{LoginHost: "login.microsoftonline.de", VaultDomain: "vault.microsoftazure.de"}
	case custom == nil:
		return nil
	case !spec.UseAzureSDK:
		env.Refuse(invalidStore("customCloudConfig needs useAzureSDK"))
	}
	_, domainOfVault, _ := strings.Cut(hostOf(spec.VaultURL), ".")
	cloud := &azurecloud.Cloud{
		LoginHost:   hostOf(custom.ActiveDirectoryEndpoint),
		VaultDomain: cmp.Or(strings.ToLower(strings.Trim(custom.KeyVaultDNSSuffix, ".")), domainOfVault),
	}
	if !domainName().MatchString(cloud.LoginHost) || !domainName().MatchString(cloud.VaultDomain) {
		env.Refuse(invalidStore("vaultUrl and customCloudConfig.activeDirectoryEndpoint must be https:// URLs with no path and no other port than 443"))
	}
	return cloud
}

// hostOf is empty unless the text is a URL that has nothing but a host.
func hostOf(text string) string {
	address, err := url.Parse(strings.ToLower(text))
	if err != nil || address.Scheme != "https" || strings.Trim(address.Path, "/") != "" {
		return ""
	}
	return strings.TrimSuffix(address.Host, ":443")
}

func nameAzureCall(request *http.Request) string {
	switch path := strings.TrimSuffix(request.URL.Path, "/"); {
	case strings.HasSuffix(path, "/oauth2/v2.0/token"):
		return "Login"
	case strings.HasPrefix(path, "/"+azure.CertificatePrefix):
		return "GetCertificate"
	case strings.HasPrefix(path, "/"+azure.KeyPrefix):
		return "GetKey"
	case path == "/secrets":
		return "GetSecrets"
	case request.Method == http.MethodGet:
		return "GetSecret"
	case request.Method == http.MethodDelete:
		return "DeleteSecret"
	}
	return "SetSecret"
}
