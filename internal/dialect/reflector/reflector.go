// Package reflector is the dialect of emberstack's kubernetes-reflector.
package reflector

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	name   = "reflector"
	prefix = "reflector.v1.k8s.emberstack.com/"

	allowed           = prefix + "reflection-allowed"
	allowedNamespaces = prefix + "reflection-allowed-namespaces"
	autoEnabled       = prefix + "reflection-auto-enabled"
	autoNamespaces    = prefix + "reflection-auto-namespaces"
	selectorSuffix    = "-selector"

	reflects         = prefix + "reflects"
	autoReflects     = prefix + "auto-reflects"
	reflectedVersion = prefix + "reflected-version"
	reflectedAt      = prefix + "reflected-at"

	exclusionVariable = "ES_Reflector__Watcher__ExcludedNamespaces"
)

var kinds = []kube.Kind{kube.Secret, kube.ConfigMap}

// reflector translates the objects that carry its annotations.
type reflector struct {
	dialect.Annotated
	exclusions string
	host       *dialect.Host
	// overruns has the sources whose patterns took too much work for a direct mirror.
	overruns *queue.Queue[kube.Ref]
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	r := &reflector{}
	return dialect.Dialect{
		Name:               name,
		Predecessor:        "kubernetes-reflector",
		AnnotationPrefixes: []string{annotations.Stem()},
		Install:            r.install,
		NeverCopied:        glob.List{prefix + "*"},
		Flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&r.exclusions, "reflector-excluded-namespaces", os.Getenv(exclusionVariable),
				"reflector: globs of namespaces whose objects are neither automatic sources nor direct mirrors; by default $"+exclusionVariable)
		},
	}
}

func (r *reflector) install(h *dialect.Host) []dialect.Starter {
	r.host = h
	r.overruns = queue.New(queue.Config[kube.Ref]{Name: "reflector-overruns", Log: h.Log, Job: r.reportOverrun, Workers: 2, Tenant: kube.Ref.Tenant})
	h.Lead(r.overruns.Run)
	for _, kind := range kinds {
		h.Deliver.Register(dialect.KindAPI(name, kind), r)
	}
	dialect.CheckAnnotatedManifests(h, name, kinds, r)
	h.Deliver.Lineage.RegisterMarks(markOf)
	open := func(context.Context) error {
		dialect.NewAnnotatedOwners(h, name, kinds, func(meta *kube.Meta) (string, bool) {
			request := requestOf(meta)
			return request, request != "" && markOf(meta) == nil
		}).Open()
		return nil
	}
	checker := dialect.Checker{Dialect: name, Kinds: kinds, Concerns: r.concerns, Check: r.check}
	return []dialect.Starter{open, checker.Install(h)}
}

// excludes reports whether an administrator has told us to ignore a namespace's objects.
func (r *reflector) excludes(namespace string) bool {
	return glob.Parse(strings.ToLower(r.exclusions)).Match(namespace)
}

func requestOf(meta *kube.Meta) string {
	return dialect.Summary(meta, reflects, allowed, allowedNamespaces, allowedNamespaces+selectorSuffix, autoEnabled, autoNamespaces, autoNamespaces+selectorSuffix)
}

func isTrue(meta *kube.Meta, annotation string) bool {
	return strings.EqualFold(strings.TrimSpace(meta.Annotations[annotation]), "true")
}

// markOf reads an automatic mirror's annotations as its mark. They are the only
// one that it has, so a user who edits them takes the mirror over.
func markOf(meta *kube.Meta) *owned.Mark {
	if !isTrue(meta, autoReflects) {
		return nil
	}
	source, invalid := dialect.ParseSource(meta.Kind, reflects, meta.Annotations[reflects])
	if invalid != nil || source.Name != meta.Name || source.Namespace == meta.Namespace {
		return nil
	}
	return &owned.Mark{Owner: dialect.KindAPI(name, meta.Kind).Owner(source.Namespace, source.Name), Sources: []kube.Ref{source}, Whole: true}
}
