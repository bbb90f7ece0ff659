package dialect

import (
	"context"
	"slices"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
)

// StandInNamespace is where an object is taken to be if its manifest does not say.
const StandInNamespace = "its-namespace"

// ManifestCheck says what the controller would hold against one object of a file, for `keyward check`.
// The object is one of a dialect's own types, a *kube.Meta or a *workload.Workload. A check calls the code
// that the controller calls, and reads only the host's views, which then show the other objects of the files.
type ManifestCheck func(ctx context.Context, object any) (problem.Review, error)

// CheckManifests registers a check for the objects of one type. Call it from Install.
func CheckManifests[T any](h *Host, check func(context.Context, T) (problem.Review, error)) {
	h.ManifestChecks = append(h.ManifestChecks, func(ctx context.Context, object any) (problem.Review, error) {
		if typed, isOfType := object.(T); isOfType {
			return check(ctx, typed)
		}
		return problem.Review{}, nil
	})
}

// CheckAnnotatedManifests registers the check of a dialect whose owners are plain objects of some kinds.
func CheckAnnotatedManifests(h *Host, name string, kinds []kube.Kind, translator deliver.Dialect) {
	CheckManifests(h, func(ctx context.Context, meta *kube.Meta) (problem.Review, error) {
		if !slices.Contains(kinds, meta.Kind) {
			return problem.Review{}, nil
		}
		return ReviewOfRoute(translator.Translate(ctx, h.Views.Cached, KindAPI(name, meta.Kind).Owner(meta.Namespace, meta.Name)))
	})
}

// Review runs all checks of an object's type.
func (h *Host) Review(ctx context.Context, object any) (all problem.Review, _ error) {
	for _, check := range h.ManifestChecks {
		review, err := check(ctx, object)
		if err != nil {
			return all, err
		}
		all.Add(review)
	}
	return all, nil
}

// ReviewOfRoute takes the results of a Translate. It leaves out what needs the source or the targets.
func ReviewOfRoute(route *deliver.Route, err error) (review problem.Review, _ error) {
	if route == nil || err != nil {
		return review, err
	}
	review.Refuse(route.Invalid)
	for _, publication := range route.Publications {
		review.Refuse(publication.Remote.Refusal)
	}
	review.Warn(route.Warnings...)
	return review, nil
}
