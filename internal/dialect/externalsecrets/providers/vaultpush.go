package providers

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/vault"
)

// vaultPusher pushes to Vault and OpenBao.
type vaultPusher struct{ PushStore }

func vaultPusherOf(s PushStore) Pusher {
	if s.Spec.Vault == nil && s.Spec.OpenBao == nil {
		return nil
	}
	return vaultPusher{s}
}

func (p vaultPusher) Target(entry push.Data) (Target, error) {
	key, err := p.keyOf(entry)
	return Target{Key: key, Property: entry.Match.RemoteRef.Property, Settings: vault.Settings{Tag: operatorsMark}}, err
}

func (vaultPusher) Content(entry push.Data, source Source) (Content, error) {
	content := pushedBytes(entry, source)
	if entry.Metadata != nil {
		content.Warnings = append(content.Warnings, fmt.Sprintf("the metadata for %.80q is ignored, as Vault takes none; remove it", entry.Match.RemoteRef.RemoteKey))
	}
	if entry.Match.RemoteRef.Property != "" {
		return content.asText(entry), nil
	}
	text := content.Payload.Bytes.Reveal()
	if egress.CountElements(text) > egress.MaxElements {
		return Content{}, problem.Stall(problem.TooLarge, "the value has more than %d JSON elements; split it", egress.MaxElements)
	}
	// Numbers pass through float64 here, as they do in the operator. The decoder's error is dropped, because it quotes its input.
	var object map[string]any
	if json.Unmarshal(text, &object) != nil || object == nil {
		return Content{}, problem.Wait(problem.InvalidSource, "the key %q does not hold a JSON object, and Vault stores nothing else; name a property for it", entry.Match.SecretKey)
	}
	if !utf8.Valid(text) {
		content.Warnings = append(content.Warnings, binaryWarning(entry.Match.SecretKey))
	}
	content.Payload = store.Payload{Bytes: plainJSON(object), Object: true}
	return content, nil
}
