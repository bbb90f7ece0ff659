package dialect

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce"
)

// AnnotationPublished, on an owner, names the values that it has published, as
// "namespace/name: a, b". Status says so too, but status is not restored from a
// backup. The object's own name keeps a renamed copy from claiming a past.
const AnnotationPublished = kube.Domain + "published"

// kapp shows any annotation that it did not apply as drift, on every deploy.
const kappIdentity = "kapp.k14s.io/identity"

// Published returns the values that object's annotation names.
func Published(object metav1.Object) []string {
	names, ok := strings.CutPrefix(object.GetAnnotations()[AnnotationPublished], publishedPrefix(object))
	if !ok {
		return nil
	}
	return strings.Split(names, ", ")
}

func publishedPrefix(object metav1.Object) string {
	return object.GetNamespace() + "/" + object.GetName() + ": "
}

// NotePublished keeps the annotation of a recipe's owner in step with outcome.
// Call it after writing status, so that it never stands alone on a new object.
func NotePublished[T any, P interface {
	*T
	client.Object
}](ctx context.Context, h *Host, outcome produce.Outcome) error {
	object, err := kube.Find[T, P](ctx, h.Views.Cached, outcome.Recipe.Namespace, outcome.Recipe.Name)
	if object == nil || object.GetUID() != outcome.Recipe.UID || outcome.Problem != nil || object.GetAnnotations()[kappIdentity] != "" {
		return err
	}
	var names []string
	for _, state := range outcome.Values {
		names = append(names, state.Name)
	}
	var text *string
	if len(names) > 0 {
		text = new(publishedPrefix(object) + strings.Join(names, ", "))
	}
	if current, set := object.GetAnnotations()[AnnotationPublished]; set == (text != nil) && (!set || current == *text) {
		return nil
	}

	var patch struct {
		Metadata struct {
			// UID cannot be changed, so naming it keeps the patch off a successor.
			UID         types.UID          `json:"uid"`
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Annotations = object.GetUID(), map[string]*string{AnnotationPublished: text}
	body, err := json.Marshal(patch)
	if err == nil {
		err = client.IgnoreNotFound(h.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body)))
	}
	if err != nil {
		return fmt.Errorf("writing annotation %s: %w", AnnotationPublished, err)
	}
	return nil
}
