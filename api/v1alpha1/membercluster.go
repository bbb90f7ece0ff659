package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MemberCluster is another cluster that deliveries can reach. Its credential is
// in the system namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=keyward,scope=Cluster,shortName=member
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="the name must be at most 63 characters, with no dot"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type MemberCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MemberClusterSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status MemberClusterStatus `json:"status,omitzero"`
}

// MemberClusterList is a list of MemberClusters.
//
// +kubebuilder:object:root=true
type MemberClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MemberCluster `json:"items"`
}

// MemberClusterSpec says how to reach a member, and who may write what there.
//
// +kubebuilder:validation:XValidation:rule="has(self.kubeconfig) != has(self.endpoint)",message="set exactly one of kubeconfig and endpoint"
type MemberClusterSpec struct {
	// Kubeconfig is a Secret that holds one.
	// +optional
	Kubeconfig *KubeconfigRef `json:"kubeconfig,omitempty"`

	// Endpoint is an API server, with a token for it.
	// +optional
	Endpoint *Endpoint `json:"endpoint,omitempty"`

	// WatchNamespaces is the only namespaces to look at there, for a credential
	// that has rights in just those. By default all are watched.
	// +kubebuilder:validation:MaxItems=64
	// +listType=set
	// +optional
	WatchNamespaces []NamespaceName `json:"watchNamespaces,omitempty"`

	// AllowedNamespaces, of this cluster, may deliver to the member. By default none may.
	// +optional
	AllowedNamespaces *NamespaceSelection `json:"allowedNamespaces,omitempty"`

	// TargetNamespaces is where they may deliver to, by name or glob. {namespace}
	// stands for the delivery's own, which is the default.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	TargetNamespaces []TargetNamespace `json:"targetNamespaces,omitempty"`

	// CreateNamespaces has a missing namespace created when a delivery names it.
	// None is ever deleted.
	// +optional
	CreateNamespaces bool `json:"createNamespaces,omitempty"`

	// Restarts lets the hub restart the workloads there that have opted in, and follow
	// a change into its pods. The credential needs the rights that `keyward join --restarts` grants.
	// +optional
	Restarts bool `json:"restarts,omitempty"`

	// Tokens says what deliveries may do with service-account tokens there.
	// +optional
	Tokens TokenPermissions `json:"tokens,omitzero"`
}

// NamespaceName is the name of a namespace.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type NamespaceName string

// TargetNamespace is the name of a namespace, or a glob with *, ? and {namespace}.
// +kubebuilder:validation:MaxLength=80
// +kubebuilder:validation:Pattern=`^([-a-z0-9*?]|\{namespace\})+$`
type TargetNamespace string

// KubeconfigRef names a kubeconfig in a Secret.
type KubeconfigRef struct {
	Name ObjectName `json:"name"`

	// Key is by default kubeconfig, or else value, as Cluster API has it.
	// +optional
	Key Key `json:"key,omitempty"`

	// Context is by default the file's current one.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Context string `json:"context,omitempty"`
}

// Endpoint is an API server and a credential for it.
type Endpoint struct {
	// Server is its https URL.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https://[^\s@?#]+$`
	Server string `json:"server"`

	// TLSServerName is the name in the server's certificate, if that is not its host.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TLSServerName string `json:"tlsServerName,omitempty"`

	// Secret has the key token, and ca.crt unless the system's authorities will do.
	Secret LocalRef `json:"secret"`
}

// TokenPermissions go beyond minting tokens for accounts that Keyward created.
type TokenPermissions struct {
	// ExistingAccounts also mints them for any other account of a target namespace.
	// +optional
	ExistingAccounts bool `json:"existingAccounts,omitempty"`

	// Collect lets a delivery bring back the token of an account that Keyward created for it.
	// +optional
	Collect bool `json:"collect,omitempty"`
}

// MemberClusterStatus is what was last observed of a member.
type MemberClusterStatus struct {
	Status `json:",inline"`

	// Version is the member's Kubernetes version, when it last answered.
	// +optional
	Version string `json:"version,omitempty"`

	// HubID is this cluster's name in the copies there.
	// +optional
	HubID string `json:"hubID,omitempty"`
}

// ClusterSelection chooses the MemberClusters that match Names or Selector, less
// those that match Exclude.
//
// +kubebuilder:validation:XValidation:rule="has(self.names) || has(self.selector)",message="set names, selector or both"
type ClusterSelection struct {
	// Names lists members by name or glob.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Names []NamespacePattern `json:"names,omitempty"`

	// Selector chooses members by label. An empty one matches all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Exclude lists members to leave out, by name or glob.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Exclude []NamespacePattern `json:"exclude,omitempty"`
}

// TokenMode is how a service-account token reaches a member.
// +kubebuilder:validation:Enum=Mint;Share
type TokenMode string

// The token modes.
const (
	// TokenMint gives the member the account, and a Secret that it fills with a token of its own.
	TokenMint TokenMode = "Mint"
	// TokenShare gives it this cluster's token, in an Opaque Secret.
	TokenShare TokenMode = "Share"
)

// Collection brings each member's minted token back, as a kubeconfig.
type Collection struct {
	// Name begins the name of each Secret in this namespace. A dash and the member's name follow.
	// +kubebuilder:validation:MaxLength=180
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}
