package cli

import (
	"context"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This file has what commands need to act on several objects.

// list returns the objects of some kinds that the selector chooses. It warns of each kind that the caller may not list.
func (f *selectorFlag) list(ctx context.Context, warnings io.Writer, c client.Client, namespace string, kinds []schema.GroupVersionKind) (objects []*generating, _ error) {
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(servedAs(c, kind))
		switch err := c.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: f.selector()}); {
		case apierrors.IsForbidden(err):
			_, _ = fmt.Fprintf(warnings, "Not seen: you may not list the kind %s in namespace %s\n", kind.Kind, namespace)
		case err != nil && !meta.IsNoMatchError(err):
			return nil, err
		}
		for i := range list.Items {
			objects = append(objects, &generating{&list.Items[i]})
		}
	}
	return objects, nil
}

// printReports prints JSON or YAML, if either was asked for. As in kubectl, a name gives one object and a selector gives a list.
func printReports[T any](out io.Writer, output string, selector *selectorFlag, reports []T) error {
	switch {
	case !isStructured(output):
		return nil
	case !selector.given():
		return printStructured(out, output, reports[0])
	}
	return printStructured(out, output, struct {
		Items []T `json:"items"`
	}{reports})
}
