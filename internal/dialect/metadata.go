package dialect

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// Annotate sets annotations of exactly that version of object, or removes those that are nil.
func Annotate(ctx context.Context, c client.Writer, object client.Object, annotations map[string]*string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = object.GetResourceVersion()
	patch.Metadata.Annotations = annotations
	body, err := json.Marshal(patch)
	if err == nil {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, body))
	}
	if err != nil {
		return fmt.Errorf("annotating %s: %w", object.GetName(), err)
	}
	return nil
}

// SetFinalizer puts a finalizer on exactly that version of object, or takes it
// off. It writes nothing if that is so already, and an object that has gone is no error.
func SetFinalizer(ctx context.Context, c client.Writer, object client.Object, finalizer string, wanted bool) error {
	before, change := object.DeepCopyObject().(client.Object), controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	if !change(object, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(c.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}
