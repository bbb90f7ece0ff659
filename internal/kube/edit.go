package kube

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/sensitive"
)

// Edit is a change to some parts of an object. What it does not name stays.
type Edit struct {
	Set sensitive.Data
	// Binary says which keys of Set go in a ConfigMap's binaryData.
	Binary sets.Set[string]
	Remove []string
	// Labels and Annotations set their entries, or remove those that are nil.
	Labels, Annotations map[string]*string
	// Owners, unless nil, is the new list of owners.
	Owners *[]metav1.OwnerReference
	// Immutable, unless nil, is the new value of that field. Only a replacement can make it false.
	Immutable *bool
	// Finalizers, unless nil, is the new list of finalizers.
	Finalizers []string
	// FieldManager, unless empty, is the name under which the edit is made.
	FieldManager string

	managers []metav1.ManagedFieldsEntry
}

// ChangesData reports whether the edit sets or removes a key.
func (e Edit) ChangesData() bool { return len(e.Set)+len(e.Remove) > 0 }

// Empty reports whether the edit changes nothing.
func (e Edit) Empty() bool {
	return !e.ChangesData() && len(e.Labels)+len(e.Annotations)+len(e.Finalizers) == 0 && e.Owners == nil && e.Immutable == nil
}

// Applied returns a copy of o with the edit made.
func (e Edit) Applied(o Object) *Object {
	data := sensitive.Data{}
	maps.Copy(data, o.Data)
	o.Data = data
	o.Binary = o.Binary.Clone()
	for _, key := range e.Remove {
		delete(o.Data, key)
		o.Binary.Delete(key)
	}
	for key, value := range e.Set {
		o.Data[key] = value
		o.Binary.Delete(key)
		if e.Binary.Has(key) {
			o.Binary.Insert(key)
		}
	}
	o.Labels = edited(o.Labels, e.Labels)
	o.Annotations = edited(o.Annotations, e.Annotations)
	if e.Owners != nil {
		o.Owners = *e.Owners
	}
	if e.Immutable != nil {
		o.Immutable = *e.Immutable
	}
	if e.Finalizers != nil {
		o.Finalizers = e.Finalizers
	}
	o.fieldManager = e.FieldManager
	return &o
}

func edited(entries map[string]string, changes map[string]*string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, entries)
	for name, text := range changes {
		if text == nil {
			delete(result, name)
		} else {
			result[name] = *text
		}
	}
	return result
}

type metadataPatch struct {
	// ResourceVersion makes the patch conditional. A re-created object has a
	// different one, so no check of the UID is needed.
	ResourceVersion string                      `json:"resourceVersion"`
	Labels          map[string]*string          `json:"labels,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	Owners          *[]metav1.OwnerReference    `json:"ownerReferences,omitempty"`
	Managers        []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
	Finalizers      []string                    `json:"finalizers,omitempty"`
}
