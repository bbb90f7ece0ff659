package externalsecrets

// Data fills one key from a remote secret.
type Data struct {
	SecretKey string    `json:"secretKey"`
	RemoteRef RemoteRef `json:"remoteRef"`
	// SourceRef names another store. A generator is refused here.
	// +optional
	SourceRef *SourceRef `json:"sourceRef,omitempty"`
}

// DataFrom fills many keys, from one of Extract, Find and a generator.
type DataFrom struct {
	// Extract gives a key for each member of a JSON object.
	// +optional
	Extract *RemoteRef `json:"extract,omitempty"`
	// Find gives a key for each remote secret that matches.
	// +optional
	Find *Find `json:"find,omitempty"`
	// +optional
	SourceRef *SourceRef `json:"sourceRef,omitempty"`
	// Rewrite changes the keys, step by step. It takes the place of conversionStrategy.
	// +optional
	Rewrite []Rewrite `json:"rewrite,omitempty"`
}

// SourceRef names the store or the generator of one entry.
type SourceRef struct {
	// +optional
	StoreRef *StoreRef `json:"storeRef,omitempty"`
	// +optional
	GeneratorRef *GeneratorRef `json:"generatorRef,omitempty"`
}

// RemoteRef names a remote secret, or a part of one.
type RemoteRef struct {
	Key string `json:"key"`
	// Property is a member's name, or else a gjson path.
	// +optional
	Property string `json:"property,omitempty"`
	// +optional
	Version string `json:"version,omitempty"`
	// +optional
	MetadataPolicy MetadataPolicy `json:"metadataPolicy,omitempty"`

	Strategies `json:",inline"`
}

// Find chooses remote secrets.
type Find struct {
	// +optional
	Name *FindName `json:"name,omitempty"`
	// +optional
	Tags map[string]string `json:"tags,omitempty"`
	// Path is where the search begins.
	// +optional
	Path string `json:"path,omitempty"`

	Strategies `json:",inline"`
}

// FindName chooses remote secrets by their names.
type FindName struct {
	// RegExp must be found somewhere in the name.
	// +optional
	RegExp string `json:"regexp,omitempty"`
}

// Strategies say how what was read becomes keys and values.
type Strategies struct {
	// +optional
	ConversionStrategy ConversionStrategy `json:"conversionStrategy,omitempty"`
	// +optional
	DecodingStrategy DecodingStrategy `json:"decodingStrategy,omitempty"`
	// +optional
	NullBytePolicy NullBytePolicy `json:"nullBytePolicy,omitempty"`
}

// MetadataPolicy says whether a remote secret's tags are read in place of its value.
// +kubebuilder:validation:Enum=None;Fetch
type MetadataPolicy string

// FetchMetadata reads the tags.
const FetchMetadata MetadataPolicy = "Fetch"

// ConversionStrategy says what becomes of a character that a key cannot have.
// +kubebuilder:validation:Enum=Default;Unicode
type ConversionStrategy string

// The conversion strategies. An empty one is ConvertDefault.
const (
	ConvertDefault ConversionStrategy = "Default"
	ConvertUnicode ConversionStrategy = "Unicode"
)

// DecodingStrategy says how a value is encoded in the store.
// +kubebuilder:validation:Enum=None;Base64;Base64URL;Auto
type DecodingStrategy string

// The decoding strategies. An empty one is DecodeNone.
const (
	DecodeNone      DecodingStrategy = "None"
	DecodeBase64    DecodingStrategy = "Base64"
	DecodeBase64URL DecodingStrategy = "Base64URL"
	DecodeAuto      DecodingStrategy = "Auto"
)

// NullBytePolicy says whether a value may have a zero byte.
// +kubebuilder:validation:Enum=Ignore;Fail
type NullBytePolicy string

// FailOnNullByte refuses such a value.
const FailOnNullByte NullBytePolicy = "Fail"

// Rewrite is one step that changes keys.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type Rewrite struct {
	// +optional
	Regexp *RewriteRegexp `json:"regexp,omitempty"`
	// +optional
	Transform *RewriteTransform `json:"transform,omitempty"`
	// +optional
	Merge *RewriteMerge `json:"merge,omitempty"`
}

// RewriteRegexp replaces each match in each key.
type RewriteRegexp struct {
	Source string `json:"source"`
	// Target can name groups, as $1 or ${name}.
	Target string `json:"target"`
}

// RewriteTransform renders each new key from the old one, which is .value.
type RewriteTransform struct {
	Template string `json:"template"`
}

// RewriteMerge merges values that are JSON objects.
type RewriteMerge struct {
	// Strategy is Extract, which makes a key of each member, or JSON, which adds the merged object under Into.
	// +kubebuilder:validation:Enum=Extract;JSON
	// +kubebuilder:default=Extract
	// +optional
	Strategy string `json:"strategy,omitempty"`
	// +optional
	Into string `json:"into,omitempty"`
	// ConflictPolicy says whether two objects may have the same member.
	// +kubebuilder:validation:Enum=Error;Ignore
	// +kubebuilder:default=Error
	// +optional
	ConflictPolicy string `json:"conflictPolicy,omitempty"`
	// Priority lists the keys that are merged last, and so win.
	// +optional
	Priority []string `json:"priority,omitempty"`
	// PriorityPolicy says whether those keys must exist.
	// +kubebuilder:validation:Enum=Strict;IgnoreNotFound
	// +kubebuilder:default=Strict
	// +optional
	PriorityPolicy string `json:"priorityPolicy,omitempty"`
}
