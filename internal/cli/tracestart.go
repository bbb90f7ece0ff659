package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
)

var secretDeliveryKind = v1alpha1.GroupVersion.WithKind("SecretDelivery")

// tracedKinds returns the kinds that a trace can start from. A bare name is of the first.
func tracedKinds() []schema.GroupVersionKind {
	return slices.Concat([]schema.GroupVersionKind{secretKind, configMapKind, secretDeliveryKind}, generatingKinds())
}

// completeTraced offers Secrets for a bare name, because that is what one means.
func (f *kubeFlags) completeTraced(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if !strings.Contains(typed, "/") {
		if names, directive := f.completeNames(secretKind)(cmd, args, typed); len(names) > 0 || len(args) > 0 {
			return names, directive
		}
		return completeKinds(tracedKinds(), typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return f.completeNames(tracedKinds()...)(cmd, args, typed)
}

// traceStart returns the Secret or ConfigMap that an object is, makes or delivers.
func traceStart(ctx context.Context, c client.Client, kind schema.GroupVersionKind, key client.ObjectKey) (kube.Ref, error) {
	if kind == secretKind || kind == configMapKind {
		return kube.Ref{Kind: kube.Kind(kind.Kind), Namespace: key.Namespace, Name: key.Name}, nil
	}
	object, err := findFirst(ctx, c, []schema.GroupVersionKind{kind}, key)
	if err != nil {
		return kube.Ref{}, err
	}
	if kind != secretDeliveryKind {
		return kube.SecretRef(key.Namespace, object.secretName()), nil
	}
	// The schema has checked both fields.
	sourceKind, _, _ := unstructured.NestedString(object.Object, "spec", "source", "kind")
	sourceName, _, _ := unstructured.NestedString(object.Object, "spec", "source", "name")
	return kube.Ref{Kind: cmp.Or(kube.Kind(sourceKind), kube.Secret), Namespace: key.Namespace, Name: sourceName}, nil
}
