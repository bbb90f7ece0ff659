package generator

import (
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/secretgen"
)

// SecretTemplate shapes a generator's Secret.
type SecretTemplate struct {
	// Metadata is laid over the generator's own labels and annotations.
	// +optional
	Metadata secretgen.Metadata `json:"metadata,omitzero"`

	// Type replaces the kind's default Secret type.
	// +optional
	Type corev1.SecretType `json:"type,omitempty"`

	// StringData replaces all default keys. $(name) stands for a generated part.
	// +optional
	StringData map[string]string `json:"stringData,omitempty"`
}
