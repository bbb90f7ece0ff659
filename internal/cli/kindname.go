package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"keyward.dev/keyward/internal/dialect"
)

var (
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
)

// shortNames has the short names that kubectl takes, by kind. A test holds it to the CRDs.
var shortNames = map[string][]string{
	"ConfigMap":                  {"cm"},
	"Deployment":                 {"deploy"},
	"StatefulSet":                {"sts"},
	"DaemonSet":                  {"ds"},
	"CronJob":                    {"cj"},
	"Pod":                        {"po"},
	"ManagedSecret":              {"msec"},
	"SecretDelivery":             {"sdel"},
	"MemberCluster":              {"member"},
	"ExternalSecret":             {"es"},
	"ClusterExternalSecret":      {"ces"},
	"SecretStore":                {"ss"},
	"ClusterSecretStore":         {"css"},
	"PushSecret":                 {"ps"},
	"PropagationPolicy":          {"pp"},
	"ClusterPropagationPolicy":   {"cpp"},
	"SecretManagerSecret":        {"gcpsecretmanagersecret", "gcpsecretmanagersecrets"},
	"SecretManagerSecretVersion": {"gcpsecretmanagersecretversion", "gcpsecretmanagersecretversions"},
}

// parseKindName reads NAME or KIND/NAME, and returns those of the kinds that it can mean. A bare NAME can mean any of them.
func parseKindName(argument string, kinds []schema.GroupVersionKind) (meant []schema.GroupVersionKind, name string, _ error) {
	meant, name = kinds, argument
	if kind, rest, qualified := strings.Cut(argument, "/"); qualified {
		meant, name = kindsCalled(kind, kinds), rest
		if len(meant) == 0 {
			return nil, "", fmt.Errorf("%q is not %s; give a namespace with -n", kind, alternatives(kinds))
		}
	}
	if !dialect.IsObjectName(name) {
		return nil, "", fmt.Errorf("%q is not an object's name; write NAME or KIND/NAME", name)
	}
	return meant, name, nil
}

// oneName checks the arguments of a command that takes NAME or KIND/NAME.
func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("name one object, as NAME or KIND/NAME; see `%s --help`", cmd.CommandPath())
	}
	return nil
}

func kindsCalled(typed string, kinds []schema.GroupVersionKind) []schema.GroupVersionKind {
	return slices.DeleteFunc(slices.Clone(kinds), func(kind schema.GroupVersionKind) bool { return !isCalled(kind, typed) })
}

// isCalled takes what kubectl takes: the singular, the plural or a short name, in any case, and then perhaps .GROUP or .VERSION.GROUP.
func isCalled(kind schema.GroupVersionKind, typed string) bool {
	resource, qualifier, _ := strings.Cut(strings.ToLower(typed), ".")
	plural, singular := meta.UnsafeGuessKindToResource(kind)
	// The guess makes "rsakeies" of RSAKey, so the plain plural is taken too.
	names := append([]string{singular.Resource, singular.Resource + "s", plural.Resource}, shortNames[kind.Kind]...)
	return slices.Contains(names, resource) && isOfGroup(kind, qualifier)
}

// isOfGroup tells apart the kinds that two tools call the same, such as Password. As in kubectl, the start of a group is enough.
func isOfGroup(kind schema.GroupVersionKind, qualifier string) bool {
	if first, group, _ := strings.Cut(qualifier, "."); apiVersion.MatchString(first) {
		qualifier = group
	}
	return strings.HasPrefix(kind.Group, qualifier)
}

var apiVersion = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// kindNames returns the names of kinds as a user types them.
func kindNames(kinds []schema.GroupVersionKind) (names []string) {
	for _, kind := range kinds {
		if name := strings.ToLower(kind.Kind); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// alternatives lists those names, such as "a, b or c".
func alternatives(kinds []schema.GroupVersionKind) string { return anyOf(kindNames(kinds)) }
