package configconnector

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretManagerSecretVersion is a payload of a secret in Google Secret Manager.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=gcp,shortName=gcpsecretmanagersecretversion;gcpsecretmanagersecretversions
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Status Age",type=date,JSONPath=`.status.conditions[?(@.type=="Ready")].lastTransitionTime`
type SecretManagerSecretVersion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SecretManagerSecretVersionSpec `json:"spec,omitzero"`

	// +optional
	Status SecretManagerSecretVersionStatus `json:"status,omitzero"`
}

// SecretManagerSecretVersionList is a list of SecretManagerSecretVersions.
//
// +kubebuilder:object:root=true
type SecretManagerSecretVersionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretManagerSecretVersion `json:"items"`
}

// SecretManagerSecretVersionSpec is how the version should be.
type SecretManagerSecretVersionSpec struct {
	// SecretRef names the SecretManagerSecret, or projects/P/secrets/S.
	// +optional
	SecretRef *Ref `json:"secretRef,omitempty"`

	// +optional
	SecretData *SecretData `json:"secretData,omitempty"`

	// Enabled is true if it is not set.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// ResourceID is the number of a version to take over.
	// +optional
	ResourceID string `json:"resourceID,omitempty"`

	// DeletionPolicy is DELETE, which is the default, DISABLE or ABANDON.
	// +optional
	DeletionPolicy string `json:"deletionPolicy,omitempty"`

	// IsSecretDataBase64 says that the data is decoded before it is stored.
	// +optional
	IsSecretDataBase64 *bool `json:"isSecretDataBase64,omitempty"`
}

// SecretData is the payload. One field is set.
type SecretData struct {
	// +optional
	Value *string `json:"value,omitempty"`

	// +optional
	ValueFrom *ValueSource `json:"valueFrom,omitempty"`
}

// ValueSource says where the payload comes from.
type ValueSource struct {
	// +optional
	SecretKeyRef *SecretKeyRef `json:"secretKeyRef,omitempty"`
}

// SecretKeyRef names one key of a Secret in the same namespace.
type SecretKeyRef struct {
	Name string `json:"name"`

	Key string `json:"key"`
}

// SecretManagerSecretVersionStatus is what was last observed of a SecretManagerSecretVersion.
type SecretManagerSecretVersionStatus struct {
	Status `json:",inline"`

	// Name is the version's name, with the project's number.
	// +optional
	Name string `json:"name,omitempty"`

	// Version is the bare number.
	// +optional
	Version string `json:"version,omitempty"`

	// +optional
	CreateTime string `json:"createTime,omitempty"`

	// +optional
	DestroyTime string `json:"destroyTime,omitempty"`

	// ExternalRef is the version's name, with the project's ID.
	// +optional
	ExternalRef string `json:"externalRef,omitempty"`

	// +optional
	ObservedState *VersionObservedState `json:"observedState,omitempty"`
}

// VersionObservedState is the version as Google has it.
type VersionObservedState struct {
	// +optional
	Name string `json:"name,omitempty"`

	// +optional
	CreateTime string `json:"createTime,omitempty"`

	// +optional
	DestroyTime string `json:"destroyTime,omitempty"`

	// +optional
	ScheduledDestroyTime string `json:"scheduledDestroyTime,omitempty"`

	// +optional
	ClientSpecifiedPayloadChecksum *bool `json:"clientSpecifiedPayloadChecksum,omitempty"`

	// +optional
	CustomerManagedEncryption *EncryptionStatus `json:"customerManagedEncryption,omitempty"`

	// +optional
	ReplicationStatus *ReplicationStatus `json:"replicationStatus,omitempty"`
}

// ReplicationStatus says where the payload is kept.
type ReplicationStatus struct {
	// +optional
	Automatic *AutomaticStatus `json:"automatic,omitempty"`

	// +optional
	UserManaged *UserManagedStatus `json:"userManaged,omitempty"`
}

// AutomaticStatus describes a payload whose locations Google chose.
type AutomaticStatus struct {
	// +optional
	CustomerManagedEncryption *EncryptionStatus `json:"customerManagedEncryption,omitempty"`
}

// UserManagedStatus describes a payload in listed locations.
type UserManagedStatus struct {
	// +optional
	Replicas []ReplicaStatus `json:"replicas,omitempty"`
}

// ReplicaStatus describes the payload in one location.
type ReplicaStatus struct {
	// +optional
	Location string `json:"location,omitempty"`

	// +optional
	CustomerManagedEncryption *EncryptionStatus `json:"customerManagedEncryption,omitempty"`
}

// EncryptionStatus names the key version that encrypted a payload.
type EncryptionStatus struct {
	// +optional
	KMSKeyVersionName string `json:"kmsKeyVersionName,omitempty"`
}
