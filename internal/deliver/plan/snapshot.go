package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Snapshot is all that is known about one target at one moment. A Read that has
// not been made is made when Decide asks for it, as most decisions need none.
type Snapshot struct {
	Rules
	Now     time.Time
	Cluster Cluster
	Target  kube.Ref
	// OutOfReach is set if we do not watch the target's namespace.
	OutOfReach *problem.Problem
	// Namespace and Object are nil if they do not exist.
	Namespace *corev1.Namespace
	Object    *kube.Meta
	// Claims has the routes that want the target, the oldest first.
	Claims []Claim
	Memory Memory

	// Mark is ours on the object, or nil. It comes from memory if someone has wiped it off.
	Mark        *owned.Mark
	MarkIsWiped bool
	Holder      Holder
	// ForeignMark is another Keyward's. It is abandoned if it is ours after all, under the
	// name of a member that is no longer registered.
	ForeignMark            *owned.Mark
	ForeignMarkIsAbandoned bool
	// ProducedMark is set if the object is also produced, by an owner that still exists.
	ProducedMark *owned.Mark
	// HasTokens says that the target is a ServiceAccount whose deletion would take minted tokens along.
	HasTokens bool

	Digest Read[*kube.Digest]
	// Whole is the object with its values.
	Whole Read[*kube.Object]
	// Account is the ServiceAccount for which the target is to be a token.
	Account Read[*kube.Meta]
	Removal RemovalChecks
}

// NamespaceOrNew returns the target's namespace, or what it would be once created.
func (s *Snapshot) NamespaceOrNew() *corev1.Namespace {
	if s.Namespace == nil {
		return spec.NewNamespace(s.Target.Namespace)
	}
	return s.Namespace
}

// Claim is one route's request for the target.
type Claim struct {
	// Route is narrowed to the target's cluster.
	Route       *spec.Route
	Destination spec.Destination
	// IsNamed says that the route names the target's namespace, and does not only match it.
	IsNamed          bool
	DialectHasSynced bool
	// SourceMeta is from the cache.
	SourceMeta Read[*kube.Meta]
	// Cycle is set if the target already feeds what it would be made from.
	Cycle error
	// Collected is the token that the target is to hold, if its Destination collects one.
	Collected tokens.Token

	// Sources has an entry for each of the route's, which is nil if that does not exist.
	Sources Read[[]*kube.Object]
	// NameRefusal says why a new copy may not take the target's name.
	NameRefusal Read[*problem.Problem]
}

// MadeFrom returns the objects whose content the target would get.
func (c Claim) MadeFrom() []kube.Ref {
	if c.Destination.Collects() {
		return []kube.Ref{c.Destination.Collect}
	}
	return c.Route.Sources()
}

// Holder is what is known of the owner that the object's mark names.
type Holder struct {
	// IsServed is false if its dialect is switched off, or we do not watch its namespace.
	IsServed bool
	// DialectHasSynced says that an owner which the cache lacks can be taken to be gone.
	DialectHasSynced bool
	// Route is nil if the engine has none for it.
	Route *spec.Route
	// SourceMeta is that of Route's source, from the cache.
	SourceMeta Read[*kube.Meta]

	// The rest matters only while Route is nil.

	// Exists says that the cache has the owner, so its route is on its way.
	Exists Read[bool]
	// IsStillAnObject says that an owner which was an annotated object has only lost its annotations.
	IsStillAnObject bool
	// LastPolicy, unless nil, is the deletion policy that the owner had when it went. The mark may have an earlier one.
	LastPolicy *spec.Disposal
}

// RemovalChecks is the reads that are made only before a copy is removed.
type RemovalChecks struct {
	// SourceMayReturn says that a missing source is being replaced, or will be produced again.
	SourceMayReturn Read[bool]
	// OwnRoute is the route of the target itself, in a dialect whose owners are annotated objects.
	OwnRoute Read[*spec.Route]

	// The rest comes from the API server, since a cache may be behind.

	// OwnerWasDeleted is false for an owner that only vanished with its CRD.
	OwnerWasDeleted Read[bool]
	Route           Read[*spec.Route]
	Namespace       Read[*corev1.Namespace]
	SourceMeta      Read[*kube.Meta]
}

// Memory is what one job leaves for the target's next decision.
type Memory struct {
	// Delivered is the revision that the target was last seen to hold.
	Delivered Revision
	// SourceMissingSince is when the source of a copy that goes with it was first found missing.
	SourceMissingSince time.Time
}

// Revision identifies content by what it is made from.
type Revision struct {
	Route         *spec.Route
	SourceVersion string
}
