package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Annotations that users set.
const (
	// AnnotationAcceptFrom, on a Namespace, lists the namespaces (names or
	// globs, separated by commas) that may deliver into it.
	AnnotationAcceptFrom = "keyward.dev/accept-from"

	// AnnotationAllowMovesTo, on a Namespace, lists the namespaces whose ManagedSecrets may take its
	// values with movedFrom. An entry is NAMESPACE, or NAME=NAMESPACE for one object. Both may be globs.
	AnnotationAllowMovesTo = "keyward.dev/allow-moves-to"

	// AnnotationFillFrom, on a user's own Secret or ConfigMap, names the
	// delivery or its source (namespace/name) whose keys may be merged into it.
	AnnotationFillFrom = "keyward.dev/fill-from"

	// AnnotationRotate, on a ManagedSecret or a secretgen generator, asks for a
	// rotation or a rollback. Each token is honoured once.
	AnnotationRotate = "keyward.dev/rotate"

	// AnnotationRefresh, on a ManagedSecret, has its remote values read now. Each
	// new text is answered once, in status.refreshes.
	AnnotationRefresh = "keyward.dev/refresh"

	// AnnotationRestart, set to "true" on a Deployment, StatefulSet, DaemonSet or Argo
	// Rollout, has it rolled when a key that it reads changes.
	AnnotationRestart = "keyward.dev/restart-on-change"

	// AnnotationRestartWindow is when that may begin, in place of the controller's window.
	AnnotationRestartWindow = "keyward.dev/restart-window"

	// AnnotationRestartAfter, on a workload, lists those that must have rolled first, as
	// [NAMESPACE/][KIND/]NAME between commas.
	AnnotationRestartAfter = "keyward.dev/restart-after"

	// AnnotationRunOnChange, set to "true" on a CronJob that has opted in, has a Job started when a key that it reads changes.
	AnnotationRunOnChange = "keyward.dev/run-on-change"

	// AnnotationRereadsFiles, set to "true" on a pod, says that its programs read mounted
	// files again when those change. It then has a new value without a restart.
	AnnotationRereadsFiles = "keyward.dev/rereads-files"
)

// Condition types, as kstatus reads them.
const (
	// ConditionReady is true when every target holds the current value.
	ConditionReady = "Ready"

	// ConditionStalled is present, and true, while a person has to act.
	ConditionStalled = "Stalled"
)

// DeletionPolicy says what deleting an object does to what it wrote.
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyRetain DeletionPolicy = "Retain"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// ObjectName is the name of a Secret, ConfigMap or ServiceAccount.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName string

// Key is a key of a Secret or ConfigMap.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$`
type Key string

// Duration is a time such as 90d or 1h30m, in days, hours, minutes and seconds.
// +kubebuilder:validation:MinLength=2
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$`
type Duration string

// Status is the part of status that every kind has.
type Status struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, and Stalled while a person has to act.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
