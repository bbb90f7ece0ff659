package policy

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// PropagationPolicy sends objects of its own namespace to members.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=pp,categories=karmada-io
// +kubebuilder:printcolumn:name="Conflict-Resolution",type=string,JSONPath=`.spec.conflictResolution`
// +kubebuilder:printcolumn:name="Priority",type=string,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PropagationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
}

// PropagationPolicyList is a list of PropagationPolicies.
//
// +kubebuilder:object:root=true
type PropagationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PropagationPolicy `json:"items"`
}

// ClusterPropagationPolicy sends objects of any namespace to members.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cpp,categories=karmada-io
// +kubebuilder:printcolumn:name="Conflict-Resolution",type=string,JSONPath=`.spec.conflictResolution`
// +kubebuilder:printcolumn:name="Priority",type=string,JSONPath=`.spec.priority`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterPropagationPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec"`
}

// ClusterPropagationPolicyList is a list of ClusterPropagationPolicies.
//
// +kubebuilder:object:root=true
type ClusterPropagationPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterPropagationPolicy `json:"items"`
}

// Spec is that of both kinds.
type Spec struct {
	// ResourceSelectors choose the templates. Any one may match.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4096
	ResourceSelectors []ResourceSelector `json:"resourceSelectors"`

	// Placement chooses the members. By default that is all.
	// +optional
	Placement Placement `json:"placement,omitzero"`

	// Priority decides between policies that match a template which none has claimed.
	// +kubebuilder:default=0
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Preemption takes templates that it names from policies of lower rank.
	// +kubebuilder:default=Never
	// +kubebuilder:validation:Enum=Always;Never
	// +optional
	Preemption string `json:"preemption,omitempty"`

	// ConflictResolution says what becomes of an object that has the name on a member.
	// +kubebuilder:default=Abort
	// +kubebuilder:validation:Enum=Abort;Overwrite
	// +optional
	ConflictResolution string `json:"conflictResolution,omitempty"`

	// PreserveResourcesOnDeletion keeps the copies that would be deleted.
	// +optional
	PreserveResourcesOnDeletion bool `json:"preserveResourcesOnDeletion,omitempty"`

	// Suspension pauses creates and updates. Deletes go through.
	// +optional
	Suspension Suspension `json:"suspension,omitzero"`

	// ActivationPreference is not served: a policy that sets it sends nothing.
	// +kubebuilder:validation:Enum=Lazy
	// +optional
	ActivationPreference string `json:"activationPreference,omitempty"`

	// DependentOverrides is not served: a policy that sets it sends nothing.
	// +optional
	DependentOverrides []string `json:"dependentOverrides,omitempty"`

	// SchedulerName must be the default, or the policy sends nothing.
	// +kubebuilder:default=default-scheduler
	// +optional
	SchedulerName string `json:"schedulerName,omitempty"`

	// PropagateDeps has no effect.
	// +optional
	PropagateDeps bool `json:"propagateDeps,omitempty"`

	// Association has no effect.
	// +optional
	Association bool `json:"association,omitempty"`

	// Failover has no effect.
	// +optional
	Failover *runtime.RawExtension `json:"failover,omitempty"`

	// SchedulePriority has no effect.
	// +optional
	SchedulePriority *runtime.RawExtension `json:"schedulePriority,omitempty"`
}

// ResourceSelector matches by name, or else by label, or else every object of the kind.
type ResourceSelector struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +optional
	Name string `json:"name,omitempty"`
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
}

// Placement chooses members.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.clusterAffinity) && has(self.clusterAffinities))",message="set clusterAffinity or clusterAffinities, not both"
type Placement struct {
	// +optional
	ClusterAffinity *ClusterAffinity `json:"clusterAffinity,omitempty"`

	// ClusterAffinities are tried in order. The first that has a member is used.
	// +kubebuilder:validation:MaxItems=256
	// +optional
	ClusterAffinities []ClusterAffinityTerm `json:"clusterAffinities,omitempty"`

	// +optional
	ClusterTolerations []corev1.Toleration `json:"clusterTolerations,omitempty"`

	// SpreadConstraints is not served: a policy that sets it sends nothing.
	// +optional
	SpreadConstraints []runtime.RawExtension `json:"spreadConstraints,omitempty"`

	// WorkloadAffinity is not served: a policy that sets it sends nothing.
	// +optional
	WorkloadAffinity *runtime.RawExtension `json:"workloadAffinity,omitempty"`

	// ReplicaScheduling has no effect.
	// +optional
	ReplicaScheduling *runtime.RawExtension `json:"replicaScheduling,omitempty"`
}

// ClusterAffinity matches the members that pass every filter which is set.
type ClusterAffinity struct {
	// +optional
	ClusterNames []string `json:"clusterNames,omitempty"`
	// +optional
	Exclude []string `json:"exclude,omitempty"`
	// +optional
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// +optional
	FieldSelector *FieldSelector `json:"fieldSelector,omitempty"`
}

// ClusterAffinityTerm is one of several groups of members.
type ClusterAffinityTerm struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	AffinityName    string `json:"affinityName"`
	ClusterAffinity `json:",inline"`

	// OverflowAffinities has no effect.
	// +optional
	OverflowAffinities []runtime.RawExtension `json:"overflowAffinities,omitempty"`
}

// FieldSelector tests a member's provider, region and zone, with In and NotIn.
type FieldSelector struct {
	// +optional
	MatchExpressions []corev1.NodeSelectorRequirement `json:"matchExpressions,omitempty"`
}

// Suspension is for all members, or for some.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters))",message="set dispatching or dispatchingOnClusters, not both"
type Suspension struct {
	// +optional
	Dispatching bool `json:"dispatching,omitempty"`
	// +optional
	DispatchingOnClusters *SuspendedClusters `json:"dispatchingOnClusters,omitempty"`
}

// SuspendedClusters names members.
type SuspendedClusters struct {
	// +optional
	ClusterNames []string `json:"clusterNames,omitempty"`
}
