package v1alpha1

// StagedRotation replaces a root CA in stages, so that every client trusts the new root before any
// server uses it. Each stage waits for all copies, certificates and pods that follow the CA's Secret.
type StagedRotation struct {
	// Until is Unused by default, which waits for every running pod. RolledOut
	// waits only for the pods of workloads that have opted in to restarts.
	// +kubebuilder:validation:Enum=RolledOut;Unused
	// +optional
	Until string `json:"until,omitempty"`

	// Grace is how long each stage goes on after everything has caught up. The default is 1m.
	// +optional
	Grace Duration `json:"grace,omitempty"`

	// Max is when each stage times out, counted from its start. The default is 7d.
	// +optional
	Max Duration `json:"max,omitempty"`

	// OnTimeout is Proceed by default. Wait goes on waiting, except for
	// the other namespaces that get their certificates through signsFor.
	// +kubebuilder:validation:Enum=Proceed;Wait
	// +optional
	OnTimeout string `json:"onTimeout,omitempty"`
}

// The values of StagedRotation.OnTimeout.
const (
	OnTimeoutProceed = "Proceed"
	OnTimeoutWait    = "Wait"
)

// Stage is how far a staged rotation has come.
// +kubebuilder:validation:Enum=Publishing;Reissuing;Done
type Stage string

// The stages, in order.
const (
	// StagePublishing has both roots in the bundle, and the old one signs.
	StagePublishing Stage = "Publishing"
	// StageReissuing has both roots in the bundle, and the new one signs.
	StageReissuing Stage = "Reissuing"
	// StageDone has only the new root in the bundle.
	StageDone Stage = "Done"
)

// SigningRule lets some namespaces ask for certificates. A certificate must fit one rule in every
// respect, and what a rule does not list it does not allow. In its names, {namespace} is the namespace that asks.
type SigningRule struct {
	// Namespaces are the names or globs of those that may ask.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	Namespaces []NamespacePattern `json:"namespaces"`

	// DNSNames are patterns in which * is any part of one label, and a first label ** is one or more labels.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	DNSNames []string `json:"dnsNames,omitempty"`

	// IPAddresses are addresses, or ranges in CIDR notation.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=49
	// +listType=atomic
	// +optional
	IPAddresses []string `json:"ipAddresses,omitempty"`

	// URIs are patterns in which * is any part of one segment, and a last segment ** is one or more segments.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	URIs []string `json:"uris,omitempty"`

	// EmailAddresses are patterns with at most one * before the @, and a pattern of DNS names after it.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=254
	// +listType=atomic
	// +optional
	EmailAddresses []string `json:"emailAddresses,omitempty"`

	// CommonNames are patterns with at most one *. A common name that dnsNames allows needs none.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=128
	// +listType=atomic
	// +optional
	CommonNames []string `json:"commonNames,omitempty"`

	// Organizations are patterns with at most one *.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=128
	// +listType=atomic
	// +optional
	Organizations []string `json:"organizations,omitempty"`

	// Usages is only serverAuth by default.
	// +kubebuilder:validation:MaxItems=4
	// +kubebuilder:validation:items:Enum=serverAuth;clientAuth;codeSigning;emailProtection
	// +listType=set
	// +optional
	Usages []string `json:"usages,omitempty"`

	// MaxDuration is the longest duration. The default is 90d.
	// +optional
	MaxDuration Duration `json:"maxDuration,omitempty"`

	// AllowCA allows certificates that have isCA. Whoever has one can sign any name, whatever this rule says.
	// +optional
	AllowCA bool `json:"allowCA,omitempty"`
}
