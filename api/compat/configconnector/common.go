package configconnector

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Ref names another object, or a Google resource. It is never both.
type Ref struct {
	// +optional
	Name string `json:"name,omitempty"`

	// Namespace is that of the referring object if it is empty.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// External is the name of a Google resource.
	// +optional
	External string `json:"external,omitempty"`
}

// Status is the status that both kinds share.
type Status struct {
	// +optional
	Conditions []Condition `json:"conditions,omitempty"`

	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Condition is the outcome of the last pass. Its only type is Ready.
type Condition struct {
	// +optional
	Type string `json:"type,omitempty"`

	// +optional
	Status metav1.ConditionStatus `json:"status,omitempty"`

	// +optional
	Reason string `json:"reason,omitempty"`

	// +optional
	Message string `json:"message,omitempty"`

	// +optional
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}
