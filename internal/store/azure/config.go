// Package azure is the store.Client for Azure Key Vault.
package azure

import (
	"context"
	"net/http"
	"regexp"
	"strings"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/store"
)

// Config says which vault to use, and as whom.
type Config struct {
	// VaultURL is one such as https://example.vault.azure.net. Its domain decides the cloud.
	VaultURL string
	// Endpoint is as for azure.NewHTTPClient, so only an administrator may choose it.
	Endpoint string
	Network  egress.Network

	azure.Identity

	// Cloud, unless nil, is a private installation, such as Azure Stack. Whoever chooses
	// it chooses addresses, so a tenant's must have no Endpoint, and a Network with no proxy.
	Cloud *azure.Cloud
	// ReadsCertificates lets a key name a certificate or a public key, with CertificatePrefix or
	// KeyPrefix. Listings then have the secrets of certificates too, which hold their private keys.
	ReadsCertificates bool

	// Clock times access tokens. It is the real one by default.
	Clock clock.PassiveClock
}

// httpService allows for a page of 25 secrets that have all their tags, which is more than the largest value takes.
var httpService = egress.Service{
	Name: "azure", MaxResponse: 512 << 10, Classify: classify,
	Hosts: azure.Hosts(vaultDomain),
}

func vaultDomain(cloud azure.Cloud) string { return cloud.VaultDomain }

// Translate is the store.Vendor for spec.azure.
func Translate(spec v1alpha1.StoreSpec, env store.Environment) store.NewClient {
	if spec.Azure == nil {
		return nil
	}
	config := Config{
		VaultURL: spec.Azure.VaultURL, Endpoint: env.AzureEndpoint,
		Network: env.Network, Identity: azure.IdentityOf(spec.Azure.Auth, env.Credentials),
	}
	if config.Endpoint != "" {
		// Every connection then goes to an address that the administrator chose.
		config.Network = env.AdministratorsNetwork
	}
	return func(context.Context) (store.Client, error) { return New(config) }
}

// New returns a Writer that is also a store.Lister. It makes no call.
func New(config Config) (store.Writer, error) {
	clouds, service := azure.Clouds, httpService
	if config.Cloud != nil {
		clouds = []azure.Cloud{*config.Cloud}
		service.Hosts = azure.HostsIn(clouds, vaultDomain)
	}
	host, cloud, err := parseVaultURL(config.VaultURL, clouds)
	if err != nil {
		return nil, err
	}
	via, err := azure.NewHTTPClient(config.Network, service, config.Endpoint)
	if err != nil {
		return nil, err
	}
	session, err := azure.NewSession(azure.Login{
		Identity: config.Identity, Cloud: cloud, Scope: cloud.VaultScope(),
		HTTPClient: via, Network: config.Network, Clock: config.Clock,
	})
	if err != nil {
		return nil, err
	}
	vault := &transport{host: host, cloud: cloud, session: session, via: via}
	sdk, err := newSDK(vault)
	if err != nil {
		return nil, err
	}
	return &client{sdk: sdk, via: via, vault: vault, readsCertificates: config.ReadsCertificates}, nil
}

var vaultURL = regexp.MustCompile(`^https://([a-z0-9-]{3,24})\.([a-z0-9.-]+)(:443)?/?$`)

// parseVaultURL does not quote the URL, since it may hold a password.
func parseVaultURL(text string, clouds []azure.Cloud) (host string, _ azure.Cloud, _ error) {
	parts := vaultURL.FindStringSubmatch(strings.ToLower(text))
	var forms []string
	for _, cloud := range clouds {
		if parts != nil && parts[2] == cloud.VaultDomain {
			return parts[1] + "." + cloud.VaultDomain, cloud, nil
		}
		forms = append(forms, "https://NAME."+cloud.VaultDomain)
	}
	return "", azure.Cloud{}, problem.Stall(problem.InvalidStore, "the vault's URL must be one of Azure's, even behind a private endpoint: %s", strings.Join(forms, ", "))
}

// classify says how an HTTP 400 or 404 is counted.
func classify(response *http.Response, body []byte) egress.Result {
	switch {
	case refusalOf(response.StatusCode, body).isNotFound():
		return egress.OK
	case response.Request != nil && strings.HasSuffix(response.Request.URL.Path, "/oauth2/v2.0/token"):
		return egress.Denied
	}
	return egress.Failed
}
