package providers

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/kubernetes"
)

// The merge policies of a push to Kubernetes. Only a target's can be ignoreMetadata.
const (
	mergeMetadata   = "Merge"
	replaceMetadata = "Replace"
	ignoreMetadata  = "Ignore"
)

// operatorsBookkeeping would make a pushed Secret look like the target of an ExternalSecret.
var operatorsBookkeeping = glob.List{"reconcile.external-secrets.io/*"}

// kubernetesMetadata is the spec of an entry's metadata.
type kubernetesMetadata struct {
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	SourceMergePolicy string            `json:"sourceMergePolicy"`
	TargetMergePolicy string            `json:"targetMergePolicy"`
	RemoteNamespace   string            `json:"remoteNamespace"`
}

type kubernetesPusher struct{ PushStore }

func kubernetesPusherOf(s PushStore) Pusher {
	if s.Spec.Kubernetes == nil {
		return nil
	}
	return kubernetesPusher{s}
}

func (p kubernetesPusher) metadataOf(entry push.Data) (kubernetesMetadata, error) {
	metadata, err := metadataSpec[kubernetesMetadata](entry.Metadata)
	switch {
	case err != nil:
	case metadata.RemoteNamespace != "" && !p.IsClusterWide:
		err = invalidPush("metadata.spec.remoteNamespace works only with a ClusterSecretStore; leave it out")
	case !slices.Contains([]string{"", mergeMetadata, replaceMetadata}, metadata.SourceMergePolicy):
		err = invalidPush("metadata.spec.sourceMergePolicy must be Merge or Replace")
	case !slices.Contains([]string{"", mergeMetadata, replaceMetadata, ignoreMetadata}, metadata.TargetMergePolicy):
		err = invalidPush("metadata.spec.targetMergePolicy must be Merge, Replace or Ignore")
	}
	return metadata, err
}

func (p kubernetesPusher) Target(entry push.Data) (Target, error) {
	remote := entry.Match.RemoteRef
	if entry.Match.SecretKey != "" && remote.Property == "" {
		return Target{}, invalidPush("the key %.80q needs a property, which is its key in the Secret %.80q; give it one", entry.Match.SecretKey, remote.RemoteKey)
	}
	metadata, err := p.metadataOf(entry)
	if err != nil {
		return Target{}, err
	}
	target := Target{Key: remote.RemoteKey, Property: remote.Property, Settings: kubernetes.Settings{Namespace: metadata.RemoteNamespace}}
	if namespace := metadata.RemoteNamespace; namespace != "" && namespace != remoteNamespaceOf(p.Spec.Kubernetes) {
		target.CanonicalKey = namespace + "/" + remote.RemoteKey
	}
	return target, nil
}

func (p kubernetesPusher) Content(entry push.Data, source Source) (Content, error) {
	metadata, err := p.metadataOf(entry)
	if err != nil {
		return Content{}, err
	}
	content := Content{Payload: store.ObjectOf(source.Data)}
	if entry.Match.RemoteRef.Property != "" {
		content = pushedBytes(entry, source)
	}
	settings := kubernetes.Settings{
		Namespace: metadata.RemoteNamespace, Type: cmp.Or(source.Type, corev1.SecretTypeOpaque),
		ReplacesMetadata: metadata.TargetMergePolicy == replaceMetadata,
	}
	if metadata.TargetMergePolicy != ignoreMetadata {
		settings.Labels = metadata.over(source.Labels, metadata.Labels)
		settings.Annotations = metadata.over(source.Annotations, metadata.Annotations)
	}
	content.Settings = settings
	return content, nil
}

// over leaves behind what means something only on the source. That includes kubectl's copy of the whole Secret.
func (m kubernetesMetadata) over(ofSource, ofEntry map[string]string) map[string]string {
	merged := map[string]string{}
	if m.SourceMergePolicy != replaceMetadata {
		maps.Copy(merged, ofSource)
		maps.DeleteFunc(merged, func(name, _ string) bool { return spec.IsSourceOnly(name) || operatorsBookkeeping.Match(name) })
	}
	maps.Copy(merged, ofEntry)
	return merged
}
