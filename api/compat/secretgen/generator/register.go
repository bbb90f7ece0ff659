// Package generator holds secretgen-controller's secretgen.k14s.io/v1alpha1 kinds.
//
// +kubebuilder:object:generate=true
// +groupName=secretgen.k14s.io
// +versionName=v1alpha1
package generator

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "secretgen.k14s.io", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Password{}, &PasswordList{},
		&Certificate{}, &CertificateList{},
		&RSAKey{}, &RSAKeyList{},
		&SSHKey{}, &SSHKeyList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
