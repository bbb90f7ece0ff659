package providers

import (
	"bytes"
	"cmp"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/dialect/externalsecrets/templates"
)

// The annotations by which Azure's workload identity gives a ServiceAccount a client.
const (
	azureClientAnnotation = "azure.workload.identity/client-id"
	azureTenantAnnotation = "azure.workload.identity/tenant-id"
)

// AzureLogin is what a store or a generator says about its identity at Azure.
type AzureLogin struct {
	// Type is api.AzureServicePrincipal if it is empty.
	Type     string
	TenantID string
	// Secrets is for a service principal. With a workload identity it can give the IDs.
	Secrets *api.AzureAuth
	// Account is for a workload identity. Without it, that is the controller's own.
	Account *api.ServiceAccountRef
	// IdentityID chooses among the controller's managed identities.
	IdentityID string
}

// AzureIdentity translates a login.
func (e *Environment) AzureIdentity(login AzureLogin) azure.Identity {
	switch cmp.Or(login.Type, api.AzureServicePrincipal) {
	case api.AzureServicePrincipal:
		return e.azurePrincipal(login)
	case api.AzureManagedIdentity:
		return azure.Identity{Ambient: e.ControllerIdentity(), AmbientKind: azure.ManagedOnly, ClientID: login.IdentityID}
	case api.AzureWorkloadIdentity:
		if login.Account == nil {
			return azure.Identity{Ambient: e.ControllerIdentity(), AmbientKind: azure.WorkloadOnly}
		}
		return e.azureWorkload(login)
	}
	e.RefuseMethods([]string{login.Type})
	return azure.Identity{}
}

func (e *Environment) azurePrincipal(login AzureLogin) azure.Identity {
	secrets := login.Secrets
	switch {
	case secrets == nil || secrets.ClientID == nil || (secrets.ClientSecret == nil) == (secrets.ClientCertificate == nil):
		e.Refuse(invalidStore("a service principal needs references to its clientId, and to one of clientSecret and clientCertificate"))
		return azure.Identity{}
	case login.TenantID == "" && secrets.TenantID == nil:
		e.Refuse(invalidStore("a service principal needs tenantId"))
	}
	identity := azure.Identity{TenantID: login.TenantID, ClientID: e.text(secrets.ClientID), ClientSecret: e.Key(secrets.ClientSecret)}
	if identity.TenantID == "" {
		identity.TenantID = e.text(secrets.TenantID)
	}
	identity.Certificate = e.azureCertificate(secrets.ClientCertificate)
	return identity
}

// azureCertificate returns a certificate and its key in PEM. It is empty if from is nil.
func (e *Environment) azureCertificate(from *api.SecretKeyRef) sensitive.Value {
	stored := e.RawKey(from)
	if stored.Len() == 0 || bytes.Contains(stored.Reveal(), []byte("-----BEGIN ")) {
		return stored
	}
	pair, err := templates.KeyPairInPKCS12(stored)
	if err != nil {
		e.Refuse(invalidStore("clientCertificate must hold a certificate and its key, in PEM or in a PKCS#12 file that has no password and at most %d iterations in all",
			templates.MaxKeyPairIterations))
	}
	return pair
}

func (e *Environment) azureWorkload(login AzureLogin) azure.Identity {
	secrets := cmp.Or(login.Secrets, &api.AzureAuth{})
	annotations := e.Annotations(*login.Account)
	oneOf := func(given, annotation string) string {
		if given != "" && annotations[annotation] != "" {
			e.Refuse(invalidStore("ServiceAccount %s has the annotation %s, and the spec gives that ID too; keep one", login.Account.Name, annotation))
		}
		return cmp.Or(given, annotations[annotation])
	}
	identity := azure.Identity{
		ClientID:   oneOf(e.text(secrets.ClientID), azureClientAnnotation),
		TenantID:   oneOf(cmp.Or(e.text(secrets.TenantID), login.TenantID), azureTenantAnnotation),
		Federation: &azure.Federation{Tokens: e.Tokens(TokenRequest{Account: *login.Account, Audiences: []string{azure.DefaultAudience}})},
	}
	// Azure's webhook gives a Pod the cluster's tenant if its ServiceAccount names none.
	identity.TenantID = cmp.Or(identity.TenantID, e.connector.Getenv("AZURE_TENANT_ID"))
	if e.HasRead() && (identity.ClientID == "" || identity.TenantID == "") {
		e.Refuse(problem.Wait(problem.CredentialMissing, "it lacks a client ID or a tenant ID; give ServiceAccount %s the annotations %s and %s",
			login.Account.Name, azureClientAnnotation, azureTenantAnnotation))
	}
	return identity
}

// text is Key for what is kept in a Secret, and is no secret.
func (e *Environment) text(from *api.SecretKeyRef) string { return string(e.Key(from).Reveal()) }
