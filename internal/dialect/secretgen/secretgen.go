// Package secretgen is the dialect of Carvel's secretgen-controller.
package secretgen

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/dialect"
)

const (
	name   = "secretgen"
	prefix = "secretgen.carvel.dev/"
)

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	generators, sharers := generator.GroupVersion.Group, sharing.GroupVersion.Group
	return dialect.Dialect{
		Name:        name,
		Groups:      []string{generators, sharers},
		AddToScheme: runtime.NewSchemeBuilder(generator.AddToScheme, sharing.AddToScheme),
		Rules: slices.Concat(
			dialect.OwnKinds(generators, "passwords"),
			dialect.OwnKinds(sharers, "secretexports", "secretimports"),
			dialect.Controls(generators, "passwords"),
			dialect.Controls(sharers, "secretimports"),
			dialect.Annotates(generators, "passwords"),
		),
		AnnotationPrefixes: []string{prefix},
		Install: func(h *dialect.Host) []dialect.Starter {
			return []dialect.Starter{installGenerator(h, passwords), installExports(h), installImports(h)}
		},
	}
}
