// Package configconnector serves Config Connector's SecretManagerSecret and
// SecretManagerSecretVersion, with the controller's own Google identity.
//
// These kinds translate to neither a Recipe nor a Route, so the dialect has jobs of its own.
// The connector gathers, decides, and applies decisions at Google (secret.go, version.go,
// deletion.go). It changes objects only in memory. The reconcilers add the writes to the
// cluster, and the dry run leaves those out and gives the connector a simulated Google.
package configconnector

import (
	"cmp"
	"strings"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store/pool"
)

const (
	name           = "configconnector"
	namespacesFlag = "configconnector-namespaces"

	secretKind, secretPlural   = "SecretManagerSecret", "secretmanagersecrets"
	versionKind, versionPlural = "SecretManagerSecretVersion", "secretmanagersecretversions"

	prefix             = "cnrm.cloud.google.com/"
	projectAnnotation  = prefix + "project-id"
	deletionAnnotation = prefix + "deletion-policy"
	intervalAnnotation = prefix + "reconcile-interval-in-seconds"
	engineAnnotation   = "alpha." + prefix + "reconciler"
	finalizer          = prefix + "finalizer"
	defender           = prefix + "deletion-defender"

	// borrowedAnnotation has the number of a version that an object found, and
	// neither added nor named. The status schema has no field for that.
	borrowedAnnotation = "keyward.dev/borrowed-version"
)

type (
	secret  = api.SecretManagerSecret
	version = api.SecretManagerSecretVersion
)

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	namespaces, group := []string{"*"}, api.GroupVersion.Group
	return dialect.Dialect{
		Name: name, Predecessor: "cnrm-controller-manager",
		Groups: []string{group}, AddToScheme: runtime.SchemeBuilder{api.AddToScheme},
		Traits: dialect.Traits{{GroupVersionKind: api.GroupVersion.WithKind(versionKind), Publishes: publishes}},
		Rules: func() []rbacv1.PolicyRule {
			rules := append(dialect.OwnKinds(group, secretPlural, versionPlural), dialect.Annotates(group, secretPlural, versionPlural)...)
			return append(rules, keyKind.rule(), topicKind.rule())
		},
		Flags: func(flags *pflag.FlagSet) {
			flags.StringSliceVar(&namespaces, namespacesFlag, namespaces,
				"configconnector: names or globs of the namespaces whose objects act with the controller's Google identity")
		},
		Install: func(h *dialect.Host) []dialect.Starter {
			c := newController(&connector{host: h, served: glob.Parse(strings.Join(namespaces, ",")), google: realClients(h.Stores)})
			h.Lead(c.secrets.queue.Run)
			h.Lead(c.versions.queue.Run)
			h.DryRuns = append(h.DryRuns, c.dryRun)
			dialect.CheckManifests(h, c.checkSecret)
			dialect.CheckManifests(h, c.checkVersion)
			return []dialect.Starter{dialect.InTurn(c.secrets.watch, c.followSources, c.versions.watch)}
		},
	}
}

// publishes implements dialect.KindTraits.Publishes for a version.
func publishes(object client.Object) (source, remote kube.Ref) {
	v := object.(*version)
	if data := v.Spec.SecretData; data != nil && data.ValueFrom != nil && data.ValueFrom.SecretKeyRef != nil {
		source = kube.SecretRef(v.Namespace, data.ValueFrom.SecretKeyRef.Name)
	}
	return source, kube.Ref{Kind: pool.Kind, Namespace: "Google Secret Manager", Name: cmp.Or(v.Status.ExternalRef, "a version")}
}
