package push

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"keyward.dev/keyward/api/compat/externalsecrets"
)

// PushSecret writes the keys of Secrets to secret managers.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=ps,categories=external-secrets
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last Sync",type=date,JSONPath=`.status.refreshTime`
type PushSecret struct { //nolint:revive // The type's name is the kind.
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec Spec `json:"spec,omitzero"`
	// +optional
	Status Status `json:"status,omitzero"`
}

// PushSecretList is a list of PushSecrets.
//
// +kubebuilder:object:root=true
type PushSecretList struct { //nolint:revive // The type's name is the kind.
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PushSecret `json:"items"`
}

// Spec says what to push, and where.
type Spec struct {
	Selector Selector `json:"selector"`
	// SecretStoreRefs chooses the stores. Each gets all of Data.
	SecretStoreRefs []StoreRef `json:"secretStoreRefs"`

	// RefreshInterval is the time between checks of the remote secrets.
	// +kubebuilder:default="1h0m0s"
	// +optional
	RefreshInterval externalsecrets.Duration `json:"refreshInterval,omitempty"`
	// UpdatePolicy is Replace, or IfNotExists, which never changes a remote value.
	// +kubebuilder:validation:Enum=Replace;IfNotExists
	// +kubebuilder:default=Replace
	// +optional
	UpdatePolicy string `json:"updatePolicy,omitempty"`
	// DeletionPolicy is None, or Delete, which removes what was pushed when it is no longer asked for.
	// +kubebuilder:validation:Enum=None;Delete
	// +kubebuilder:default=None
	// +optional
	DeletionPolicy string `json:"deletionPolicy,omitempty"`

	// Template adds keys to those of the source.
	// +optional
	Template *externalsecrets.Template `json:"template,omitempty"`
	// +optional
	Data []Data `json:"data,omitempty"`
	// +optional
	DataTo []DataTo `json:"dataTo,omitempty"`
}

// Selector chooses the source.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Selector struct {
	// +optional
	Secret *SecretSelector `json:"secret,omitempty"`
	// +optional
	GeneratorRef *externalsecrets.GeneratorRef `json:"generatorRef,omitempty"`
}

// SecretSelector chooses Secrets of the same namespace.
type SecretSelector struct {
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// StoreRef chooses stores of one kind, by name or by labels.
type StoreRef struct {
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// +kubebuilder:validation:Enum=SecretStore;ClusterSecretStore
	// +kubebuilder:default=SecretStore
	// +optional
	Kind string `json:"kind,omitempty"`
}

// Data pushes one key, or all keys as one JSON object.
type Data struct {
	Match Match `json:"match"`
	// Metadata is a PushSecretMetadata, whose spec depends on the provider.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Metadata *runtime.RawExtension `json:"metadata,omitempty"`
	// +kubebuilder:default=None
	// +optional
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
}

// ConversionStrategy says whether sequences such as _U002f_ in the source's keys are turned back into characters.
// +kubebuilder:validation:Enum=None;ReverseUnicode
type ConversionStrategy string

// Match pairs a key with a remote secret.
type Match struct {
	// SecretKey is empty for all keys.
	// +optional
	SecretKey string    `json:"secretKey,omitempty"`
	RemoteRef RemoteRef `json:"remoteRef"`
}

// RemoteRef names a remote secret, or one member of it.
type RemoteRef struct {
	RemoteKey string `json:"remoteKey"`
	// +optional
	Property string `json:"property,omitempty"`
}

// DataTo pushes each key that matches to a remote secret of its own, or all of them to RemoteKey.
type DataTo struct {
	// StoreRef chooses among the stores of secretStoreRefs.
	// +optional
	StoreRef *StoreRef `json:"storeRef,omitempty"`
	// +optional
	Match *KeyMatch `json:"match,omitempty"`
	// +optional
	RemoteKey string `json:"remoteKey,omitempty"`
	// Rewrite names the remote secrets, by regexp or transform.
	// +optional
	Rewrite []externalsecrets.Rewrite `json:"rewrite,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Metadata *runtime.RawExtension `json:"metadata,omitempty"`
	// +kubebuilder:default=None
	// +optional
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
}

// KeyMatch chooses keys of the source.
type KeyMatch struct {
	// +optional
	RegExp string `json:"regexp,omitempty"`
}

// Status is the outcome of the last push.
type Status struct {
	// +nullable
	// +optional
	RefreshTime metav1.Time `json:"refreshTime,omitzero"`
	// +optional
	SyncedResourceVersion string `json:"syncedResourceVersion,omitempty"`
	// SyncedPushSecrets has what was pushed, by KIND/STORE and then by REMOTEKEY or REMOTEKEY/PROPERTY.
	// +optional
	SyncedPushSecrets map[string]map[string]Data `json:"syncedPushSecrets,omitempty"`
	// +optional
	Conditions []externalsecrets.Condition `json:"conditions,omitempty"`
}
