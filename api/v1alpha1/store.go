package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionLoginPaused is on a store while Keyward holds back logins that could
// lock its identity out. It carries that pause over a restart.
const ConditionLoginPaused = "LoginPaused"

// ConditionBackedUp is on the ClusterStore that --backup-store names. It is true while every generated value is in that store.
const ConditionBackedUp = "BackedUp"

// Store is a secret manager that its own namespace can use, with credentials from there.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=keyward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Store struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="!(has(self.gcp) && has(self.gcp.auth.ambient)) && !(has(self.aws) && has(self.aws.auth.ambient))",message="only a ClusterStore can use the controller's own identity"
	// +kubebuilder:validation:XValidation:rule="!(has(self.azure) && has(self.azure.auth.ambient))",message="only a ClusterStore can use the controller's own identity"
	Spec StoreSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status Status `json:"status,omitzero"`
}

// StoreList is a list of Stores.
//
// +kubebuilder:object:root=true
type StoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Store `json:"items"`
}

// ClusterStore is a secret manager that an administrator offers to namespaces.
// Its credentials and accounts are in the system namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=keyward,scope=Cluster
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterStoreSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status Status `json:"status,omitzero"`
}

// ClusterStoreList is a list of ClusterStores.
//
// +kubebuilder:object:root=true
type ClusterStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterStore `json:"items"`
}

// StoreSpec says which secret manager to use, and as whom.
//
// +kubebuilder:validation:XValidation:rule="[has(self.vault), has(self.gcp), has(self.aws), has(self.azure)].exists_one(set, set)",message="set exactly one of vault, gcp, aws and azure"
type StoreSpec struct {
	// Vault is a KV engine of Vault or OpenBao.
	// +optional
	Vault *VaultStore `json:"vault,omitempty"`

	// GCP is Google Secret Manager.
	// +optional
	GCP *GCPStore `json:"gcp,omitempty"`

	// AWS is AWS Secrets Manager or Parameter Store.
	// +optional
	AWS *AWSStore `json:"aws,omitempty"`

	// Azure is Azure Key Vault.
	// +optional
	Azure *AzureStore `json:"azure,omitempty"`
}

// ClusterStoreSpec adds who may use the store, and for what.
//
// +kubebuilder:validation:XValidation:rule="has(self.azure) || !has(self.keyPrefix) || !self.keyPrefix.contains('{namespace}--')",message="only for azure can {namespace} in keyPrefix be followed by --"
// +kubebuilder:validation:XValidation:rule="!has(self.azure) || !has(self.keyPrefix) || !self.keyPrefix.matches('[/_.]')",message="Azure's names cannot hold /, _ or a dot; use a keyPrefix such as {namespace}--"
type ClusterStoreSpec struct {
	StoreSpec `json:",inline"`

	// AllowedNamespaces may use the store. By default none may.
	// +optional
	AllowedNamespaces *NamespaceSelection `json:"allowedNamespaces,omitempty"`

	// KeyPrefix goes before every key. {namespace} stands for the user's, and must
	// be followed by /, _ or a dot, so that no namespace's prefix begins another's.
	// Azure's names cannot hold those, so there it is followed by --, and a namespace with -- in its name is refused.
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[-_./a-zA-Z0-9]*(\{namespace\}([/_.]|--)[-_./a-zA-Z0-9]*)?$`
	// +optional
	KeyPrefix string `json:"keyPrefix,omitempty"`
}

// StoreKey names a secret in a store.
type StoreKey struct {
	// Kind is Store, of this namespace, or ClusterStore.
	// +kubebuilder:default=Store
	// +kubebuilder:validation:Enum=Store;ClusterStore
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name is the store's.
	Name ObjectName `json:"name"`

	// Key is the secret's name or path there. It is required, except in a value that has find.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Key string `json:"key,omitempty"`
}

// Ambient is the controller's own cloud identity. Only a ClusterStore, or a ManagedSecret in the system namespace, can use it.
type Ambient struct{}
