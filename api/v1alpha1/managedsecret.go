package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ManagedSecret makes and keeps the Secret of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=keyward,shortName=msec
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Next Rotation",type=string,JSONPath=`.status.nextRotation`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.notAfter`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ManagedSecret struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ManagedSecretSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ManagedSecretStatus `json:"status,omitzero"`
}

// ManagedSecretList is a list of ManagedSecrets.
//
// +kubebuilder:object:root=true
type ManagedSecretList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ManagedSecret `json:"items"`
}

// ManagedSecretSpec is a set of named values and the shape of their Secret.
//
// +kubebuilder:validation:XValidation:rule="(has(self.values) && size(self.values) > 0) || (has(self.template) && has(self.template.data) && size(self.template.data) > 0)",message="set at least one value, or template.data"
type ManagedSecretSpec struct {
	// Values are the named values. Each has one source and a life of its own.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule=`self.all(name, size(name) <= 200 && name.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))`,message="a value's name must be a valid Secret key of at most 200 characters: letters, digits, '-', '_' and '.'"
	// +optional
	Values map[string]Value `json:"values,omitempty"`

	// Template shapes the Secret.
	// +optional
	Template Template `json:"template,omitzero"`

	// Adopt takes over a Secret that already has this name, and keeps the
	// values found in it. Without it, such a Secret is left alone and reported.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// DeletionPolicy says whether the Secret and its ledger outlive this object.
	// After Retain, a re-created object carries on with the same values.
	// +kubebuilder:default=Retain
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// OnLoss says what happens when the Secret and its ledger are both gone.
	// +kubebuilder:default=Fail
	// +optional
	OnLoss LossPolicy `json:"onLoss,omitempty"`

	// MovedFrom is the ManagedSecret that this one was. It carries on with that one's
	// generated values. This acts once, and can stay in the manifest.
	// +optional
	MovedFrom *MovedFrom `json:"movedFrom,omitempty"`

	// SignsFor lets other namespaces get certificates from the CA in this object's Secret. They never get its key.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	SignsFor []SigningRule `json:"signsFor,omitempty"`
}

// MovedFrom names a ManagedSecret, which may have been deleted.
type MovedFrom struct {
	// Name is its name.
	Name ObjectName `json:"name"`

	// Namespace is this object's own by default. Another must consent, with its
	// annotation keyward.dev/allow-moves-to.
	// +optional
	Namespace NamespaceName `json:"namespace,omitempty"`
}

// LossPolicy says what happens to a generated value that cannot be recovered.
// +kubebuilder:validation:Enum=Fail;Regenerate
type LossPolicy string

// The loss policies.
const (
	LossPolicyFail       LossPolicy = "Fail"
	LossPolicyRegenerate LossPolicy = "Regenerate"
)

// Template is the shape of a produced Secret.
type Template struct {
	// Type is the Secret's type. The default is Opaque.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Type string `json:"type,omitempty"`

	// Metadata is put on the Secret as written; it is not templated.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	// Data maps each key to a Go template over the values. Without it, each
	// value is published under its own name.
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:validation:XValidation:rule=`self.all(key, size(key) <= 253 && key.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))`,message="a key must be at most 253 letters, digits, '-', '_' and '.'"
	// +optional
	Data map[string]TemplateText `json:"data,omitempty"`

	// MergePolicy set to Merge adds the keys of data to those that the values have
	// without it, and data wins where both have a key. The default is Replace.
	// +optional
	MergePolicy MergePolicy `json:"mergePolicy,omitempty"`

	// Immutable makes the Secret immutable. Keyward then changes it by deleting and
	// creating it, and a running pod does not see the change.
	// +optional
	Immutable bool `json:"immutable,omitempty"`
}

// MergePolicy says whether the keys of a template are the only ones.
// +kubebuilder:validation:Enum=Replace;Merge
type MergePolicy string

// The merge policies.
const (
	MergePolicyReplace MergePolicy = "Replace"
	MergePolicyMerge   MergePolicy = "Merge"
)

// TemplateText is a Go template.
// +kubebuilder:validation:MaxLength=262144
type TemplateText string

