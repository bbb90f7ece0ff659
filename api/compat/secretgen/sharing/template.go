package sharing

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// SecretTemplate makes the Secret of the same name out of other objects.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.status.friendlyDescription`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SecretTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SecretTemplateSpec `json:"spec"`

	// +optional
	Status SecretTemplateStatus `json:"status,omitzero"`
}

// SecretTemplateList is a list of SecretTemplates.
//
// +kubebuilder:object:root=true
type SecretTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretTemplate `json:"items"`
}

// SecretTemplateSpec lists the inputs, and says what to make of them.
type SecretTemplateSpec struct {
	// InputResources are read in order, from this namespace.
	InputResources []InputResource `json:"inputResources"`

	// ServiceAccountName is the account whose rights read the inputs. Without
	// one, they can only be Secrets.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// +optional
	Template *Template `json:"template,omitempty"`
}

// InputResource gives an object a name that expressions can use.
type InputResource struct {
	Name string   `json:"name"`
	Ref  InputRef `json:"ref"`
}

// InputRef names an object. Its name may hold expressions over earlier inputs.
type InputRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// Template is the Secret's content. Each text may hold $(JSONPath) expressions.
type Template struct {
	// Data's results are in base64.
	// +optional
	Data map[string]string `json:"data,omitempty"`

	// StringData's results are stored as they are, and outrank Data's.
	// +optional
	StringData map[string]string `json:"stringData,omitempty"`

	// +optional
	Type string `json:"type,omitempty"`

	// +optional
	Metadata secretgen.Metadata `json:"metadata,omitzero"`
}

// SecretTemplateStatus is what was last observed of a SecretTemplate.
type SecretTemplateStatus struct {
	secretgen.Status `json:",inline"`

	// Secret is set once the Secret has been written.
	// +optional
	Secret corev1.LocalObjectReference `json:"secret,omitzero"`

	// ObservedSecretResourceVersion is never set.
	// +optional
	ObservedSecretResourceVersion string `json:"observedSecretResourceVersion,omitempty"`
}
