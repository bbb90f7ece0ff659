// Package replicator is the dialect of mittwald's kubernetes-replicator.
package replicator

import (
	"context"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

const (
	name   = "replicator"
	prefix = "replicator.v1.mittwald.de/"

	replicateFrom     = prefix + "replicate-from"
	allowed           = prefix + "replication-allowed"
	allowedNamespaces = prefix + "replication-allowed-namespaces"

	replicatedAt      = prefix + "replicated-at"
	replicatedVersion = prefix + "replicated-from-version"
	replicatedKeys    = prefix + "replicated-keys"
)

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	return dialect.Dialect{Name: name, AnnotationPrefixes: []string{prefix}, Install: install}
}

func install(h *dialect.Host) []dialect.Starter {
	kinds := []kube.Kind{kube.Secret, kube.ConfigMap}
	for _, kind := range kinds {
		h.Deliver.Register(dialect.KindAPI(name, kind), annotated{})
	}
	return []dialect.Starter{func(context.Context) error {
		dialect.ServeAnnotated(h, name, kinds, requestOf)
		return nil
	}}
}

func requestOf(meta *kube.Meta) (from string, pulls bool) {
	from, pulls = meta.Annotations[replicateFrom]
	return from, pulls
}
