package check

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/workload"
)

// view is the kube.View of the objects in the files. Of Kubernetes' own kinds it has only
// Namespaces, because a Secret in a repository is often a placeholder, or is encrypted.
type view struct {
	// byType has nil for a name that the files define in several ways, as overlays do. Nothing is concluded from those.
	byType map[reflect.Type]map[client.ObjectKey]client.Object
	// current is the object that is being reviewed. It hides any other of its name.
	current client.Object
}

func newView() *view { return &view{byType: map[reflect.Type]map[client.ObjectKey]client.Object{}} }

// add ignores nil.
func (v *view) add(object client.Object) {
	if object == nil {
		return
	}
	kind, key := reflect.TypeOf(object), client.ObjectKeyFromObject(object)
	if v.byType[kind] == nil {
		v.byType[kind] = map[client.ObjectKey]client.Object{}
	}
	earlier, isDefined := v.byType[kind][key]
	switch {
	case !isDefined:
		v.byType[kind][key] = object
	case earlier != nil && !isSameManifest(earlier, object):
		v.byType[kind][key] = nil
	}
}

func isSameManifest(a, b client.Object) bool {
	a = a.DeepCopyObject().(client.Object)
	a.SetUID(b.GetUID())
	return equality.Semantic.DeepEqual(a, b)
}

func (v *view) find(kind reflect.Type, key client.ObjectKey) client.Object {
	if reflect.TypeOf(v.current) == kind && client.ObjectKeyFromObject(v.current) == key {
		return v.current
	}
	return v.byType[kind][key]
}

// Get takes every namespace to exist.
func (v *view) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	found := v.find(reflect.TypeOf(into), key)
	if _, isNamespace := into.(*corev1.Namespace); isNamespace && found == nil {
		found = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: key.Name, Labels: map[string]string{corev1.LabelMetadataName: key.Name}}}
	}
	if found == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(found.DeepCopyObject()).Elem())
	return nil
}

func (v *view) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	items, err := meta.GetItemsPtr(into)
	if err != nil {
		return err
	}
	kind := reflect.PointerTo(reflect.TypeOf(items).Elem().Elem())
	asked := (&client.ListOptions{}).ApplyOptions(options)
	var found []runtime.Object
	for key := range v.byType[kind] {
		object := v.find(kind, key)
		if object == nil || asked.Namespace != "" && asked.Namespace != key.Namespace {
			continue
		}
		if asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			found = append(found, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, found)
}

// Meta knows only the object that is being reviewed.
func (v *view) Meta(_ context.Context, ref kube.Ref) (*kube.Meta, error) {
	if current, isPlain := reviewedAs(v.current).(*kube.Meta); isPlain && current.Ref == ref {
		return current, nil
	}
	return nil, nil
}

// reviewedAs returns an object in the form that a dialect.ManifestCheck takes.
func reviewedAs(object client.Object) any {
	kind := object.GetObjectKind().GroupVersionKind()
	ref := kube.Ref{Kind: kube.Kind(kind.Kind), Namespace: object.GetNamespace(), Name: object.GetName()}
	switch {
	case isWorkload(kind):
		return workload.Of(object, "")
	case !isPlain(kind):
		return object
	case ref.Kind == dialect.NamespaceKind:
		ref.Namespace = ref.Name
	}
	return &kube.Meta{Ref: ref, UID: object.GetUID(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
}
