package overlay

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// delete takes every finalizer to let go. Only a precondition on the version is checked, as another object has another version too.
func (t transport) delete(c call, body []byte) error {
	var options metav1.DeleteOptions
	if len(body) > 0 {
		// A client may name the group of the object's own kind.
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &options); err != nil && c.Group == "" {
			return err
		}
	}
	current, err := t.current(c)
	switch want := options.Preconditions; {
	case err != nil:
		return err
	case current == nil:
		return c.notFound()
	case want != nil && want.ResourceVersion != nil && *want.ResourceVersion != current.GetResourceVersion():
		return apierrors.NewConflict(c.GroupResource, c.Name, errors.New("it has been modified"))
	case len(options.DryRun) > 0:
		return nil
	}
	return t.remove(c, current)
}

// remove also removes what Kubernetes would: the objects of a namespace, and those that had no other owner. It knows of those that have been listed.
func (t transport) remove(c call, object *unstructured.Unstructured) error {
	t.store(c, object, nil)
	t.mu.Lock()
	t.deleted.Insert(object.GetUID())
	t.mu.Unlock()
	for key, version := range t.dependents(c.Key, object.GetUID()) {
		next := c.about(key, version)
		dependent, err := t.current(next)
		if err != nil {
			return err
		}
		if dependent == nil {
			continue
		}
		owners := dependent.GetOwnerReferences()
		hasOtherOwner := slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !t.isDeleted(owner.UID) })
		if !c.contains(key) && (len(owners) == 0 || hasOtherOwner) {
			continue
		}
		if err := t.remove(next, dependent); err != nil {
			return err
		}
	}
	return nil
}

// contains reports whether k is the namespace of other.
func (k Key) contains(other Key) bool {
	return k.GroupResource == schema.GroupResource{Resource: "namespaces"} && other.Namespace == k.Name
}

// dependents returns the objects that may go with an owner, each with a version of its API.
func (o *Overlay) dependents(owner Key, uid types.UID) map[Key]string {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[Key]string{}
	for listed, list := range o.lists {
		for _, i := range list.Items {
			isOwned := slices.ContainsFunc(i.Metadata.OwnerReferences, func(ref struct{ UID types.UID }) bool { return ref.UID == uid })
			if key := listed.of(i); key.Server == owner.Server && (isOwned || owner.contains(key)) {
				found[key] = listed.version
			}
		}
	}
	for key, object := range o.written {
		if object == nil || key.Server != owner.Server {
			continue
		}
		isOwned := slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == uid })
		if isOwned || owner.contains(key) {
			found[key] = object.GroupVersionKind().Version
		}
	}
	return found
}

func (o *Overlay) isDeleted(uid types.UID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.deleted.Has(uid)
}
