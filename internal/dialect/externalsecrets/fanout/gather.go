package fanout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
)

// findParent returns nil for a parent that has gone, or is being deleted.
func (c *controller) findParent(ctx context.Context, view kube.View, name string) (*parent, error) {
	object := c.kinds.newParent()
	if err := view.Get(ctx, client.ObjectKey{Name: name}, object); err != nil || object.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return newParent(c.kinds, operator.InstanceOf(c.host, object), object), nil
}

// goal differs whenever the parent asks for other children.
func (p *parent) goal() string {
	return fmt.Sprint(p.UID, " ", p.Generation, " ", p.childMetadata.Annotations[passedForceSync])
}

// placesOf returns, in order, where a parent wants a child or has one.
func (c *controller) placesOf(ctx context.Context, p *parent) ([]client.ObjectKey, error) {
	var namespaces corev1.NamespaceList
	if err := c.host.Views.Cached.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	places := sets.New(c.parentOf.Dependents(p.Name)...)
	for i := range namespaces.Items {
		if namespace := &namespaces.Items[i]; p.chooses(namespace) {
			places.Insert(client.ObjectKey{Namespace: namespace.Name, Name: p.childName})
		}
	}
	return slices.SortedFunc(slices.Values(places.UnsortedList()), func(a, b client.ObjectKey) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}), nil
}

// decideAt reads what is in one place, and decides.
func (c *controller) decideAt(ctx context.Context, view kube.View, p *parent, place client.ObjectKey) (decision, error) {
	if !c.host.Cluster.Watches(place.Namespace) {
		return decision{action: refuse, refusal: c.host.Cluster.OutOfReach(place.Namespace)}, nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, view, "", place.Namespace)
	if err != nil {
		return decision{}, err
	}
	existing := c.kinds.newChild()
	switch err := view.Get(ctx, place, existing); {
	case apierrors.IsNotFound(err):
		existing = nil
	case err != nil:
		return decision{}, err
	}
	d := p.decide(namespace, place.Name, existing)
	if d.action == update && existing.GetResourceVersion() == c.memory.lastAttempt(job{p.Name, place}, p.goal()).written {
		return decision{action: keep, child: existing}, nil
	}
	return d, nil
}
