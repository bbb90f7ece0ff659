package externalsecret

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

// Traits describes the kind, in that version, to the command line.
func Traits(version schema.GroupVersion) dialect.KindTraits {
	return dialect.KindTraits{
		GroupVersionKind: version.WithKind(operator.ExternalSecret.Kind),
		Rotates:          true,
		Renders:          true,
		IsObserved:       func(object client.Object) bool { return isObserved(typed(object)) },
		SecretName:       func(object client.Object) string { return secretOf(typed(object)).Name },
		Values:           func(object client.Object) []string { return generatedValueNames(typed(object)) },
		IsRefreshed:      func(object client.Object) bool { return isSynced(typed(object)) },
	}
}

// isObserved takes any failure to be of the present spec, because only a success records which spec it was of.
func isObserved(object *api.ExternalSecret) bool {
	hasFailed := operator.ReadyIn(object.Status.Conditions).Status == corev1.ConditionFalse
	return hasFailed || isSynced(object) || timingOf(object, time.Time{}).isOnce
}

func typed(object client.Object) *api.ExternalSecret {
	if known, isTyped := object.(*api.ExternalSecret); isTyped {
		return known
	}
	converted := &api.ExternalSecret{}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.(*unstructured.Unstructured).Object, converted) // The schema has checked it.
	return converted
}
