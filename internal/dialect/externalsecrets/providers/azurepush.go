package providers

import (
	"strings"
	"time"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store/azure"
)

// azureMetadata is the spec of an entry's metadata.
type azureMetadata struct {
	ExpirationDate string            `json:"expirationDate"`
	ContentType    string            `json:"contentType"`
	Tags           map[string]string `json:"tags"`
}

type azurePusher struct{}

func azurePusherOf(s PushStore) Pusher {
	if s.Spec.AzureKV == nil {
		return nil
	}
	return azurePusher{}
}

func (azurePusher) Target(entry push.Data) (Target, error) {
	key := entry.Match.RemoteRef.RemoteKey
	if kind, _, hasKind := strings.Cut(key, "/"); hasKind && (kind == "cert" || kind == "key") {
		return Target{}, problem.Stall(problem.Unsupported, "Keyward does not import %s/ objects such as %.80q into Key Vault; push the value as a secret, or leave this to the operator", kind, key)
	}
	name := strings.TrimPrefix(key, "secret/")
	return Target{Key: name, CanonicalKey: strings.ToLower(name), Settings: azure.Settings{Tag: operatorsMark}}, nil
}

func (azurePusher) Content(entry push.Data, source Source) (Content, error) {
	metadata, err := metadataSpec[azureMetadata](entry.Metadata)
	if err != nil {
		return Content{}, err
	}
	settings := azure.Settings{Tag: operatorsMark, Tags: metadata.Tags, ContentType: metadata.ContentType}
	if metadata.ExpirationDate != "" {
		if settings.Expires, err = time.Parse(time.RFC3339, metadata.ExpirationDate); err != nil {
			return Content{}, invalidPush("metadata.spec.expirationDate must be a time such as 2030-12-31T23:59:59Z; correct it")
		}
	}
	content := pushedBytes(entry, source).asText(entry).warnOfProperty(entry)
	content.Settings = settings
	return content, nil
}