// TemplateMetadata is the labels and annotations of a produced Secret.
type TemplateMetadata struct {
	// Labels are put on the Secret.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the Secret.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// ManagedSecretStatus is what was last observed of a ManagedSecret.
type ManagedSecretStatus struct {
	Status `json:",inline"`

	// SecretUID identifies the Secret, so that it is still recognised after its
	// annotations have been wiped.
	// +optional
	SecretUID types.UID `json:"secretUID,omitempty"`

	// NextRotation is the earliest nextRotation among the values.
	// +optional
	NextRotation metav1.Time `json:"nextRotation,omitzero"`

	// NotAfter is the earliest notAfter among the values.
	// +optional
	NotAfter metav1.Time `json:"notAfter,omitzero"`

	// Values describes each generated value that has been stored.
	// +listType=map
	// +listMapKey=name
	// +optional
	Values []ValueStatus `json:"values,omitempty"`

	// RemoteValues describes each value that is pulled from a store, or has its home in one.
	// +listType=map
	// +listMapKey=name
	// +optional
	RemoteValues []RemoteValueStatus `json:"remoteValues,omitempty"`

	// Refreshes answers the requests for a refresh that the object's annotations have.
	// +listType=atomic
	// +optional
	Refreshes []RefreshStatus `json:"refreshes,omitempty"`
}

// ValueStatus describes a generated value without revealing it.
type ValueStatus struct {
	// Name is the value's, in the spec.
	Name string `json:"name"`

	// Revision is that of the value's last change. Revisions count the changes to
	// any value of the object, from 1.
	// +optional
	Revision int64 `json:"revision,omitempty"`

	// Since is when this revision was stored.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// ChangePending is true when the generator's parameters were edited after
	// the value was made. They take effect at the next rotation.
	// +optional
	ChangePending bool `json:"changePending,omitempty"`

	// History lists the revisions of its former values that the ledger keeps.
	// +listType=atomic
	// +optional
	History []int64 `json:"history,omitempty"`

	// NextRotation is when it will be rotated or renewed.
	// +optional
	NextRotation metav1.Time `json:"nextRotation,omitzero"`

	// NotAfter is when a certificate, token or lease expires.
	// +optional
	NotAfter metav1.Time `json:"notAfter,omitzero"`

	// PreviousUntil is when the former value stops being published, at the latest.
	// +optional
	PreviousUntil metav1.Time `json:"previousUntil,omitzero"`

	// Rollout is how far this revision has spread, for a value whose keepPrevious or staged rotation waits for that.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// Account is set for a value that is an account.
	// +optional
	Account *AccountStatus `json:"account,omitempty"`
}

// RolloutState is where a rollout stands.
// +kubebuilder:validation:Enum=Waiting;Finished;TimedOut
type RolloutState string

// The states of a rollout.
const (
	RolloutWaiting  RolloutState = "Waiting"
	RolloutFinished RolloutState = "Finished"
	RolloutTimedOut RolloutState = "TimedOut"
)

// RolloutStatus says what a rotation is waiting for.
type RolloutStatus struct {
	State RolloutState `json:"state"`

	// Stage is set for the staged rotation of a root CA.
	// +optional
	Stage Stage `json:"stage,omitempty"`
	// StageUntil is when the stage will end as things are now.
	// +optional
	StageUntil metav1.Time `json:"stageUntil,omitzero"`
	// Queued says that another staged rotation follows this one.
	// +optional
	Queued bool `json:"queued,omitempty"`

	// WaitingFor lists the first of the copies and workloads that are behind, of Behind in all.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	WaitingFor []string `json:"waitingFor,omitempty"`
	// Behind counts all that are waited for.
	// +optional
	Behind int32 `json:"behind,omitempty"`

	// Holders lists the first of the other workloads whose pods may still have a former value, of HolderCount in all.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Holders []string `json:"holders,omitempty"`
	// HolderCount counts those workloads.
	// +optional
	HolderCount int32 `json:"holderCount,omitempty"`

	// Unchecked says which consumers Keyward could not look at.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Unchecked []string `json:"unchecked,omitempty"`

	// Finished is when the last of those that are waited for had caught up.
	// +optional
	Finished metav1.Time `json:"finished,omitzero"`
}
