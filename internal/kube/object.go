// Package kube is how the engines see and change a cluster's Secrets and
// ConfigMaps. Its cache holds metadata and digests but no values, and every write goes through it.
package kube

import (
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/intern"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Kind is a kind of object that the engines read and write.
type Kind string

// The kinds.
const (
	Secret         Kind = "Secret"
	ConfigMap      Kind = "ConfigMap"
	ServiceAccount Kind = "ServiceAccount"
	Role           Kind = "Role"
	RoleBinding    Kind = "RoleBinding"
)

// APIVersion is the group and version of the kind.
func (k Kind) APIVersion() string { return codecs[k].resource().GroupVersion().String() }

// Ref names an object.
type Ref struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Member is the cluster that has the object, unless that is our own.
	Member string `json:"member,omitempty"`
}

// SecretRef names a Secret.
func SecretRef(namespace, name string) Ref {
	return Ref{Kind: Secret, Namespace: namespace, Name: name}
}

// Beside names another object in the same namespace and cluster.
func (r Ref) Beside(kind Kind, name string) Ref {
	r.Kind, r.Name = kind, name
	return r
}

// Tenant is the namespace whose share of the workers the object's jobs take.
func (r Ref) Tenant() string { return r.Namespace }

// Path is namespace/name.
func (r Ref) Path() string { return r.Namespace + "/" + r.Name }

// Location is the path, and the member if there is one. A Ref with no name stands for a whole member.
func (r Ref) Location() string {
	switch {
	case r.Member == "" && r.Namespace == "":
		return r.Name
	case r.Member == "":
		return r.Path()
	case r.Name == "":
		return "member " + r.Member
	}
	return r.Path() + " on " + r.Member
}

func (r Ref) String() string { return strings.TrimSpace(string(r.Kind) + " " + r.Location()) }

// Meta is an object's metadata. A Meta from the cache has only the annotations
// that Options.AnnotationPrefixes selects, and must not be changed.
type Meta struct {
	Ref
	UID         types.UID
	Version     string
	Generation  int64
	Created     time.Time
	Terminating bool
	Labels      map[string]string
	Annotations map[string]string
	Owners      []metav1.OwnerReference

	// sharedLabels is never read. While it is kept, other objects with equal labels get the same map.
	sharedLabels *intern.Map[string]
}

// GetVersion is empty for an object that is absent.
func (m *Meta) GetVersion() string {
	if m == nil {
		return ""
	}
	return m.Version
}

// Controller returns the owner that controls the object, or nil.
func (m *Meta) Controller() *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: m.Owners})
}

// Object is a whole object of any Kind.
type Object struct {
	Meta
	// Type is empty for a ConfigMap.
	Type      corev1.SecretType
	Immutable bool
	Data      sensitive.Data
	// Binary is the keys that a ConfigMap holds in binaryData.
	Binary sets.Set[string]
	// Finalizers are known only for a Secret.
	Finalizers []string

	// fieldManager is as in Edit.
	fieldManager string
	managers     []metav1.ManagedFieldsEntry
}

// Digest is an object with digests in place of its values, so that its size
// does not depend on theirs. It is enough to detect drift and to write a patch. One from the cache must not be changed.
type Digest struct {
	*Meta
	Type       corev1.SecretType
	Immutable  bool
	Data       map[string]sensitive.Digest
	Binary     sets.Set[string]
	Finalizers []string
	// otherAnnotations has the digests of the annotations that the cache leaves out of Meta.
	otherAnnotations map[string]sensitive.Digest
	// otherManagers is managedFields without us. It is nil unless both we and others are there.
	otherManagers []metav1.ManagedFieldsEntry
	writes        keyWrites
	// These do for Data and otherAnnotations what Meta.sharedLabels does for labels.
	sharedData, sharedAnnotations *intern.Map[sensitive.Digest]
}

// Digest returns the object with digests in place of its values. A nil Object gives nil.
func (o *Object) Digest() *Digest {
	if o == nil {
		return nil
	}
	return &Digest{Meta: &o.Meta, Type: o.Type, Immutable: o.Immutable, Data: o.Data.Digests(), Binary: o.Binary, Finalizers: o.Finalizers, writes: keyWritesOf(o)}
}

// Holds reports whether the key is present and not empty.
func (o *Digest) Holds(key string) bool {
	digest, present := o.Data[key]
	return present && digest != sensitive.Value{}.Digest()
}

// HasAnnotation reports whether the annotation is present.
func (o *Digest) HasAnnotation(name string) bool {
	_, kept := o.Annotations[name]
	_, other := o.otherAnnotations[name]
	return kept || other
}

// AnnotationIs reports whether the annotation is present with that text.
func (o *Digest) AnnotationIs(name, text string) bool {
	if digest, ok := o.otherAnnotations[name]; ok {
		return digest == sensitive.FromString(text).Digest()
	}
	current, ok := o.Annotations[name]
	return ok && current == text
}

// HoldsManifest reports whether an annotation is one in which a deployment
// tool keeps the applied manifest, values included.
func HoldsManifest(annotation string) bool {
	return annotation == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(annotation, "kapp.k14s.io/original")
}

func metaOf(kind Kind, m *metav1.ObjectMeta) Meta {
	maps.DeleteFunc(m.Annotations, func(name, _ string) bool { return HoldsManifest(name) })
	return Meta{
		Ref:         Ref{Kind: kind, Namespace: m.Namespace, Name: m.Name},
		UID:         m.UID,
		Version:     m.ResourceVersion,
		Generation:  m.Generation,
		Created:     m.CreationTimestamp.Time,
		Terminating: m.DeletionTimestamp != nil,
		Labels:      m.Labels,
		Annotations: m.Annotations,
		Owners:      m.OwnerReferences,
	}
}

// Newer reports whether resource version a is later than b, of the same kind.
// Versions that cannot be compared count as later if they differ.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b
	}
	return order > 0
}
