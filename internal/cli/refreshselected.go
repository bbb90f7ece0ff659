package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
func (f *refreshFlags) selected(ctx context.Context, warnings io.Writer, c client.Client, namespace string) (objects []*generating, _ error) {
	for _, kind := range refreshedKinds() {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(servedAs(c, kind))
		switch err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: f.labels.selector()}); {
		case apierrors.IsForbidden(err):
			say(warnings, "Not seen: you may not list the kind %s in namespace %s", kind.Kind, namespace)
		case err != nil && !meta.IsNoMatchError(err):
			return nil, err
		}
		for i := range list.Items {
			object := &generating{&list.Items[i]}
			if managed, is := object.managed(); !is || hasValuesToRefresh(managed.Spec) {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}
