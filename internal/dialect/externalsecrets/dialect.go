// Package externalsecrets is the dialect of External Secrets Operator.
//
// Each kind has a package below this one. An ExternalSecret becomes a Recipe, and a PushSecret a Route.
package externalsecrets

import (
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/externalsecret"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/pushsecret"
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
func Dialect() dialect.Dialect {
	s := &settings{}
	return dialect.Dialect{
		Name:               operator.Dialect,
		Groups:             []string{api.GroupVersion.Group, generatorsapi.GroupVersion.Group},
		AddToScheme:        runtime.NewSchemeBuilder(api.AddToScheme, push.AddToScheme, generatorsapi.AddToScheme),
		Predecessor:        "external-secrets",
		NeverCopied:        glob.List{markPrefix + "*"},
		AnnotationPrefixes: []string{markPrefix},
		Rules:              rules,
		Flags:              s.bind,
		Install:            s.install,
	}
}

func (s *settings) bind(flags *pflag.FlagSet) {
	s.stores.Bind(flags)
	s.externalSecrets.Bind(flags)
}

func (s *settings) install(h *dialect.Host) []dialect.Starter {
	allStores := stores.New(h, s.stores)
	allGenerators := generators.New(h, s.stores)
	// Stores and generators come first: until they have synced, one that is not found may well exist.
	// PushSecrets come last, because an early release of the operator has no CRD for them.
	return []dialect.Starter{dialect.InTurn(
		allStores.Follow, allGenerators.Follow,
		externalsecret.Install(h, allStores, allGenerators, s.externalSecrets),
		pushsecret.Install(h, allStores, allGenerators),
	)}
}
