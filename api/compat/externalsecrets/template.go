package externalsecrets

import corev1 "k8s.io/api/core/v1"

// Template renders a Secret's data and metadata from the keys that were read.
type Template struct {
	// EngineVersion must be v2.
	// +kubebuilder:default=v2
	// +optional
	EngineVersion string `json:"engineVersion,omitempty"`
	// +optional
	Type corev1.SecretType `json:"type,omitempty"`
	// MergePolicy is Replace, for only the rendered keys, or Merge, which puts them over those that were read.
	// +kubebuilder:validation:Enum=Replace;Merge
	// +kubebuilder:default=Replace
	// +optional
	MergePolicy string `json:"mergePolicy,omitempty"`
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`
	// Data has a template for each key. It wins over TemplateFrom.
	// +optional
	Data map[string]string `json:"data,omitempty"`
	// +optional
	TemplateFrom []TemplateFrom `json:"templateFrom,omitempty"`
}

// TemplateMetadata has a template for each label and annotation.
type TemplateMetadata struct {
	Metadata `json:",inline"`
	// Finalizers are added to the Secret, and never removed.
	// +optional
	Finalizers []string `json:"finalizers,omitempty"`
}

// TemplateFrom takes templates from a ConfigMap, a Secret or a text.
type TemplateFrom struct {
	// +optional
	ConfigMap *TemplateRef `json:"configMap,omitempty"`
	// +optional
	Secret *TemplateRef `json:"secret,omitempty"`
	// Literal renders to a YAML map of keys and values.
	// +optional
	Literal *string `json:"literal,omitempty"`
	// Target is Data, Annotations or Labels.
	// +kubebuilder:default=Data
	// +optional
	Target string `json:"target,omitempty"`
	// +optional
	ValuesDecodingStrategy DecodingStrategy `json:"valuesDecodingStrategy,omitempty"`
}

// TemplateRef names keys of an object in the same namespace.
type TemplateRef struct {
	Name  string         `json:"name"`
	Items []TemplateItem `json:"items"`
}

// TemplateItem is one key that holds a template.
type TemplateItem struct {
	Key string `json:"key"`
	// TemplateAs is Values, which renders to the key of the same name, or KeysAndValues, which renders to a YAML map.
	// +kubebuilder:validation:Enum=Values;KeysAndValues
	// +kubebuilder:default=Values
	// +optional
	TemplateAs string `json:"templateAs,omitempty"`
}
