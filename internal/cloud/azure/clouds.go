// Package azure logs in to Microsoft Entra ID, and keeps the tokens to Azure's own hosts.
//
// It speaks OAuth through golang.org/x/oauth2, and not through azidentity. Every credential of that
// module obeys AZURE_REGIONAL_AUTHORITY_NAME and MSAL_FORCE_REGION, with no option to stop it. The
// controller's environment would then decide where a tenant logs in, and could start a metadata look-up.
package azure

import (
	"regexp"
	"strings"
)

// Cloud is one of Azure's separate installations. A token of one is no good in another.
type Cloud struct {
	// LoginHost is that of Entra ID.
	LoginHost string
	// VaultDomain and RegistryDomain come after the name of a key vault and of a container registry.
	VaultDomain, RegistryDomain string
}

// The clouds.
var (
	Public       = Cloud{LoginHost: "login.microsoftonline.com", VaultDomain: "vault.azure.net", RegistryDomain: "azurecr.io"}
	China        = Cloud{LoginHost: "login.chinacloudapi.cn", VaultDomain: "vault.azure.cn", RegistryDomain: "azurecr.cn"}
	USGovernment = Cloud{LoginHost: "login.microsoftonline.us", VaultDomain: "vault.usgovcloudapi.net", RegistryDomain: "azurecr.us"}

	// Clouds has them all.
	Clouds = []Cloud{Public, China, USGovernment}
)

// VaultScope is that of a token for the cloud's key vaults.
func (c Cloud) VaultScope() string { return "https://" + c.VaultDomain + scopeSuffix }

// scopeSuffix comes after a resource, and asks for all the rights that an identity has there.
const scopeSuffix = "/.default"

// Hosts returns the egress.Service.Hosts of a service, and of the logins for it.
// domainOf gives the domain that comes after a resource's name in each cloud.
func Hosts(domainOf func(Cloud) string) *regexp.Regexp { return HostsIn(Clouds, domainOf) }

// HostsIn is Hosts for other clouds than the usual ones.
func HostsIn(clouds []Cloud, domainOf func(Cloud) string) *regexp.Regexp {
	var hosts []string
	for _, cloud := range clouds {
		hosts = append(hosts, regexp.QuoteMeta(cloud.LoginHost), `[a-z0-9-]+\.`+regexp.QuoteMeta(domainOf(cloud)))
	}
	return regexp.MustCompile(`^(` + strings.Join(hosts, "|") + `):443$`)
}
