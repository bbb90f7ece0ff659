// Package replicator is the dialect of mittwald's kubernetes-replicator.
package replicator

import (
	"context"
	"sync"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/owned"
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

func apiOf(kind kube.Kind) owned.API { return owned.API{Dialect: name, Kind: string(kind)} }

func install(h *dialect.Host) []dialect.Starter {
	kinds := []kube.Kind{kube.Secret, kube.ConfigMap}
	for _, kind := range kinds {
		h.Deliver.Register(apiOf(kind), annotated{})
	}
	return []dialect.Starter{func(context.Context) error {
		for _, kind := range kinds {
			h.Deliver.Open(apiOf(kind))
		}
		var mu sync.Mutex
		asked := map[kube.Ref]string{}
		h.Cluster.Subscribe(func(ref kube.Ref) {
			mu.Lock()
			defer mu.Unlock()
			// Most events are about data, which is the engine's business.
			if request := requestOf(h.Cluster.Meta(ref)); request != asked[ref] {
				if asked[ref] = request; request == "" {
					delete(asked, ref)
				}
				h.Deliver.Refresh(apiOf(ref.Kind).Owner(ref.Namespace, ref.Name))
			}
		})
		return nil
	}}
}

// requestOf sums up all that an object's route depends on. It is empty if it has none.
func requestOf(meta *kube.Meta) string {
	if meta == nil {
		return ""
	}
	if from, pulls := meta.Annotations[replicateFrom]; pulls {
		return string(meta.UID) + from
	}
	return ""
}
