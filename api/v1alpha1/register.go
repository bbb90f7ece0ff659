// Package v1alpha1 holds the types of Keyward's own API, keyward.dev/v1alpha1.
//
// +kubebuilder:object:generate=true
// +groupName=keyward.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "keyward.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&ManagedSecret{}, &ManagedSecretList{},
		&SecretDelivery{}, &SecretDeliveryList{},
		&MemberCluster{}, &MemberClusterList{},
		&Store{}, &StoreList{},
		&ClusterStore{}, &ClusterStoreList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
