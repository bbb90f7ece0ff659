// Package model says what a settled cluster may hold after a sequence of
// steps. It restates the documentation, and shares no code with the controller.
//
// Watches of different kinds have no order, so until it settles the controller
// may act on any mix of recent versions of the objects. The model therefore
// keeps, for each Secret, every state that this could lead to. Most lead to the
// same end. Where several remain, the one that is observed is carried on.
package model

import (
	"maps"
	"path"
	"slices"
)

// Site is where something is kept.
type Site int

// The sites. The store has no namespaces.
const (
	Hub Site = iota
	Member
	Store
)

// Path names an object. Where the model speaks of a Secret, it also means a ConfigMap or a remote secret.
type Path struct {
	Namespace, Name string
	Site            Site
	IsConfigMap     bool
}

func at(namespace, name string) Path { return Path{Namespace: namespace, Name: name} }

func (p Path) named(name string) Path {
	p.Name = name
	return p
}

// in returns the object of the same kind and name in a namespace of the hub.
func (p Path) in(namespace string) Path {
	p.Site, p.Namespace = Hub, namespace
	return p
}

func (p Path) String() string {
	text := p.Namespace + "/" + p.Name
	if p.IsConfigMap {
		text += " (ConfigMap)"
	}
	switch p.Site {
	case Member:
		return text + " on the member"
	case Store:
		return p.Name + " in the store"
	}
	return text
}

// Data is the keys and values of a Secret.
type Data = map[string]string

// Secret is one state of a Secret. The zero value is its absence.
type Secret struct {
	Type    string
	Data    Data
	Offer   Offer
	Request Request

	// byHand is set if a person made it, and pristine while Keyward has had no reason to write to it.
	byHand, pristine bool
	mark             mark
	// recorded is replicator's annotation replicated-keys, on a person's own Secret.
	recorded []string
	// stamped is set on a copy that has replicator's bookkeeping.
	stamped bool
}

func (s Secret) exists() bool { return s.Type != "" }

// The types of what is not a Secret.
const (
	ConfigMapType = "ConfigMap"
	RemoteType    = "remote"
)

// Offer is a source's annotations.
type Offer struct {
	// Push and Pull are replicator's: where it is copied to, and who may ask for it.
	Push, Pull Scope
	// Reflect and AutoReflect are Reflector's: who may mirror it, and where that is done unasked.
	Reflect, AutoReflect Scope
}

// Request is the annotation by which a person's own Secret asks to be filled.
type Request struct {
	Annotation string
	From       Path
}

// The annotations of a Request.
const (
	FillFrom      = "keyward.dev/fill-from"
	ReplicateFrom = "replicator.v1.mittwald.de/replicate-from"
	Reflects      = "reflector.v1.k8s.emberstack.com/reflects"
)

// Scope chooses the namespaces that match one of Names, which may be globs, or have the label Tier.
type Scope struct {
	Names []string
	Tier  string
}

// IsZero reports whether the scope chooses nothing.
func (s Scope) IsZero() bool { return len(s.Names) == 0 && s.Tier == "" }

func (s Scope) has(namespace Namespace) bool {
	return s.Tier != "" && s.Tier == namespace.Tier ||
		slices.ContainsFunc(s.Names, func(glob string) bool { return matches(glob, namespace.Name) })
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name)
	return matched
}

// Kind is a kind of object, as kubectl takes it.
type Kind string

// The kinds that report their state.
const (
	ManagedSecretKind  Kind = "managedsecret"
	SecretDeliveryKind Kind = "secretdelivery"
	PasswordKind       Kind = "password"
	SecretExportKind   Kind = "secretexport"
	SecretImportKind   Kind = "secretimport"
	MemberClusterKind  Kind = "membercluster"
)

// Object names an object that is not a Secret.
type Object struct {
	Kind Kind
	Path Path
}

// GeneratorAt returns the object that makes the Secret at Managed or Password.
func GeneratorAt(p Path) Object {
	if p == Managed {
		return Object{ManagedSecretKind, p}
	}
	return Object{PasswordKind, p}
}

// objects is one version of everything but the Secrets.
type objects struct {
	// namespaces has those of the hub that exist.
	namespaces map[string]Namespace
	deliveries map[Path]Delivery
	exports    map[Path]Export
	imports    map[Path]bool
	generators map[Path]Generator
	// values has each generator's value. A lost one has no entry.
	values map[Path]value
	// fetchers has the ManagedSecrets that pull from the store.
	fetchers map[Path]bool

	memberAccess MemberAccess
	storeAccess  StoreAccess
	memberIsAway bool
}

func (o objects) hasNamespace(name string) bool {
	_, exists := o.namespaces[name]
	return exists
}

// hasRoomFor is false if the namespace has been deleted, which happens only on the hub.
func (o objects) hasRoomFor(p Path) bool { return p.Site != Hub || o.hasNamespace(p.Namespace) }

func (o objects) clone() objects {
	o.namespaces = maps.Clone(o.namespaces)
	o.deliveries = maps.Clone(o.deliveries)
	o.exports = maps.Clone(o.exports)
	o.imports = maps.Clone(o.imports)
	o.generators = maps.Clone(o.generators)
	o.values = maps.Clone(o.values)
	o.fetchers = maps.Clone(o.fetchers)
	return o
}
