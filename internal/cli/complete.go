package cli

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// completeNames offers the objects of some kinds for a command's one argument, as NAME or KIND/NAME.
// It ignores errors, and offers what it could list.
func (f *kubeFlags) completeNames(kinds ...schema.GroupVersionKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		config, namespace, err := f.load()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		kinds, prefix := kinds, ""
		if kind, _, qualified := strings.Cut(typed, "/"); qualified {
			kinds, prefix = kindsCalled(kind, kinds), kind+"/"
		}
		config.Timeout = 5 * time.Second
		c, err := client.New(config, client.Options{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		for _, kind := range kinds {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(servedAs(c, kind))
			if c.List(cmd.Context(), &list, client.InNamespace(namespace)) != nil {
				continue
			}
			for _, item := range list.Items {
				if name := prefix + item.Name; strings.HasPrefix(name, typed) {
					names = append(names, name)
				}
			}
		}
		if len(names) == 0 && len(kinds) > 1 && prefix == "" {
			return completeKinds(kinds, typed), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeKinds offers the first half of KIND/NAME.
func completeKinds(kinds []schema.GroupVersionKind, typed string) (prefixes []string) {
	for _, name := range kindNames(kinds) {
		if strings.HasPrefix(name, typed) {
			prefixes = append(prefixes, name+"/")
		}
	}
	return prefixes
}

func (f *kubeFlags) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return f.completeNames(corev1.SchemeGroupVersion.WithKind("Namespace"))(cmd, nil, typed)
}

func (f *kubeFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := f.loader().RawConfig() // A file that cannot be read has no contexts to offer.
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
