// Package dialect is what the dialects have in common. A dialect translates one
// tool's objects for the engines and shows the outcome in that tool's words. It
// writes no Secrets.
package dialect

import (
	"context"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/internal/kube"
)

// Dialect describes one dialect to the controller and to the manifests.
type Dialect struct {
	Name string
	// Groups is the API groups whose CRDs it serves.
	Groups      []string
	AddToScheme runtime.SchemeBuilder
	// Predecessor is in the name or the image of the controller that it replaces.
	Predecessor string
	// Signs, unless nil, returns other signs that it is running.
	Signs func(context.Context, kube.View) []string
	// Rules, unless nil, returns the rights that it needs, beyond the engines'.
	Rules func() []rbacv1.PolicyRule
	// Kinds, unless nil, returns the kinds that it copies.
	Kinds func() []kube.Kind
	// AnnotationPrefixes is the annotations of Secrets and ConfigMaps that it reads.
	AnnotationPrefixes []string
	// Flags and ManifestFlags, unless nil, add its own to `keyward run` and `keyward manifests`.
	Flags, ManifestFlags func(*pflag.FlagSet)
	// Args, unless nil, returns the flags for `keyward run` that go with its ManifestFlags.
	Args func() []string
	// Install registers it with the engines, and returns how to start its watches.
	Install func(*Host) []Starter
}
