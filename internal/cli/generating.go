package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/native"
)

// generatingKinds returns the kinds that have values to rotate.
func generatingKinds() (kinds []schema.GroupVersionKind) {
	for _, traits := range allTraits() {
		if traits.Rotates {
			kinds = append(kinds, traits.GroupVersionKind)
		}
	}
	return kinds
}

func allTraits() dialect.Traits {
	return slices.Concat(native.Dialect().Traits, dialect.TraitsOf(compatDialects()...))
}

// generating is an object of one of those kinds.
type generating struct{ *unstructured.Unstructured }

func (g *generating) String() string { return strings.ToLower(g.GetKind()) + "/" + g.GetName() }

// findGenerating resolves NAME or KIND/NAME. A kind that the caller may not read is skipped.
func findGenerating(ctx context.Context, c client.Client, namespace, argument string) (*generating, error) {
	kinds, name, err := parseKindName(argument, generatingKinds())
	if err != nil {
		return nil, err
	}
	var found []*generating
	var denied error
	for _, kind := range kinds {
		object := &generating{&unstructured.Unstructured{}}
		object.SetGroupVersionKind(servedAs(c, kind))
		switch err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object.Unstructured); {
		case err == nil:
			found = append(found, object)
		case apierrors.IsForbidden(err) && denied == nil:
			denied = err
		case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !meta.IsNoMatchError(err):
			return nil, err
		}
	}
	if len(found) > 1 {
		// Most objects of a kind that only can have generated values have none.
		found = slices.DeleteFunc(found, func(g *generating) bool { return g.traits().Values != nil && len(g.values()) == 0 })
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%s could be any of %s; name one", name, found)
	case denied != nil:
		return nil, denied
	}
	return nil, fmt.Errorf("namespace %s has no ManagedSecret, ExternalSecret or secretgen generator %s", namespace, argument)
}

// servedAs returns the kind in another version if the cluster's CRD is too old for the usual one.
func servedAs(c client.Client, kind schema.GroupVersionKind) schema.GroupVersionKind {
	if _, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); !meta.IsNoMatchError(err) {
		return kind
	}
	if mapping, err := c.RESTMapper().RESTMapping(kind.GroupKind()); err == nil {
		return mapping.GroupVersionKind
	}
	return kind
}

func (g *generating) traits() dialect.KindTraits { return allTraits().Of(g.GetKind()) }

func (g *generating) secretName() string {
	if name := g.traits().SecretName; name != nil {
		return name(g.Unstructured)
	}
	return g.GetName()
}

// managed returns it as a ManagedSecret, which is empty if it is of another kind.
func (g *generating) managed() (managed v1alpha1.ManagedSecret, is bool) {
	is = g.GroupVersionKind() == v1alpha1.GroupVersion.WithKind("ManagedSecret")
	if is {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(g.Object, &managed) // the schema has checked it
	}
	return managed, is
}

// values names its generated values.
func (g *generating) values() []string {
	if values := g.traits().Values; values != nil {
		return values(g.Unstructured)
	}
	managed, is := g.managed()
	if !is {
		return []string{strings.ToLower(g.GetKind())}
	}
	maps.DeleteFunc(managed.Spec.Values, func(_ string, v v1alpha1.Value) bool {
		return v.SecretKeyRef != nil || v.ConfigMapKeyRef != nil || v.Store != nil
	})
	return slices.Sorted(maps.Keys(managed.Spec.Values))
}

// trouble returns the end of a message, which says why the object might not be answering.
func (g *generating) trouble() string {
	return " (" + cmp.Or(g.failure(), g.accountMessage(), "is the controller running?") + ")"
}

// failure is the message of its status, if that reports one.
func (g *generating) failure() string {
	var object struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(g.Object, &object) // the schema has checked it
	for _, c := range object.Status.Conditions {
		isNotReady := c.Type == v1alpha1.ConditionReady && c.Status == metav1.ConditionFalse
		if isNotReady || c.Type == g.traits().FailureCondition {
			return c.Message
		}
	}
	return ""
}
