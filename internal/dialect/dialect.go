// Package dialect is what the dialects have in common. A dialect translates one
// tool's objects for the engines and shows the outcome in that tool's words. It
// writes no Secrets.
package dialect

import (
	"context"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/kube"
)

// Dialect describes one dialect to the controller, the command line and the manifests.
// Only Name and Install are required. To add one, list it in internal/cli/dialects.go.
type Dialect struct {
	Name string
	// Install registers the dialect with the engines, and returns how to start its watches.
	Install func(*Host) []Starter

	// Groups is the API groups whose CRDs it serves.
	Groups      []string
	AddToScheme runtime.SchemeBuilder
	// InputGroups is those of Groups whose objects are only read, so that there is nothing to report on them.
	InputGroups []string
	// ForCluster, unless nil, returns the dialect as it must be on one cluster, whose CRDs may serve another version.
	ForCluster func(meta.RESTMapper) (Dialect, error)
	// Rules returns the rights that it needs, beyond those of the engines.
	Rules func() []rbacv1.PolicyRule
	// Kinds returns the kinds that it copies, if that is more than Secrets, ConfigMaps and ServiceAccounts.
	Kinds func() []kube.Kind
	// AnnotationPrefixes selects the annotations that it reads. The cache drops all others.
	AnnotationPrefixes []string

	// Predecessor is part of the name or the image of the controller that the dialect replaces.
	Predecessor string
	// Signs returns other signs that the predecessor is running.
	Signs func(context.Context, kube.View) []string

	// Flags adds the dialect's flags to `keyward run`, and ManifestFlags to `keyward manifests`.
	Flags, ManifestFlags func(*pflag.FlagSet)
	// Configure, unless nil, checks those flags, and returns the dialect as they make it. It is called only if the dialect is on.
	Configure func() (Dialect, error)
	// NeedsRestarts says that it can do nothing under --restarts=false.
	NeedsRestarts bool
	// Args returns the flags for `keyward run` that go with its ManifestFlags.
	Args func() []string

	// The fields below also count while the dialect is switched off, since the
	// tool itself may be running, or may have left its objects behind.

	// NeverCopied matches the tool's labels and annotations. A copy must not
	// take them from its source, or the tool would act on the copy too.
	NeverCopied glob.List
	// FieldManager is the predecessor's name in managedFields, if it wrote to objects
	// that users own. Keyward gives up the fields of that manager along with its own.
	FieldManager string
	// Traits describes its own kinds to the command line.
	Traits Traits
	// GuardVariable is a word in the admission guard that stands for whether the dialect is on.
	GuardVariable string
}

// ForCluster returns the dialects as they must be on the cluster that kinds describes.
func ForCluster(dialects []Dialect, kinds meta.RESTMapper) (adapted []Dialect, err error) {
	for _, d := range dialects {
		if d.ForCluster != nil {
			d, err = d.ForCluster(kinds)
		}
		if err != nil {
			return nil, err
		}
		adapted = append(adapted, d)
	}
	return adapted, nil
}

// NeverCopied joins the dialects' lists of that name.
func NeverCopied(dialects []Dialect) (patterns glob.List) {
	for _, d := range dialects {
		patterns = append(patterns, d.NeverCopied...)
	}
	return patterns
}

// FieldManagers returns the field managers of the dialects' predecessors.
func FieldManagers(dialects []Dialect) (managers []string) {
	for _, d := range dialects {
		if d.FieldManager != "" {
			managers = append(managers, d.FieldManager)
		}
	}
	return managers
}
