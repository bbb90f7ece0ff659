package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// runSelected refreshes in turn each object that -l selects. One failure does not keep the others from their turn.
func (f *refreshFlags) runSelected(ctx context.Context, out, warnings io.Writer) error {
	c, namespace, err := f.connect()
	if err != nil {
		return err
	}
	objects, err := f.selected(ctx, warnings, c, namespace)
	if err != nil {
		return err
	}
	if len(objects) == 0 {
		return fmt.Errorf("found nothing to refresh with the labels %s in namespace %s", &f.labels, namespace)
	}
	var failures []error
	for _, object := range objects {
		reported := len(f.reports)
		err := f.refresh(ctx, out, c, []schema.GroupVersionKind{object.GroupVersionKind()}, client.ObjectKeyFromObject(object))
		if err != nil && len(f.reports) == reported {
			f.reports = append(f.reports, refreshReport{Kind: object.GetKind(), Namespace: namespace, Name: object.GetName(), Result: "Failed", Message: err.Error()})
		}
		failures = append(failures, err)
		if ctx.Err() != nil {
			break
		}
	}
	if isStructured(f.output) {
		failures = append(failures, printStructured(out, f.output, struct {
			Items []refreshReport `json:"items"`
		}{f.reports}))
	}
	return errors.Join(failures...)
}

// selected leaves out the ManagedSecrets that have nothing to refresh.
func (f *refreshFlags) selected(ctx context.Context, warnings io.Writer, c client.Client, namespace string) ([]*generating, error) {
	objects, err := f.labels.list(ctx, warnings, c, namespace, refreshedKinds())
	return slices.DeleteFunc(objects, func(object *generating) bool {
		managed, is := object.managed()
		return is && !hasValuesToRefresh(managed.Spec)
	}), err
}
