// Package externalsecrets holds External Secrets Operator's external-secrets.io/v1 kinds.
//
// A cluster may keep the operator's own CRDs, which check less than ours. So durations and
// choices are plain text here: one object that could not be decoded would stop the watch of all.
//
// +kubebuilder:object:generate=true
// +groupName=external-secrets.io
// +versionName=v1
package externalsecrets

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "external-secrets.io", Version: "v1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	AddToSchemeAs(scheme, GroupVersion)
	return nil
}

// AddToSchemeAs registers them under another version whose fields are a subset of these.
func AddToSchemeAs(scheme *runtime.Scheme, version schema.GroupVersion) {
	scheme.AddKnownTypes(version,
		&ExternalSecret{}, &ExternalSecretList{},
		&ClusterExternalSecret{}, &ClusterExternalSecretList{},
		&SecretStore{}, &SecretStoreList{},
		&ClusterSecretStore{}, &ClusterSecretStoreList{},
	)
	metav1.AddToGroupVersion(scheme, version)
}
