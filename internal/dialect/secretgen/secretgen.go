// Package secretgen is the dialect of Carvel's secretgen-controller.
package secretgen

import (
	"slices"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "keyward.dev/keyward/api/compat/secretgen"
	"keyward.dev/keyward/api/compat/secretgen/generator"
	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
)

const (
	name   = "secretgen"
	prefix = "secretgen.carvel.dev/"
)

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	generators, sharers := generator.GroupVersion.Group, sharing.GroupVersion.Group
	generated := []string{"passwords", "certificates", "rsakeys", "sshkeys"}
	var restrictTemplates bool
	return dialect.Dialect{
		Name:         name,
		Groups:       []string{generators, sharers},
		AddToScheme:  runtime.NewSchemeBuilder(generator.AddToScheme, sharing.AddToScheme),
		Predecessor:  "secretgen-controller",
		NeverCopied:  glob.List{prefix + "*", "secretgen.k14s.io/*"},
		FieldManager: "secretgen",
		Traits:       traits(),
		// Placeholders have no mark of ours. If the guard covered them while
		// secretgen-controller serves them, it could undo that tool's writes.
		GuardVariable: "SERVES_SECRETGEN",
		Rules: func() []rbacv1.PolicyRule {
			return slices.Concat(
				dialect.OwnKinds(generators, generated...),
				dialect.Controls(generators, generated...),
				dialect.Annotates(generators, generated...),
				dialect.OwnKinds(sharers, "secretexports", "secretimports", "secrettemplates"),
				dialect.Controls(sharers, "secretimports", "secrettemplates"),
			)
		},
		AnnotationPrefixes: []string{annotations.Stem()},
		Flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&restrictTemplates, "secretgen-restrict-templates", false,
				"make each SecretTemplate name a ServiceAccount that has the annotation keyward.dev/allow-tokens")
		},
		Install: func(h *dialect.Host) []dialect.Starter {
			return []dialect.Starter{
				installGenerator(h, passwords), installGenerator(h, certificates), installGenerator(h, rsaKeys), installGenerator(h, sshKeys),
				installExports(h), installImports(h), installPlaceholders(h), installTemplates(h, restrictTemplates), annotationChecker.Install(h),
			}
		},
	}
}

func traits() dialect.Traits {
	all := dialect.Traits{
		{GroupVersionKind: generator.GroupVersion.WithKind("Password"), Rotates: true},
		{GroupVersionKind: generator.GroupVersion.WithKind("Certificate"), Rotates: true, IssuesCertificate: true},
		{GroupVersionKind: generator.GroupVersion.WithKind("RSAKey"), Rotates: true},
		{GroupVersionKind: generator.GroupVersion.WithKind("SSHKey"), Rotates: true},
		{GroupVersionKind: sharing.GroupVersion.WithKind("SecretExport")},
		{GroupVersionKind: sharing.GroupVersion.WithKind("SecretImport"), WantsOneCopy: true},
		{GroupVersionKind: sharing.GroupVersion.WithKind("SecretTemplate"), Renders: true},
	}
	for i := range all {
		all[i].SuccessCondition = api.ReconcileSucceeded
		all[i].FailureCondition = api.ReconcileFailed
	}
	return all
}
