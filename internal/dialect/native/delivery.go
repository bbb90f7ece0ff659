package native

import (
	"cmp"
	"context"
	"fmt"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/consent"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

type deliveries struct {
	host *dialect.Host
	dialect.CRD
	stores     *stores
	members    *members
	exclusions *exclusions
}

func (d deliveries) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	delivery, err := kube.Find[v1alpha1.SecretDelivery](ctx, view, owner.Namespace, owner.Name)
	if err != nil {
		return nil, err
	}
	d.members.setUser(owner, toClusters(delivery))
	if delivery == nil {
		d.stores.forget(owner)
		d.exclusions.set(owner, nil)
		return nil, nil
	}
	route := routeOf(delivery, d.host.Trusted)
	if toClusters(delivery) {
		if err := addMembers(ctx, view, delivery, route); err != nil {
			return nil, err
		}
	}
	d.addWarnings(delivery, route)
	d.stores.noteRetained(owner, delivery)
	if delivery.DeletionTimestamp != nil {
		// Uninstalling deletes every delivery, and is no request to delete anything else.
		if deleted, err := d.Deleted(ctx, delivery.CreationTimestamp.Time, delivery.ResourceVersion); !deleted || err != nil {
			return route, err
		}
	}
	return route, d.addPublications(ctx, view, delivery, route)
}

// addPublications gives a route its remote secrets, and notes beside them what status would say of each.
func (d deliveries) addPublications(ctx context.Context, view kube.View, delivery *v1alpha1.SecretDelivery, route *deliver.Route) error {
	publications, entries, err := d.publicationsOf(ctx, view, delivery)
	switch {
	case problem.Is(err, problem.InvalidSpec):
		invalidate(route, problem.From(err))
	case err != nil:
		return err
	}
	// An invalid spec changes no remote secret. But if the delivery is being deleted, those that its status lists must still be deleted.
	if route.Invalid != nil && delivery.DeletionTimestamp == nil {
		return nil
	}
	if route.Invalid != nil {
		delivery.Spec.To = nil
		publications, entries, err = d.publicationsOf(ctx, view, delivery)
	}
	route.Publications = publications
	route.Note = entries
	return err
}

// invalidate takes away a route's destinations, which leaves its copies as they are.
func invalidate(route *deliver.Route, cause *problem.Problem) {
	route.Destinations = nil
	route.Members = nil
	route.Invalid = cause
}

func retainsCopies(delivery *v1alpha1.SecretDelivery) bool {
	return delivery.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain
}

func routeOf(delivery *v1alpha1.SecretDelivery, trusted glob.List) *deliver.Route {
	spec := delivery.Spec
	source := kube.Ref{Kind: cmp.Or(kube.Kind(spec.Source.Kind), kube.Secret), Namespace: delivery.Namespace, Name: string(spec.Source.Name)}
	route := &deliver.Route{
		Instance: deliveryAPI.Instance(v1alpha1.GroupVersion.String(), delivery),
		Source:   source,
		Projection: deliver.Projection{
			Include:         glob.Of(spec.Keys.Include),
			Exclude:         glob.Of(spec.Keys.Exclude),
			Rename:          map[string]string{},
			CopyLabels:      glob.Of(spec.CopyMetadata.Labels),
			CopyAnnotations: glob.Of(spec.CopyMetadata.Annotations),
		},
		Consent: consent.For(delivery.Namespace, trusted, delivery.Name, source.Name),
		Policy: deliver.Policy{
			OnOwnerDeleted: deliver.Remove, OnRefusal: deliver.Remove, OnUnselected: deliver.Remove, OnSourceMissing: deliver.Keep,
			ConflictHint: fmt.Sprintf(", or annotate it with %s: %s", v1alpha1.AnnotationFillFrom, source.Path()),
		},
		Suspended:  spec.Suspend,
		Unobserved: delivery.Status.ObservedGeneration != delivery.Generation,
	}
	if retainsCopies(delivery) {
		route.Policy.OnOwnerDeleted = deliver.Keep
	}
	for from, to := range spec.Keys.Rename {
		route.Projection.Rename[from] = string(to)
	}
	route.Invalid = checkSize(spec.To)
	if route.Invalid != nil {
		return route
	}
	for i, to := range spec.To {
		if to.Namespaces == nil || to.Clusters != nil {
			continue
		}
		destination, err := destinationOf(cmp.Or(string(to.Name), source.Name), to.Namespaces)
		if err != nil {
			invalidate(route, problem.Stall(problem.InvalidSpec, "spec.to[%d]: %v", i, err))
			break
		}
		destination.Attach = glob.Of(to.AttachTo)
		route.Destinations = append(route.Destinations, destination)
	}
	return route
}
