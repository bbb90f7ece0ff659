// Package deliver keeps copies of Secrets and ConfigMaps current.
//
// A dialect translates each of its objects into a Route. The engine expands
// routes into targets, one for each destination object, and serves each target
// on its own: rival routes meet there, and a failure stays there.
package deliver

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Dialect is one kind of object that asks for copies.
type Dialect interface {
	// Translate returns the route that owner asks for, or nil if owner is gone.
	// A bad spec is a route with Invalid set; an error means a failed read.
	Translate(ctx context.Context, view kube.View, owner owned.Owner) (*Route, error)

	// Deleted reports whether an owner that was created at that time, and is now
	// gone, was deleted on purpose and did not just vanish with its CRD. written is
	// the resource version of something that was written for it.
	Deleted(ctx context.Context, created time.Time, written string) (bool, error)

	// Report shows status on its owner. It returns false if that said so already.
	Report(ctx context.Context, status Status) (news bool, err error)
}

// Route is one owner's wish for copies. It is not changed once translated.
type Route struct {
	owned.Instance
	Source     kube.Ref
	Projection Projection
	// Blend, unless nil, takes the place of Projection, and Source gives only the kind.
	Blend        *Blend
	Destinations []Destination
	// Legs has the members that the route chooses, by name.
	Legs         map[string]Leg
	Publications []Publication
	Consent      Consent
	Policy       Policy

	// Recognize, unless nil, says whether an unmarked object is a copy that another
	// tool made for this route, and returns the keys that it wrote.
	Recognize func(target *kube.Meta) (keys []string, ours bool)
	// Warnings are told to the owner, and hold nothing up.
	Warnings []*problem.Problem
	// Choices each draw a warning while they match none of the route's namespaces.
	Choices []Choice
	// Review, unless nil, returns the warnings that can change while the route does
	// not. source is nil if it cannot be delivered.
	Review func(ctx context.Context, source *kube.Object) ([]*problem.Problem, error)

	// SourceNotes is annotations to set on the source, or to remove where they are nil.
	SourceNotes map[string]*string

	// Unobserved says that the owner's status is of an earlier spec.
	Unobserved bool
	// Note is the dialect's own, for its Report.
	Note any

	// Partial says that some destinations could not be read, so a copy that is
	// not selected may be wanted all the same.
	Partial bool
	// Suspended leaves the copies as they are, unless consent is withdrawn.
	Suspended bool
	// Invalid does the same, and says why. An invalid route has no destinations,
	// and may have no source or consent.
	Invalid *problem.Problem

	// These are set on the route as it applies to one member.
	view
}

// Blend makes one copy out of many sources.
type Blend struct {
	Sources []kube.Ref
	// Mix gets those of the sources that exist, in order, and the target, which
	// may be nil. A problem beside the content says what was left out.
	Mix func(sources []*kube.Object, target *kube.Digest) (Mixture, *problem.Problem)
}

// Mixture is the content that a Blend makes.
type Mixture struct {
	owned.Content
	// Former, unless nil, is the data that the tool before us would have written.
	// A target that is found to hold it keeps it until a source changes.
	Former sensitive.Data
}

// Destination is a set of namespaces, each of which gets a copy called Name.
type Destination struct {
	Name string
	// Named namespaces must get their copy, or the route is not ready.
	Named []string
	// Matches, unless nil, chooses more. Those that do not consent are skipped.
	Matches func(*corev1.Namespace) bool
	// Attach names the ServiceAccounts there that list the copy as a pull secret.
	Attach glob.List
	// Mint has a member make a token of its own, if the source is a token Secret.
	Mint bool
	// Collect, unless zero, is a minted token on a member. The copy is a kubeconfig that holds it.
	Collect kube.Ref
}

// Has reports whether the destination takes in a namespace.
func (d Destination) Has(namespace *corev1.Namespace) bool {
	return slices.Contains(d.Named, namespace.Name) || d.Matches != nil && d.Matches(namespace)
}

// Consent says what a route may do to a target. It returns a Grant, or the
// refusal to show the route's owner. A namespace that is only matched is
// skipped in silence if the refusal is Waiting. One that is Transient says that
// there is no telling, and takes nothing away.
type Consent func(Request) (Grant, *problem.Problem)

// Anyone is the Consent of a route that needs none.
func Anyone(Request) (Grant, *problem.Problem) { return Grant{}, nil }

