package dialect

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Annotated is the part of a deliver.Dialect that is the same for all whose
// owners are plain objects with annotations.
type Annotated struct{}

// Deleted is always true, since these kinds have no CRD whose removal could have deleted them.
func (Annotated) Deleted(context.Context, time.Time, string) (bool, error) { return true, nil }

// Report has no status to write. The engine's Events tell of problems.
func (Annotated) Report(context.Context, deliver.Status) (bool, error) { return true, nil }

// Withdrawn is the refusal for an object whose annotation has just changed. Its route
// is about to be replaced, so this is never reported.
var Withdrawn = problem.Wait(problem.Progressing, "the annotation has changed")

// KindAPI is the API of a dialect's annotated objects of one kind.
func KindAPI(dialect string, kind kube.Kind) owned.API {
	return owned.API{Dialect: dialect, Kind: string(kind)}
}

// InstanceOf describes an annotated object as an owner.
func InstanceOf(dialect string, meta *kube.Meta) owned.Instance {
	return owned.Instance{
		Owner:      KindAPI(dialect, meta.Kind).Owner(meta.Namespace, meta.Name),
		APIVersion: meta.Kind.APIVersion(), UID: meta.UID, Created: meta.Created,
	}
}
