// Package owned knows which parts of an object are ours. It has the mark that
// records this on the object, and the plans that change those parts alone.
package owned

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"keyward.dev/keyward/internal/kube"
)

// API is one kind of one dialect.
type API struct {
	Dialect string `json:"dialect"`
	Kind    string `json:"kind"`
}

// Owner names an object that asks for something to be written. It goes by name
// and not by UID, so that a re-created or restored object finds what it wrote.
type Owner struct {
	API
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Owner names an object of this API.
func (a API) Owner(namespace, name string) Owner { return Owner{a, namespace, name} }

func (o Owner) String() string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// Tenant is the namespace whose share of the workers the owner's jobs take.
func (o Owner) Tenant() string { return o.Namespace }

// Self names the owner as an object, such as the annotated Secret that it is.
func (o Owner) Self() kube.Ref {
	return kube.Ref{Kind: kube.Kind(o.Kind), Namespace: o.Namespace, Name: o.Name}
}

// Instance is an Owner as it was when it was translated.
type Instance struct {
	Owner
	APIVersion string
	UID        types.UID
	Generation int64
	Created    time.Time
}

// Instance describes an object of this API.
func (a API) Instance(apiVersion string, object metav1.Object) Instance {
	return Instance{
		Owner:      a.Owner(object.GetNamespace(), object.GetName()),
		APIVersion: apiVersion,
		UID:        object.GetUID(),
		Generation: object.GetGeneration(),
		Created:    object.GetCreationTimestamp().Time,
	}
}

// Reference is the instance as an Event names it.
func (i Instance) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: i.APIVersion, Kind: i.Kind, Namespace: i.Namespace, Name: i.Name, UID: i.UID}
}

// ControllerReference is the ownerReference that makes the garbage collector
// delete an object with this instance.
func (i Instance) ControllerReference() *metav1.OwnerReference {
	return &metav1.OwnerReference{
		APIVersion: i.APIVersion, Kind: i.Kind, Name: i.Name, UID: i.UID,
		Controller: new(true), BlockOwnerDeletion: new(true),
	}
}

// IsNamedBy reports whether ref names this owner, under whichever UID.
func (i Instance) IsNamedBy(ref *metav1.OwnerReference) bool {
	return ref != nil && ref.APIVersion == i.APIVersion && ref.Kind == i.Kind && ref.Name == i.Name
}
