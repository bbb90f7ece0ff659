package dialect

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Annotate sets annotations of exactly that version of object, or removes those that are nil.
func Annotate(ctx context.Context, c client.Writer, object client.Object, annotations map[string]*string) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = object.GetResourceVersion(), annotations
	body, err := json.Marshal(patch)
	if err == nil {
		err = c.Patch(ctx, object, client.RawPatch(types.MergePatchType, body))
	}
	if err != nil {
		return fmt.Errorf("annotating %s: %w", object.GetName(), err)
	}
	return nil
}
