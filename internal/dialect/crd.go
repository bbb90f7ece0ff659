package dialect

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/kube"
)

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// CRD tells an owner that was deleted from one that went with its CRD.
// Uninstalling is not a request to delete anything.
type CRD struct {
	name string
	live client.Reader
}

// CRD returns the CRD of one of a dialect's kinds.
func (h *Host) CRD(group, plural string) CRD { return CRD{plural + "." + group, h.Views.Live} }

// Deleted reports whether an owner that is gone was deleted by itself. That is so if the CRD under
// which it was created still exists. written is a resourceVersion of the owner, or empty.
func (c CRD) Deleted(ctx context.Context, created time.Time, written string) (bool, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(crdKind)
	switch err := c.live.Get(ctx, client.ObjectKey{Name: c.name}, crd); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading CRD %s: %w", c.name, err)
	}
	// These times are in whole seconds. Within one, the order of writes decides, where it is known.
	sameSecond := crd.CreationTimestamp.Time.Equal(created)
	writtenLater := written != "" && kube.Newer(crd.ResourceVersion, written)
	reinstalled := crd.CreationTimestamp.After(created) || sameSecond && writtenLater
	return crd.DeletionTimestamp == nil && !reinstalled, nil
}

// HasStatusField reports whether the CRD in the cluster, which may be an earlier release's, keeps a field of status.
func (c CRD) HasStatusField(ctx context.Context, field string) (bool, error) {
	crd := &unstructured.Unstructured{}
	crd.SetGroupVersionKind(crdKind)
	if err := c.live.Get(ctx, client.ObjectKey{Name: c.name}, crd); err != nil {
		return false, fmt.Errorf("reading CRD %s: %w", c.name, err)
	}
	versions, _, err := unstructured.NestedSlice(crd.Object, "spec", "versions")
	return slices.ContainsFunc(versions, func(version any) bool {
		fields, _ := version.(map[string]any)
		_, found, _ := unstructured.NestedFieldNoCopy(fields, "schema", "openAPIV3Schema", "properties", "status", "properties", field)
		return found
	}), err
}
