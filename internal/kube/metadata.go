package kube

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Metadata is a cache of the stripped metadata of kinds that the engines never copy.
type Metadata struct{ cluster *Cluster }

// NewMetadata watches resources in namespaces, or in all if there are none, once
// it is Run. It calls changed as Subscribe would.
func NewMetadata(config *rest.Config, resources map[Kind]schema.GroupVersionResource, namespaces []string, changed func(Ref)) (*Metadata, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{namespaces: namespaces, keep: annotationPrefixes{Domain}, caches: map[scope]*kindCache{}}
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		for kind, resource := range resources {
			c.caches[scope{kind, namespace}] = newKindCache(kind, changed)
			c.reflect(client.Resource(resource).Namespace(namespace), c.caches[scope{kind, namespace}], nil)
		}
	}
	return &Metadata{c}, nil
}

// Run keeps the cache current until ctx ends.
func (m *Metadata) Run(ctx context.Context) { m.cluster.Run(ctx) }

// WaitForSync is Cluster.WaitForSync.
func (m *Metadata) WaitForSync(ctx context.Context) (refused []Kind, err error) {
	return m.cluster.WaitForSync(ctx)
}

// Complete reports whether every watch has had its list.
func (m *Metadata) Complete() bool {
	unlisted, _ := m.cluster.Unlisted()
	return len(unlisted) == 0
}

// Meta returns an object's metadata, or nil.
func (m *Metadata) Meta(ref Ref) *Meta { return m.cluster.Meta(ref) }
