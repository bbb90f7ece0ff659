// Package sharing holds secretgen-controller's secretgen.carvel.dev/v1alpha1 kinds.
//
// +kubebuilder:object:generate=true
// +groupName=secretgen.carvel.dev
// +versionName=v1alpha1
package sharing

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "secretgen.carvel.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&SecretExport{}, &SecretExportList{},
		&SecretImport{}, &SecretImportList{},
		&SecretTemplate{}, &SecretTemplateList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
