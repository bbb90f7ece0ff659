package spec

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

// Consent says what a route may do to a target. It returns a Grant, or the refusal to
// show the route's owner. If the refusal is Waiting, a namespace that is only matched
// is skipped in silence. If it is Transient, the answer is unknown, and no copy is removed.
type Consent func(Request) (Grant, *problem.Problem)

// Request is what a Consent decides on. Source and Target are nil if absent.
type Request struct {
	Namespace      *corev1.Namespace
	Source, Target *kube.Meta
	// Member has the namespace, unless the hub has.
	Member string
	// CollectedFrom is the member whose token the target holds, if any.
	CollectedFrom string
}

// Grant allows a route to create its target and keep what it created. Its
// fields extend that to an object that is there already.
type Grant struct {
	// Invitation is the annotation by which a user's own object asks to be filled.
	Invitation string
	// Accepted says that the namespace has agreed, which puts the route ahead of rivals that have not asked it.
	Accepted bool
	// OnlyTarget says that the namespace as a whole has agreed to nothing.
	OnlyTarget bool
	// Inherited is the keys that another tool wrote there, which are ours from now on.
	Inherited []string
	// Seize makes the object ours, unless it is another Keyward's.
	Seize bool

	// CreateNamespace lets the route create its namespace on a member.
	CreateNamespace bool
	// AnyAccount lets it have a token minted there for a ServiceAccount that we did not create.
	AnyAccount bool
	// Collect lets it bring back the token of a ServiceAccount that we did create.
	Collect bool
}

// IsInvited reports whether the target is a user's own object that asks to be filled.
func (g Grant) IsInvited() bool { return g.Invitation != "" }
