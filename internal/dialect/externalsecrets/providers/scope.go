package providers

import (
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Origin is the kind of object in which a login is written.
type Origin int

// The origins.
const (
	// InSecretStore may name no namespace but its own.
	InSecretStore Origin = iota
	// InClusterSecretStore is an administrator's. It may name any namespace, and none means its user's.
	InClusterSecretStore
	// InGenerator reads from its own namespace, whichever it names.
	InGenerator
	// InClusterGenerator is an administrator's. It reads from its user's namespace, whichever it names.
	InClusterGenerator
)

// Scope says who has written a login, and for whom it works.
type Scope struct {
	Origin Origin
	// Namespace is that of the object or, if it has none, of its user. It is empty for
	// a ClusterSecretStore that is taken by itself, or that all namespaces use alike.
	Namespace string
	// StoreName is empty for a generator.
	StoreName string
}

// IsTenants reports whether the spec is not an administrator's.
func (s Scope) IsTenants() bool { return s.Origin == InSecretStore || s.Origin == InGenerator }

// isLeftToUser reports whether a reference leads into the namespace of whoever uses an administrator's spec.
func (s Scope) isLeftToUser(namespace string) bool {
	return s.Origin == InClusterGenerator || s.Origin == InClusterSecretStore && namespace == ""
}

// locate returns the object that a reference names.
func (s Scope) locate(kind kube.Kind, namespace, name string) (kube.Ref, *problem.Problem) {
	ref := kube.Ref{Kind: kind, Namespace: s.Namespace, Name: name}
	switch {
	case name == "":
		return ref, invalidStore("a reference to a %s has no name; give it one", kind)
	case namespace == "" || namespace == s.Namespace:
	case s.Origin == InClusterSecretStore:
		ref.Namespace = namespace
	case s.Origin == InSecretStore:
		return ref, problem.Stall(problem.NotPermitted, "it names %s %s/%s, and a SecretStore can use only its own namespace; leave the namespace out, or use a ClusterSecretStore", kind, namespace, name)
	}
	return ref, nil
}

// The flags by which an administrator lends the controller's rights to namespaces.
const (
	ControllerIdentityFlag = "externalsecrets-controller-identity-namespaces"
	APITokensFlag          = "externalsecrets-api-token-namespaces"
	TokenConsentFlag       = "externalsecrets-require-token-consent"
)

// Permissions are what the administrator allows tenants.
type Permissions struct {
	// ControllerIdentity is the namespaces that may log in as the controller.
	ControllerIdentity glob.List
	// APITokens is the namespaces that may have tokens requested that the API server accepts.
	APITokens glob.List
	// RequireTokenConsent has tokens requested only for a tenant's ServiceAccounts that have agreed, as for a native Store.
	RequireTokenConsent bool
}
