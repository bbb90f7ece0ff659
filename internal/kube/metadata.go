package kube

import (
	"context"
	"iter"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// Metadata is a cache of the stripped metadata of kinds that the engines never copy.
type Metadata struct {
	cluster  *Cluster
	optional sets.Set[Kind]
}

// MetadataOptions say what a Metadata watches.
type MetadataOptions struct {
	Resources map[Kind]schema.GroupVersionResource
	// Optional is those of the kinds that a cluster need not have, or let us watch.
	Optional sets.Set[Kind]
	// Forbidden is called once for an optional kind that may not be watched.
	Forbidden func(Kind)
	// Namespaces, AnnotationPrefixes and Member are as in Options.
	Namespaces, AnnotationPrefixes []string
	Member                         string
}

// NewMetadata watches nothing until Run. It calls changed as Subscribe would.
func NewMetadata(config *rest.Config, options MetadataOptions, changed func(Ref)) (*Metadata, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		member: options.Member, namespaces: options.Namespaces, caches: map[scope]*kindCache{},
		keep: append(annotationPrefixes{Domain}, options.AnnotationPrefixes...),
	}
	for kind, resource := range options.Resources {
		forbidden := sync.OnceFunc(func() { options.Forbidden(kind) })
		for _, namespace := range OrAllNamespaces(options.Namespaces) {
			into := newKindCache(kind, changed)
			into.member = c.member
			c.caches[scope{kind, namespace}] = into
			objects := client.Resource(resource).Namespace(namespace)
			run := c.reflector(objects, into, nil)
			if options.Optional.Has(kind) {
				run = onceServed(objects, into, forbidden, run)
			}
			c.watches = append(c.watches, run)
		}
	}
	return &Metadata{c, options.Optional}, nil
}

func onceServed(objects metadata.ResourceInterface, into *kindCache, forbidden func(), run func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		AwaitResource(ctx, objects.Watch, func(err error) {
			into.deny()
			if apierrors.IsForbidden(err) {
				forbidden()
			}
		})
		run(ctx)
	}
}

// OrAllNamespaces returns the scopes to watch for a list of namespaces, which is empty for the whole cluster.
func OrAllNamespaces(namespaces []string) []string {
	if len(namespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return namespaces
}

// Run keeps the cache current until ctx ends.
func (m *Metadata) Run(ctx context.Context) { m.cluster.Run(ctx) }

// WaitForSync is Cluster.WaitForSync, but does not count an optional kind as refused.
func (m *Metadata) WaitForSync(ctx context.Context) (refused []Kind, err error) {
	refused, err = m.cluster.WaitForSync(ctx)
	return sets.List(sets.New(refused...).Difference(m.optional)), err
}

// Complete reports whether every watch has had its list, but for those of optional kinds.
func (m *Metadata) Complete() bool {
	for scope, s := range m.cluster.caches {
		if !s.listed.Load() && !m.optional.Has(scope.kind) {
			return false
		}
	}
	return true
}

// Meta returns an object's metadata, or nil.
func (m *Metadata) Meta(ref Ref) *Meta { return m.cluster.Meta(ref) }

// InNamespace is Cluster.InNamespace.
func (m *Metadata) InNamespace(namespace string) iter.Seq[*Meta] {
	return m.cluster.InNamespace(namespace)
}
