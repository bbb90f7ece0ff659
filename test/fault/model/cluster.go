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

// Path names an object.
type Path struct{ Namespace, Name string }

func (p Path) String() string { return p.Namespace + "/" + p.Name }

// Home is the namespace of the sources.
const Home = "data"

// The cast is small, so that steps often meet on one object.
var (
	// Receivers are the other namespaces.
	Receivers = []string{"team-a", "team-b", "shop"}
	// Managed is the ManagedSecret, and its Secret.
	Managed = Path{Home, "managed"}
	// Password is secretgen's Password, and its Secret.
	Password = Path{Home, "password"}

	handMade = []Path{{Home, "db"}, {Home, "api"}}
	sources  = append([]Path{Managed, Password}, handMade...)
	// relay delivers a copy onwards.
	relay      = Path{"team-a", "relay"}
	deliveries = []Path{{Home, "first"}, {Home, "second"}, relay}
	// paths has every Secret that there can be but the ledgers, each after its sources.
	paths = slices.Concat(sources, received("managed", "password", "db", "api", alias, pulled, mirror, relayed))
)

// The names of Secrets that are not called after their source.
const (
	alias   = "alias"
	pulled  = "pulled"
	mirror  = "mirror"
	relayed = "relayed"
)

func received(names ...string) (all []Path) {
	for _, name := range names {
		for _, namespace := range Receivers {
			all = append(all, Path{namespace, name})
		}
	}
	return all
}

// Ledger returns where a generator's values are stored.
func Ledger(generator Path) Path {
	if generator == Managed {
		return Path{Home, generator.Name + ".managedsecret.ledger"}
	}
	return Path{Home, generator.Name + ".password.ledger"}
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
	// namespaces has those that exist.
	namespaces map[string]Namespace
	deliveries map[Path]Delivery
	exports    map[Path]Export
	imports    map[Path]bool
	generators map[Path]Generator
	// values names each generator's value. A lost one has no entry.
	values map[Path]string
}

func (o objects) hasNamespace(name string) bool {
	_, exists := o.namespaces[name]
	return exists
}

func (o objects) clone() objects {
	return objects{
		maps.Clone(o.namespaces), maps.Clone(o.deliveries), maps.Clone(o.exports),
		maps.Clone(o.imports), maps.Clone(o.generators), maps.Clone(o.values),
	}
}
