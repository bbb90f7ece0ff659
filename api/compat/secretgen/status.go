// Package secretgen holds what the two API groups of Carvel's
// secretgen-controller have in common.
//
// +kubebuilder:object:generate=true
package secretgen

import corev1 "k8s.io/api/core/v1"

// The condition types. Exactly one is present, and it is always true.
const (
	ReconcileSucceeded = "ReconcileSucceeded"
	ReconcileFailed    = "ReconcileFailed"
)

// Status is the status that all seven kinds share.
type Status struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +optional
	Conditions []Condition `json:"conditions,omitempty"`

	// +optional
	FriendlyDescription string `json:"friendlyDescription,omitempty"`
}

// Condition is the outcome of the last pass.
type Condition struct {
	// +optional
	Type string `json:"type,omitempty"`

	// +optional
	Status corev1.ConditionStatus `json:"status,omitempty"`

	// +optional
	Reason string `json:"reason,omitempty"`

	// +optional
	Message string `json:"message,omitempty"`
}

// Metadata is the labels and annotations of a template.
type Metadata struct {
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
