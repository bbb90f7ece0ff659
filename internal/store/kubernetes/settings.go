package kubernetes

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// Settings are the store.Settings of a Secret.
type Settings struct {
	// Namespace, unless empty, replaces the client's.
	Namespace string
	// Type, unless empty, is what the Secret must have. A new one is Opaque by default.
	Type corev1.SecretType
	// Labels and Annotations are added to the Secret's. With ReplacesMetadata its others are removed.
	// Names under keyward.dev/ are neither set nor removed, since they give orders to Keyward or record its work.
	Labels, Annotations map[string]string
	ReplacesMetadata    bool
}

// Configure implements store.Settings.
func (s Settings) Configure(c store.Client) (store.Client, error) {
	client, isKubernetes := c.(*Client)
	if !isKubernetes {
		return nil, problem.Stall(problem.InvalidStore, "the store is not a Kubernetes cluster, and cannot take the settings of one")
	}
	configured := *client
	configured.settings = s
	configured.mark = pushedMark
	if s.Namespace != "" {
		if !isNamespace(s.Namespace) {
			return nil, problem.Stall(problem.InvalidSpec, "%.80q is not the name of a namespace; correct it", s.Namespace)
		}
		configured.namespace = s.Namespace
	}
	return &configured, nil
}

// After implements store.CumulativeSettings.
func (s Settings) After(earlier store.Settings) store.Settings {
	first, isKubernetes := earlier.(Settings)
	if !isKubernetes || s.ReplacesMetadata {
		return s
	}
	s.Labels = union(first.Labels, s.Labels)
	s.Annotations = union(first.Annotations, s.Annotations)
	s.ReplacesMetadata = first.ReplacesMetadata
	return s
}

// union takes the later value for a name that both have.
func union(earlier, later map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, earlier)
	maps.Copy(all, later)
	return all
}

// applyTo reports whether it has changed the Secret.
func (s Settings) applyTo(secret *corev1.Secret) (changed bool) {
	labels, annotations := s.merge(secret.Labels, s.Labels), s.merge(secret.Annotations, s.Annotations)
	changed = !maps.Equal(labels, secret.Labels) || !maps.Equal(annotations, secret.Annotations)
	secret.Labels, secret.Annotations = labels, annotations
	return changed
}

func (s Settings) merge(present, wanted map[string]string) map[string]string {
	merged := map[string]string{}
	for name, value := range present {
		if !s.ReplacesMetadata || strings.HasPrefix(name, kube.Domain) {
			merged[name] = value
		}
	}
	for name, value := range wanted {
		if !strings.HasPrefix(name, kube.Domain) {
			merged[name] = value
		}
	}
	return merged
}