// Request is what a Consent decides on. Source and Target are nil if absent.
type Request struct {
	Namespace      *corev1.Namespace
	Source, Target *kube.Meta
	// Member has the namespace, unless it is ours. CollectedFrom has the target's token.
	Member, CollectedFrom string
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

	// On a member, the route may also create the namespace, have a token minted
	// for an account that we did not create, and collect one for an account that we did.
	CreateNamespace, AnyAccount, Collect bool
}

// Disposal is what happens to a copy that can no longer be kept current.
type Disposal int

// The disposals.
const (
	Keep Disposal = iota
	Remove
)

// Policy is where the tools that we replace differ.
type Policy struct {
	OnOwnerDeleted, OnSourceMissing, OnRefusal Disposal

	// KeepUnselected leaves a copy that is no longer wanted as it is.
	KeepUnselected bool

	// Whole makes the data of a copy exactly the source's, without other keys.
	Whole bool

	// MergePullSecrets adds to the imagePullSecrets of a ServiceAccount, and never takes one away.
	MergePullSecrets bool

	// Collected gives each copy an ownerReference, for owners in the same namespace.
	Collected bool

	// Unmarked leaves no mark of ours on the copies.
	Unmarked bool

	// KeepType leaves an existing copy its type, instead of replacing it.
	KeepType bool

	// Conceal, unless nil, is reported in place of a refusal or a missing source,
	// so that an owner on the receiving side cannot tell which it is.
	Conceal *problem.Problem

	// ConflictHint ends the message about a name that is taken, with any remedy
	// that the dialect offers.
	ConflictHint string

	// Stamp, unless nil, gives annotations to add whenever a copy's data is written,
	// or one of them is missing or blank.
	Stamp func(now time.Time, source *kube.Meta) map[string]string
}

// targetsIn returns the route's targets in a namespace, and for each whether it
// is named exactly. The namespace is nil if it does not exist.
func (r *Route) targetsIn(name string, namespace *corev1.Namespace) map[kube.Ref]bool {
	var targets map[kube.Ref]bool
	for _, destination := range r.Destinations {
		ref := kube.Ref{Kind: r.Source.Kind, Namespace: name, Name: destination.Name, Member: r.member}
		named := slices.Contains(destination.Named, name)
		if named || namespace != nil && destination.Matches != nil && ref != r.Source && destination.Matches(namespace) {
			if targets == nil {
				targets = map[kube.Ref]bool{}
			}
			targets[ref] = targets[ref] || named
			if destination.Mint && r.account != "" {
				targets[ref.Beside(kube.ServiceAccount, r.account)] = false
			}
		}
	}
	return targets
}

// Selects reports whether the route wants target, which is in namespace.
func (r *Route) Selects(target kube.Ref, namespace *corev1.Namespace) bool {
	_, wanted := r.targetsIn(target.Namespace, namespace)[target]
	return wanted
}

// destinationOf returns the first destination that has target.
func (r *Route) destinationOf(target kube.Ref, namespace *corev1.Namespace) Destination {
	for _, d := range r.Destinations {
		if d.Name == target.Name && d.Has(namespace) {
			return d
		}
	}
	return Destination{}
}

// attachments names the ServiceAccounts that are to list target.
func (r *Route) attachments(target kube.Ref, namespace *corev1.Namespace) (accounts glob.List) {
	for _, d := range r.Destinations {
		if len(d.Attach) > 0 && d.Name == target.Name && d.Has(namespace) {
			accounts = append(accounts, d.Attach...)
		}
	}
	return accounts
}

// retains is false for a route that is nil, or too invalid to have a policy.
func (r *Route) retains() bool {
	return r != nil && r.Consent != nil && r.Policy.OnOwnerDeleted == Keep
}

// overrules reports whether the route has another deletion policy than mark. Only a valid one ends a retention.
func (r *Route) overrules(mark *owned.Mark) bool {
	if !mark.Retain {
		return r.retains()
	}
	return r != nil && r.Consent != nil && r.Invalid == nil && !r.retains()
}

func (r *Route) sources() []kube.Ref {
	if r.Blend != nil {
		return r.Blend.Sources
	}
	return []kube.Ref{r.Source}
}

func (r *Route) hasPatterns() bool {
	return slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Matches != nil })
}

func (r *Route) concealed(p *problem.Problem) *problem.Problem {
	if r.Policy.Conceal != nil && p.Reason != problem.Progressing {
		return r.Policy.Conceal
	}
	return p
}
