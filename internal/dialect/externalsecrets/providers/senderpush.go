package providers

import (
	"fmt"
	"strings"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/store/webhook"
)

// senderPusher pushes to the providers webhook and fake, which take a value and nothing else.
type senderPusher struct{ PushStore }

func senderPusherOf(s PushStore) Pusher {
	if s.Spec.Webhook == nil && s.Spec.Fake == nil {
		return nil
	}
	return senderPusher{s}
}

func (p senderPusher) Target(entry push.Data) (Target, error) {
	target := Target{Key: entry.Match.RemoteRef.RemoteKey}
	if target.Key == "" {
		return Target{}, invalidPush("remoteKey is empty; give it a name")
	}
	if p.Spec.Webhook == nil {
		return target, nil
	}
	target.Settings = webhook.Settings{SecretKey: entry.Match.SecretKey}
	// With such a URL, entries that share a remoteKey go to different addresses, and are deleted one by one.
	if strings.Contains(p.Spec.Webhook.URL, "secretKey") {
		target.CanonicalKey = target.Key + "/" + entry.Match.SecretKey
	}
	return target, nil
}

func (senderPusher) Content(entry push.Data, source Source) (Content, error) {
	content := pushedBytes(entry, source).warnOfProperty(entry)
	if entry.Metadata != nil {
		content.Warnings = append(content.Warnings, fmt.Sprintf("the metadata for %.80q is ignored, as this provider takes none; remove it", entry.Match.RemoteRef.RemoteKey))
	}
	return content, nil
}

// warnOfProperty is for a provider that writes only whole secrets.
func (c Content) warnOfProperty(entry push.Data) Content {
	if remote := entry.Match.RemoteRef; remote.Property != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("the property of %.80q is ignored, as this provider writes only whole secrets; remove it", remote.RemoteKey))
	}
	return c
}
