package generators

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// VaultDynamicSecret gets what Vault answers to one request.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:resource:path=vaultdynamicsecrets,categories=external-secrets;external-secrets-generators
type VaultDynamicSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec VaultDynamicSecretSpec `json:"spec,omitzero"`
}

// VaultDynamicSecretList is a list of VaultDynamicSecrets.
//
// +kubebuilder:object:root=true
type VaultDynamicSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []VaultDynamicSecret `json:"items"`
}

// VaultDynamicSecretSpec describes the request.
type VaultDynamicSecretSpec struct {
	Provider externalsecrets.VaultProvider `json:"provider"`
	Path     string                        `json:"path"`
	// Method is GET, which is the default, LIST or DELETE. Any other is a write.
	// +optional
	Method string `json:"method,omitempty"`
	// Parameters is the body of a write.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
	// GetParameters is the query of a GET.
	// +optional
	GetParameters map[string][]string `json:"getParameters,omitempty"`
	// ResultType says whose members become the keys: those of the answer's data, of its auth, or of the whole answer.
	// +kubebuilder:validation:Enum=Data;Auth;Raw
	// +kubebuilder:default=Data
	// +optional
	ResultType string `json:"resultType,omitempty"`
	// +kubebuilder:default=false
	// +optional
	AllowEmptyResponse bool `json:"allowEmptyResponse,omitempty"`
	// Controller, unless empty, leaves the generator's users to the controller of that class.
	// +optional
	Controller string `json:"controller,omitempty"`
	// +optional
	RetrySettings *externalsecrets.RetrySettings `json:"retrySettings,omitempty"`
}
