package deliver

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/status"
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

	// Report shows status on its owner. It returns false if the owner said so already.
	Report(ctx context.Context, status Status) (changed bool, err error)
}

// RouteRecorder is a Dialect that has something to write whenever one of its routes has come into force.
type RouteRecorder interface {
	RecordRoute(ctx context.Context, route *Route) error
}

// These aliases let a dialect import this package alone. The packages that define them document them.
//
//revive:disable:exported
type (
	Route             = spec.Route
	Destination       = spec.Destination
	MemberDestination = spec.MemberDestination
	Publication       = spec.Publication
	Prepared          = spec.Prepared
	Preparation       = spec.Preparation
	Projection        = spec.Projection
	Policy            = spec.Policy
	Choice            = spec.Choice
	Combination       = spec.Combination
	Consent           = spec.Consent
	Request           = spec.Request
	Grant             = spec.Grant

	Status    = status.Status
	Published = status.Published
)

// The disposals of a Policy.
const (
	Keep   = spec.Keep
	Remove = spec.Remove
)

// Anyone is the Consent of a route that needs none.
func Anyone(Request) (Grant, *problem.Problem) { return Grant{}, nil }
