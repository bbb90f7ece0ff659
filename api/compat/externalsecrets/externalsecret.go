package externalsecrets

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ExternalSecret makes a Secret from remote secrets and generators.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=es,categories=external-secrets
// +kubebuilder:printcolumn:name="StoreType",type=string,JSONPath=`.spec.secretStoreRef.kind`
// +kubebuilder:printcolumn:name="Store",type=string,JSONPath=`.spec.secretStoreRef.name`
// +kubebuilder:printcolumn:name="Refresh Interval",type=string,JSONPath=`.spec.refreshInterval`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Last Sync",type=date,JSONPath=`.status.refreshTime`
type ExternalSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="has(self.data) && size(self.data) > 0 || has(self.dataFrom) && size(self.dataFrom) > 0",message="either data or dataFrom must be set"
	// +kubebuilder:validation:XValidation:rule="!has(self.target) || !has(self.target.deletionPolicy) || !has(self.target.creationPolicy) || self.target.deletionPolicy != 'Delete' || self.target.creationPolicy in ['Owner', 'Orphan']",message="deletionPolicy Delete does not go with creationPolicy Merge, CreateOrMerge or None"
	// +kubebuilder:validation:XValidation:rule="!has(self.target) || !has(self.target.deletionPolicy) || !has(self.target.creationPolicy) || self.target.deletionPolicy != 'Merge' || self.target.creationPolicy != 'None'",message="deletionPolicy Merge does not go with creationPolicy None"
	// +kubebuilder:validation:XValidation:rule="!has(self.target) || !has(self.target.template) || !has(self.target.template.type) || self.target.template.type != 'bootstrap.kubernetes.io/token'",message="an ExternalSecret may not make a bootstrap token"
	// +optional
	Spec ExternalSecretSpec `json:"spec,omitzero"`
	// +optional
	Status ExternalSecretStatus `json:"status,omitzero"`
}

// ExternalSecretList is a list of ExternalSecrets.
//
// +kubebuilder:object:root=true
type ExternalSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ExternalSecret `json:"items"`
}

// ExternalSecretSpec says what to read, when, and which Secret to make of it.
type ExternalSecretSpec struct {
	// SecretStoreRef is the store of each entry that names none.
	// +optional
	SecretStoreRef StoreRef `json:"secretStoreRef,omitzero"`

	// +kubebuilder:default={creationPolicy:Owner,deletionPolicy:Retain}
	// +optional
	Target Target `json:"target,omitzero"`

	// RefreshPolicy is Periodic if it is empty.
	// +optional
	RefreshPolicy RefreshPolicy `json:"refreshPolicy,omitempty"`
	// RefreshInterval is the time between refreshes under Periodic. With 0 there is only the first.
	// +kubebuilder:default="1h0m0s"
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
	// SyncWindows holds back the refreshes that the interval brings.
	// +optional
	SyncWindows *SyncWindows `json:"syncWindows,omitempty"`

	// Data gives one key for each entry. It wins over DataFrom.
	// +optional
	Data []Data `json:"data,omitempty"`
	// DataFrom gives many keys for each entry. A later entry wins.
	// +optional
	DataFrom []DataFrom `json:"dataFrom,omitempty"`
}

// StoreRefs returns each reference to a store. One may come more than once.
func (s *ExternalSecretSpec) StoreRefs() (refs []StoreRef) {
	if s.SecretStoreRef.Name != "" {
		refs = append(refs, s.SecretStoreRef)
	}
	add := func(source *SourceRef) {
		if source != nil && source.StoreRef != nil {
			refs = append(refs, *source.StoreRef)
		}
	}
	for _, entry := range s.Data {
		add(entry.SourceRef)
	}
	for _, entry := range s.DataFrom {
		add(entry.SourceRef)
	}
	return refs
}

// RefreshPolicy says when remote secrets are read again.
// +kubebuilder:validation:Enum=Periodic;OnChange;CreatedOnce
type RefreshPolicy string

// The refresh policies.
const (
	RefreshPeriodic    RefreshPolicy = "Periodic"
	RefreshOnChange    RefreshPolicy = "OnChange"
	RefreshCreatedOnce RefreshPolicy = "CreatedOnce"
)

// SyncWindows is the times at which timed refreshes are allowed, or denied.
type SyncWindows struct {
	// +kubebuilder:validation:Enum=allow;deny
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinItems=1
	Windows []SyncWindow `json:"windows"`
}

// SyncWindow opens at each time of a schedule.
type SyncWindow struct {
	// Schedule is five cron fields, or a form such as @daily.
	Schedule string   `json:"schedule"`
	Duration Duration `json:"duration"`
}

// Target describes the Secret.
type Target struct {
	// Name is the ExternalSecret's own if it is empty.
	// +optional
	Name string `json:"name,omitempty"`
	// +kubebuilder:default=Owner
	// +optional
	CreationPolicy CreationPolicy `json:"creationPolicy,omitempty"`
	// +kubebuilder:default=Retain
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// +optional
	Immutable bool `json:"immutable,omitempty"`
	// +optional
	Template *Template `json:"template,omitempty"`
	// Manifest asks for a target that is not a Secret. Keyward refuses it.
	// +optional
	Manifest *Manifest `json:"manifest,omitempty"`
}

// Manifest is the kind of a target that is not a Secret.
type Manifest struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// CreationPolicy says whether the Secret is created, and whether other writers' keys stay in it.
// +kubebuilder:validation:Enum=Owner;Orphan;Merge;CreateOrMerge;None
type CreationPolicy string

// The creation policies.
const (
	CreateOwner   CreationPolicy = "Owner"
	CreateOrphan  CreationPolicy = "Orphan"
	CreateMerge   CreationPolicy = "Merge"
	CreateOrMerge CreationPolicy = "CreateOrMerge"
	CreateNone    CreationPolicy = "None"
)

// DeletionPolicy says what happens when a remote secret is not found.
// +kubebuilder:validation:Enum=Retain;Merge;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionRetain DeletionPolicy = "Retain"
	DeletionMerge  DeletionPolicy = "Merge"
	DeletionDelete DeletionPolicy = "Delete"
)

// ExternalSecretStatus is the outcome of the last refresh.
type ExternalSecretStatus struct {
	// RefreshTime is when the last refresh that succeeded began.
	// +nullable
	// +optional
	RefreshTime metav1.Time `json:"refreshTime,omitzero"`
	// SyncedResourceVersion stands for the generation, labels and annotations that the object had then.
	// +optional
	SyncedResourceVersion string `json:"syncedResourceVersion,omitempty"`
	// Binding names the Secret.
	// +optional
	Binding corev1.LocalObjectReference `json:"binding,omitzero"`
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`
}
