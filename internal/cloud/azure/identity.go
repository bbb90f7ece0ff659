package azure

import (
	"regexp"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud"
)

// DefaultAudience is what a federated credential accepts unless it was told otherwise.
const DefaultAudience = "api://AzureADTokenExchange"

// Identity is who to be at Azure. It has exactly one of Federation, ClientSecret, Certificate and Ambient.
type Identity struct {
	// TenantID and ClientID may be empty only with Ambient.
	TenantID, ClientID string

	Federation   *Federation
	ClientSecret sensitive.Value
	// Certificate and PrivateKey are in PEM. If PrivateKey is empty, Certificate holds both.
	Certificate, PrivateKey sensitive.Value
	// Ambient is the controller's own identity, so only an administrator may set
	// it. Without it, no setting is taken from the environment.
	Ambient bool
	// AmbientKind says which of the controller's identities that may be.
	AmbientKind AmbientKind
}

// AmbientKind is one of the identities that the controller can have.
type AmbientKind int

// The kinds.
const (
	// WorkloadOrManaged is the Pod's workload identity if it has one, and otherwise the node's managed identity.
	WorkloadOrManaged AmbientKind = iota
	WorkloadOnly
	ManagedOnly
)

// Federation exchanges a ServiceAccount's token for one of Entra ID's.
type Federation struct {
	// Audience is the token's. It is DefaultAudience if it is empty.
	Audience string
	Tokens   cloud.TokenSource
}

// IdentityOf translates the auth block of a spec.
func IdentityOf(auth v1alpha1.AzureAuth, credentials cloud.Credentials) Identity {
	identity := Identity{
		TenantID: auth.TenantID, ClientID: auth.ClientID,
		ClientSecret: credentials.Key(auth.ClientSecret), Ambient: credentials.Ambient(auth.Ambient),
	}
	if workload := auth.WorkloadIdentity; workload != nil {
		identity.Federation = &Federation{Audience: workload.Audience, Tokens: credentials.Tokens(workload.ServiceAccountName)}
	}
	if certificate := auth.ClientCertificate; certificate != nil {
		identity.Certificate = credentials.Key(&certificate.Certificate)
		identity.PrivateKey = credentials.Key(certificate.PrivateKey)
	}
	return identity
}

// count is how many ways to log in are set.
func (i Identity) count() (n int) {
	hasCertificate := i.Certificate.Len()+i.PrivateKey.Len() > 0
	for _, isSet := range []bool{i.Federation != nil, i.ClientSecret.Len() > 0, hasCertificate, i.Ambient} {
		if isSet {
			n++
		}
	}
	return n
}

const guid = `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`

var (
	clientIDPattern = regexp.MustCompile(`^` + guid + `$`)
	// A tenant's ID becomes a segment of a path.
	tenantIDPattern = regexp.MustCompile(`^(` + guid + `|[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+)$`)
)

// The IDs are not quoted in errors, since a client secret is easily pasted in place of one.
func checkTenantID(id string) error {
	if !tenantIDPattern.MatchString(id) {
		return invalidStore("the Azure tenant ID must be a GUID, or a domain name such as example.onmicrosoft.com")
	}
	return nil
}

func checkClientID(id string) error {
	if !clientIDPattern.MatchString(id) {
		return invalidStore("the Azure client ID must be a GUID")
	}
	return nil
}

func invalidStore(format string, args ...any) error {
	return problem.Stall(problem.InvalidStore, format, args...)
}
