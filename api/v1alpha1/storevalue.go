package v1alpha1

// StoreValue follows a secret in a store, or all that a search finds there.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.property) && has(self.allProperties) && self.allProperties)",message="set property or allProperties, not both"
// +kubebuilder:validation:XValidation:rule="has(self.key) != has(self.find)",message="set exactly one of key and find"
// +kubebuilder:validation:XValidation:rule="!has(self.find) || !has(self.version)",message="find follows the current versions, and cannot have version"
// +kubebuilder:validation:XValidation:rule="!has(self.rename) || has(self.find) || (has(self.allProperties) && self.allProperties)",message="rename needs find or allProperties"
type StoreValue struct {
	StoreKey `json:",inline"`

	// Find takes each secret that it finds as a part of the value, and by default as a key of the Secret.
	// +optional
	Find *Find `json:"find,omitempty"`

	// Property takes one property of a JSON object: the one of that very name, or else
	// the one at that path, such as db.primary.password. By default the value is the whole secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Property string `json:"property,omitempty"`

	// AllProperties takes each property of a JSON object as a part of the value,
	// and by default as a key of the Secret.
	// +optional
	AllProperties bool `json:"allProperties,omitempty"`

	// Rename changes the names of the parts that find or allProperties gives.
	// +optional
	Rename *Renames `json:"rename,omitempty"`

	// Decode decodes the value, or each of its parts. By default it is taken as it is.
	// +optional
	Decode Decoding `json:"decode,omitempty"`

	// Version pins a version. By default the current one is followed.
	// +kubebuilder:validation:Pattern=`^[-_a-zA-Z0-9]{1,64}$`
	// +optional
	Version string `json:"version,omitempty"`

	// RefreshInterval is how often it is read. The default is 5m.
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
}

// Find chooses secrets in a store. A secret must meet all of it. Names are
// relative to a ClusterStore's keyPrefix.
type Find struct {
	// Prefix is how their names begin, such as apps/shop/. Folders are searched at all depths.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// Pattern is an RE2 expression to look for in their names. Use ^ and $ to match all of a name.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Pattern string `json:"pattern,omitempty"`

	// Tags are the tags, labels or custom metadata that they have, with these very values.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Tags map[string]TagValue `json:"tags,omitempty"`
}

// TagValue is the value of a tag in a store.
// +kubebuilder:validation:MaxLength=512
type TagValue string

// Renames are applied in order, each to the result of the one before.
// +kubebuilder:validation:MaxItems=16
// +listType=atomic
type Renames []Rename

// Rename replaces each match of an expression in a name.
type Rename struct {
	// From is an RE2 expression.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	From string `json:"from"`

	// To is the replacement, in which ${1} and ${name} stand for the groups of From. By default the match is removed.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	To string `json:"to,omitempty"`
}

// Decoding is how a value is written in a store. Padding is optional, and line breaks are skipped.
// +kubebuilder:validation:Enum=Base64;Base64URL
type Decoding string

// The decodings.
const (
	DecodingBase64    Decoding = "Base64"
	DecodingBase64URL Decoding = "Base64URL"
)

// RemoteValueStatus says which remote version a value has.
type RemoteValueStatus struct {
	// Name is the value's, in the spec.
	Name string `json:"name"`

	// Version is the store's own name for it. It is absent with find, and is "current" in a store that has no versions.
	// +optional
	Version string `json:"version,omitempty"`

	// Found counts the secrets that find has found.
	// +optional
	Found int32 `json:"found,omitempty"`

	// Matches lists the first of those.
	// +kubebuilder:validation:MaxItems=20
	// +listType=atomic
	// +optional
	Matches []MatchStatus `json:"matches,omitempty"`
}

// MatchStatus is one secret that find has found.
type MatchStatus struct {
	// Key is its name in the store, relative to a ClusterStore's keyPrefix.
	Key string `json:"key"`

	// Version is the one that the value has.
	// +optional
	Version string `json:"version,omitempty"`
}

// RefreshStatus is the answer to a request to read the remote values now.
type RefreshStatus struct {
	// Token is the request's.
	Token string `json:"token"`

	// Failure says why the Secret was not current after the reads. It is absent if all went well.
	// +optional
	Failure string `json:"failure,omitempty"`
}

// Home is where a generated value is agreed on with other clusters.
//
// +kubebuilder:validation:XValidation:rule="has(self.key)",message="key is required"
type Home struct {
	StoreKey `json:",inline"`

	// RefreshInterval is how often it is read. The default is 5m.
	// +optional
	RefreshInterval Duration `json:"refreshInterval,omitempty"`
}
