package spec

import (
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Publication is a remote secret that a route keeps current, or is to delete.
type Publication struct {
	Remote pool.RemoteSecret
	// Raw, unless empty, is the one key whose bytes are published, in place of a JSON object of all.
	Raw string
	// Properties, unless empty, maps properties of the remote secret to the keys that fill them. Its
	// other properties are kept. RemovesFormer is as in store.Properties.
	Properties    map[string]string
	RemovesFormer bool
	// Adopt, Keep and Destroy are as in store.Publication.
	Adopt   bool
	Keep    int
	Destroy bool
	// Interval is about how often it is checked for drift.
	Interval time.Duration
	// Last is the version that an earlier process published, if any.
	Last string
	// Withdraw deletes the remote secret, if it is this route's.
	Withdraw bool
	// Unrecorded says that the owner has yet to store that it must delete the remote
	// secret one day. Until then none is created or taken over, as a crash would orphan it.
	Unrecorded bool

	// Prepared, unless nil, takes the place of the route's source, and of Raw, Properties, Keep and Interval.
	Prepared *Prepared
}

// Prepared is a publication whose content the dialect has made itself. The dialect also says
// when it is checked, and has its route translated again whenever any of this changes.
type Prepared struct {
	// Payload is the whole secret or, with SetsProperties, an object of the properties.
	Payload        store.Payload
	SetsProperties bool
	store.Naming
	// Settings may be nil.
	Settings store.Settings
	// IfAbsent is as in store.Publication.
	IfAbsent bool
	// KeepsValue makes Withdraw only give up the route's ownership.
	KeepsValue bool

	// SourceVersion is as in an Outcome.
	SourceVersion string
	// Revision changes whenever the payload does, or anything else that calls for a look at the remote secret.
	Revision string
	// DueAt, unless zero, is a time that has passed. Any check from before it is out of date.
	DueAt time.Time
	// IsSettled says that an earlier process has published this Revision, and that no check is due.
	IsSettled bool
}

// SetsProperties reports whether the remote secret is shared with others.
func (p Publication) SetsProperties() bool {
	return len(p.Properties) > 0 || p.Prepared != nil && p.Prepared.SetsProperties
}

// Ref is the publication's target.
func (p Publication) Ref() kube.Ref { return p.Remote.Ref() }

// IsRemote reports whether a target is a remote secret, and not an object in a cluster.
func IsRemote(target kube.Ref) bool { return target.Kind == pool.Kind }

// PublicationAt returns the publication with that target, which must be one of the route's.
func (r *Route) PublicationAt(target kube.Ref) Publication {
	for _, publication := range r.Publications {
		if publication.Ref() == target {
			return publication
		}
	}
	panic("the route has no publication at that target")
}
