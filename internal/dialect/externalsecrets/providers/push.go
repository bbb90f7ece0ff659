package providers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/store"
)

// pushers has one function for each provider that can be pushed to. Each returns nil if the store names another.
var pushers = []func(PushStore) Pusher{
	vaultPusherOf,
	awsPusherOf,
	gcpPusherOf,
	azurePusherOf,
	kubernetesPusherOf,
	senderPusherOf,
}

// PushStore is a store as a PushSecret uses it.
type PushStore struct {
	Spec api.Provider
	// Reader knows how the provider spells keys.
	Reader Reader
	// Namespace is the PushSecret's.
	Namespace     string
	IsClusterWide bool
}

// PusherOf returns nil for a provider to which nothing can be pushed.
func PusherOf(s PushStore) Pusher {
	for _, pusherOf := range pushers {
		if pusher := pusherOf(s); pusher != nil {
			return pusher
		}
	}
	return nil
}

// Pusher translates a PushSecret's entries for one provider. Its methods do no I/O, and their errors are problems that hold no value.
//
// Entries with the same Target are written together, as one version. The Settings of the last that has metadata count,
// unless they are store.CumulativeSettings.
type Pusher interface {
	// Target says where an entry goes. It is all that a deletion has, as the source may be gone by then.
	Target(push.Data) (Target, error)
	// Content is what the entry writes there. The source has the entry's secretKey, if it names one.
	Content(push.Data, Source) (Content, error)
}

// Target is a remote secret, or one property of it.
type Target struct {
	// Key is what the store's client takes. CanonicalKey is as in pool.RemoteSecret, and may be empty.
	Key, CanonicalKey string
	// Property is empty for the whole secret, and must be for a client that is a store.Sender.
	Property string
	// IsPath says that the provider takes properties as paths into nested objects.
	IsPath bool
	// Settings name the operator's mark, if the provider has one. Without it, a secret or a
	// property that exists is taken over only if the PushSecret's status says that it was pushed.
	Settings store.Settings
	// Inputs are the objects of the PushSecret's namespace that Content needs besides the source.
	Inputs []kube.Ref
}

// Source is a Secret after its template and the entry's conversionStrategy have been applied.
type Source struct {
	Type                corev1.SecretType
	Labels, Annotations map[string]string
	Data                sensitive.Data
	// Inputs has each of the Target's.
	Inputs map[kube.Ref]*kube.Object
}

// Content is what one entry writes.
type Content struct {
	// Payload is the whole secret or, in Bytes, the property's value. store.ObjectOf puts the
	// properties together, so a provider that has nothing but text passes them through asText.
	Payload store.Payload
	// Settings, unless nil, take the place of the Target's.
	Settings store.Settings
	// Warnings hold no value.
	Warnings []string
}

// operatorsMark is on each remote secret that the operator may write.
var operatorsMark = store.Tag{Name: "managed-by", Value: "external-secrets"}

// keyOf returns what the client calls an entry's remote secret, for a provider that spells it as for a read.
func (s PushStore) keyOf(entry push.Data) (string, error) {
	location, err := s.Reader.Locate(api.RemoteRef{Key: entry.Match.RemoteRef.RemoteKey})
	return location.Key, err
}

// pathTarget is the Target for a provider that takes properties as paths.
func (s PushStore) pathTarget(entry push.Data, settings store.Settings) (Target, error) {
	key, err := s.keyOf(entry)
	target := Target{Key: key, Property: entry.Match.RemoteRef.Property, IsPath: true, Settings: settings}
	if err == nil && target.Property != "" {
		err = store.CheckPath(target.Property)
	}
	return target, err
}

// pushedBytes is what most providers push: the bytes of the entry's key, or else all keys as a JSON object of strings.
func pushedBytes(entry push.Data, source Source) Content {
	if key := entry.Match.SecretKey; key != "" {
		return Content{Payload: store.Payload{Bytes: source.Data[key]}}
	}
	var content Content
	texts := make(map[string]string, len(source.Data))
	for _, key := range slices.Sorted(maps.Keys(source.Data)) {
		texts[key] = string(source.Data[key].Reveal())
		if !utf8.ValidString(texts[key]) {
			content.Warnings = append(content.Warnings, binaryWarning(key))
		}
	}
	content.Payload = store.Payload{Bytes: plainJSON(texts), Object: true}
	return content
}

// asText is for content that goes into a JSON string. Each byte that is not UTF-8 becomes U+FFFD there.
func (c Content) asText(entry push.Data) Content {
	if b := c.Payload.Bytes.Reveal(); !utf8.Valid(b) {
		c.Payload.Bytes = sensitive.FromString(string(bytes.Runes(b)))
		c.Warnings = append(c.Warnings, binaryWarning(entry.Match.SecretKey))
	}
	return c
}

func binaryWarning(key string) string {
	return fmt.Sprintf("the key %.80q is not UTF-8 text, so it is damaged in JSON; encode it with b64enc in the template", key)
}

// plainJSON writes JSON as the operator does for a push: compact, with sorted keys, and with <, > and & as they are.
func plainJSON[T any](value T) sensitive.Value {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Callers pass only what JSON can hold.
	return sensitive.New(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
}

// The type of an entry's metadata.
const (
	metadataVersion = "kubernetes.external-secrets.io/v1alpha1"
	metadataKind    = "PushSecretMetadata"
)

// metadataSpec returns the spec of an entry's metadata, which is zero if it has none. An unknown field is an error.
func metadataSpec[T any](metadata *runtime.RawExtension) (T, error) {
	var envelope struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Spec       T      `json:"spec"`
	}
	if metadata == nil || len(metadata.Raw) == 0 {
		return envelope.Spec, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(metadata.Raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&envelope); err != nil {
		return envelope.Spec, invalidPush("metadata is not a %s for this provider, with the settings under spec: %v", metadataKind, err)
	}
	if envelope.APIVersion != metadataVersion || envelope.Kind != metadataKind {
		return envelope.Spec, invalidPush("metadata must have the apiVersion %s and the kind %s", metadataVersion, metadataKind)
	}
	return envelope.Spec, nil
}

func invalidPush(format string, args ...any) error {
	return problem.Stall(problem.InvalidSpec, format, args...)
}
