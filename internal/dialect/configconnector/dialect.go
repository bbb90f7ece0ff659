// Package configconnector serves Config Connector's SecretManagerSecret and
// SecretManagerSecretVersion, with the controller's own Google identity.
package configconnector

import (
	"context"
	"strings"

	"github.com/spf13/pflag"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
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
	// neither added nor named. The status schema has no place for that.
	borrowedAnnotation = "keyward.dev/borrowed-version"
)

type (
	secret  = api.SecretManagerSecret
	version = api.SecretManagerSecretVersion
)

type connector struct {
	host   *dialect.Host
	served glob.List
	google clients

	secrets  *server[secret, *secret]
	versions *server[version, *version]

	// These lead to Versions: from what they read, and from what they last settled on.
	sources links[kube.Ref]
	parents links[client.ObjectKey]
	holders links[address]
	turns   turns
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	namespaces, group := []string{"*"}, api.GroupVersion.Group
	return dialect.Dialect{
		Name: name, Predecessor: "cnrm-controller-manager",
		Groups: []string{group}, AddToScheme: runtime.SchemeBuilder{api.AddToScheme},
		Rules: func() []rbacv1.PolicyRule {
			rules := append(dialect.OwnKinds(group, secretPlural, versionPlural), dialect.Annotates(group, secretPlural, versionPlural)...)
			return append(rules, keyKind.rule(), topicKind.rule())
		},
		Flags: func(flags *pflag.FlagSet) {
			flags.StringSliceVar(&namespaces, namespacesFlag, namespaces,
				"configconnector: names or globs of the namespaces whose objects act with the controller's Google identity")
		},
		Install: func(h *dialect.Host) []dialect.Starter {
			c := newConnector(h, glob.Parse(strings.Join(namespaces, ",")), realClients(h.Stores))
			h.Lead(c.secrets.run)
			h.Lead(c.versions.run)
			h.Surveys = append(h.Surveys, c.survey)
			return []dialect.Starter{dialect.InTurn(c.secrets.watch, c.followSources, c.versions.watch)}
		},
	}
}

func newConnector(h *dialect.Host, served glob.List, google clients) *connector {
	c := &connector{host: h, served: served, google: google}
	c.secrets = serve(c, &server[secret, *secret]{
		kind: secretKind, plural: secretPlural,
		status:   func(o *secret) *api.Status { return &o.Status.Status },
		defaults: c.defaultProject, apply: c.applySecret, remove: c.removeSecret, warnings: secretWarnings,
		changed: func(key client.ObjectKey) { c.versions.queue.Add(queue.Prompt, c.parents.to(key)...) },
	})
	c.versions = serve(c, &server[version, *version]{
		kind: versionKind, plural: versionPlural,
		status: func(o *version) *api.Status { return &o.Status.Status },
		apply:  c.applyVersion, remove: c.removeVersion, warnings: versionWarnings,
		gone: func(key client.ObjectKey) {
			c.sources.drop(key)
			c.parents.drop(key)
			c.holders.drop(key)
		},
	})
	return c
}

func (c *connector) followSources(context.Context) error {
	c.host.Cluster.Subscribe(func(ref kube.Ref) { c.versions.queue.Add(queue.Prompt, c.sources.to(ref)...) })
	return nil
}
