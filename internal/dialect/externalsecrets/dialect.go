// Package externalsecrets is the dialect of External Secrets Operator.
//
// Each kind has a package below this one. An ExternalSecret becomes a Recipe, and a PushSecret a Route.
package externalsecrets

import (
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/api/compat/externalsecrets/v1beta1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/externalsecret"
	"keyward.dev/keyward/internal/dialect/externalsecrets/leftovers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
)

// markPrefix begins the labels and annotations that the operator puts on Secrets.
const markPrefix = "reconcile.external-secrets.io/"

// settings are the values of the dialect's flags.
type settings struct {
	stores          stores.Settings
	externalSecrets externalsecret.Settings
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect { return new(settings).dialectFor(api.GroupVersion) }

// dialectFor describes it for a cluster that serves ExternalSecrets and stores in that version.
func (s *settings) dialectFor(version schema.GroupVersion) dialect.Dialect {
	addVersion := func(scheme *runtime.Scheme) error {
		api.AddToSchemeAs(scheme, version)
		return nil
	}
	return dialect.Dialect{
		Name:               operator.Dialect,
		Groups:             []string{api.GroupVersion.Group, generatorsapi.GroupVersion.Group},
		AddToScheme:        runtime.NewSchemeBuilder(addVersion, push.AddToScheme, generatorsapi.AddToScheme, leftovers.AddToScheme),
		ForCluster:         s.forCluster,
		Predecessor:        "external-secrets",
		NeverCopied:        glob.List{markPrefix + "*"},
		AnnotationPrefixes: []string{markPrefix},
		Traits:             traitsFor(version),
		InputGroups:        []string{generatorsapi.GroupVersion.Group},
		Rules:              rules,
		Flags:              s.bind,
		Install:            s.install,
	}
}

func (s *settings) bind(flags *pflag.FlagSet) {
	s.stores.Bind(flags)
	s.externalSecrets.Bind(flags)
}

// forCluster uses v1beta1 only where the CRDs are from before v1. Where both are served, v1 shows every object.
func (s *settings) forCluster(kinds meta.RESTMapper) (dialect.Dialect, error) {
	kind := schema.GroupKind{Group: api.GroupVersion.Group, Kind: operator.ExternalSecret.Kind}
	for _, version := range []schema.GroupVersion{api.GroupVersion, v1beta1.GroupVersion} {
		if _, err := kinds.RESTMapping(kind, version.Version); !meta.IsNoMatchError(err) {
			return s.dialectFor(version), err
		}
	}
	return s.dialectFor(api.GroupVersion), nil
}
