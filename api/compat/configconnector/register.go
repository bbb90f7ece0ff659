// Package configconnector holds Config Connector's
// secretmanager.cnrm.cloud.google.com/v1beta1 kinds. Times and durations are
// strings, so that a malformed one cannot break the decoding of a whole list.
//
// +kubebuilder:object:generate=true
// +groupName=secretmanager.cnrm.cloud.google.com
// +versionName=v1beta1
package configconnector

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "secretmanager.cnrm.cloud.google.com", Version: "v1beta1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&SecretManagerSecret{}, &SecretManagerSecretList{},
		&SecretManagerSecretVersion{}, &SecretManagerSecretVersionList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
