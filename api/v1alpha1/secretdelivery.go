package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SecretDelivery keeps copies of a Secret or ConfigMap in other places.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=keyward,shortName=sdel
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Current",type=integer,JSONPath=`.status.targets.current`
// +kubebuilder:printcolumn:name="Wanted",type=integer,JSONPath=`.status.targets.wanted`
// +kubebuilder:printcolumn:name="Skipped",type=integer,JSONPath=`.status.targets.skipped`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type SecretDelivery struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SecretDeliverySpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status SecretDeliveryStatus `json:"status,omitzero"`
}

// SecretDeliveryList is a list of SecretDeliveries.
//
// +kubebuilder:object:root=true
type SecretDeliveryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SecretDelivery `json:"items"`
}

// SecretDeliverySpec says what is copied, and where to.
type SecretDeliverySpec struct {
	// Source is the object to copy, in this namespace.
	Source Source `json:"source"`

	// Keys chooses and renames keys. By default all are copied as they are.
	// +optional
	Keys KeyProjection `json:"keys,omitzero"`

	// CopyMetadata chooses labels and annotations of the source to copy. By
	// default none are. The marks of deployment and replication tools never are.
	// +optional
	CopyMetadata MetadataProjection `json:"copyMetadata,omitzero"`

	// To lists the destinations, which add up.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	To []Destination `json:"to"`

	// DeletionPolicy says whether the copies in clusters outlive this object. The default
	// is Delete. A copy that stops being selected is removed under either.
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Suspend leaves the copies as they are. A namespace that withdraws its
	// consent still has its copy removed.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Source names the object that a delivery copies.
type Source struct {
	// Kind is that of the source, and of its copies.
	// +kubebuilder:default=Secret
	// +kubebuilder:validation:Enum=Secret;ConfigMap
	// +optional
	Kind string `json:"kind,omitempty"`

	Name ObjectName `json:"name"`
}

// KeyProjection chooses and renames keys. Every name is a key of the source.
type KeyProjection struct {
	// Include lists the only keys to copy, as names or globs.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Include []KeyPattern `json:"include,omitempty"`

	// Exclude lists keys to leave out, as names or globs. It outranks Include.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Exclude []KeyPattern `json:"exclude,omitempty"`

	// Rename maps a key of the source to its name in the copies.
	// +kubebuilder:validation:MaxProperties=256
	// +kubebuilder:validation:XValidation:rule=`self.all(key, size(key) <= 253 && key.matches('^[.]?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$'))`,message="a key must be at most 253 letters, digits, '-', '_' and '.'"
	// +optional
	Rename map[string]Key `json:"rename,omitempty"`
}

// KeyPattern is a key, or a glob with * and ?.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9*?]+$`
type KeyPattern string

// MetadataProjection chooses labels and annotations by name or glob.
type MetadataProjection struct {
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Labels []MetadataPattern `json:"labels,omitempty"`

	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Annotations []MetadataPattern `json:"annotations,omitempty"`
}

// MetadataPattern is the name of a label or annotation, or a glob with * and ?.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^[-._/a-zA-Z0-9*?]+$`
type MetadataPattern string

// Destination is one set of places that get a copy.
//
// +kubebuilder:validation:XValidation:rule="(has(self.namespaces) || has(self.clusters)) != has(self.store)",message="set namespaces, clusters or both, or else store"
// +kubebuilder:validation:XValidation:rule="has(self.clusters) ? !has(self.attachTo) : !(has(self.tokens) || has(self.collect))",message="tokens and collect are for clusters, and attachTo is not"
// +kubebuilder:validation:XValidation:rule="!(has(self.collect) && has(self.tokens) && self.tokens == 'Share')",message="only a minted token can be collected"
// +kubebuilder:validation:XValidation:rule="!has(self.store) || !(has(self.name) || has(self.attachTo))",message="name and attachTo are for namespaces, not for a store"
type Destination struct {
	// Clusters chooses members.
	// +optional
	Clusters *ClusterSelection `json:"clusters,omitempty"`

	// Namespaces chooses namespaces of those members, or else of this cluster.
	// On a member the default is the delivery's own.
	// +optional
	Namespaces *NamespaceSelection `json:"namespaces,omitempty"`

	// Store is a secret in a secret manager.
	// +optional
	Store *StoreDestination `json:"store,omitempty"`

	// Name is the name of the copies. The default is the source's.
	// +optional
	Name ObjectName `json:"name,omitempty"`

	// AttachTo lists ServiceAccounts, by name or glob, whose imagePullSecrets get
	// the copy in their namespace.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	AttachTo []KeyPattern `json:"attachTo,omitempty"`

	// Tokens says how a service-account token reaches members. The default is Mint.
	// +optional
	Tokens TokenMode `json:"tokens,omitempty"`

	// Collect brings each member's minted token back to this namespace.
	// +optional
	Collect *Collection `json:"collect,omitempty"`
}

// NamespaceSelection chooses the namespaces that match Names or Selector, less
// those that match Exclude.
//
// +kubebuilder:validation:XValidation:rule="has(self.names) || has(self.selector)",message="set names, selector or both"
type NamespaceSelection struct {
	// Names lists namespaces by name or glob.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Names []NamespacePattern `json:"names,omitempty"`

	// Selector chooses namespaces by label. An empty one matches all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Exclude lists namespaces to leave out, by name or glob.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Exclude []NamespacePattern `json:"exclude,omitempty"`
}

// NamespacePattern is the name of a namespace, or a glob with * and ?.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$`
type NamespacePattern string

// SecretDeliveryStatus is what was last observed of a SecretDelivery.
type SecretDeliveryStatus struct {
	Status `json:",inline"`

	// Targets counts the copies.
	// +optional
	Targets *TargetCounts `json:"targets,omitempty"`

	// Published lists the remote secrets that have been written, and their versions.
	// +listType=atomic
	// +optional
	Published []PublishedStatus `json:"published,omitempty"`

	// Problems lists the first targets, by name, that are not as they should be.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Problems []TargetProblem `json:"problems,omitempty"`
}

// TargetCounts sums up the targets of a delivery.
type TargetCounts struct {
	// Wanted is the number of copies that there should be.
	Wanted int32 `json:"wanted"`

	// Current is the number of those that hold the current value.
	Current int32 `json:"current"`

	// Skipped is the number of selected namespaces and members that get no copy: those that
	// are terminating, or that only match a pattern and have not consented.
	Skipped int32 `json:"skipped"`
}

// TargetProblem says what is wrong with one target.
type TargetProblem struct {
	// Target is the copy, as namespace/name and any member; or a member; or a store and a key.
	Target string `json:"target"`
	// Reason is as in conditions.
	Reason string `json:"reason"`
	// Message names the cause and the remedy.
	Message string `json:"message"`
}
