package providers

import (
	"encoding/json"
	"strconv"
	"strings"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/webhook"
)

// webhookReader leaves an entry's property to the store's templates. The operator ignores metadataPolicy.
type webhookReader struct{}

func (webhookReader) Locate(ref api.RemoteRef) (Location, error) {
	return Location{Key: ref.Key, Version: webhook.Version(ref.Version, ref.Property)}, nil
}

func (webhookReader) Value(_ api.RemoteRef, v store.Version) (sensitive.Value, error) {
	if v.Fields.Len() == 0 {
		return v.Payload.Bytes, nil
	}
	var chosen any
	_ = json.Unmarshal(v.Fields.Reveal(), &chosen) // The client has encoded it.
	for {
		switch value := chosen.(type) {
		case []any:
			if len(value) == 0 {
				return sensitive.Value{}, problem.Retry(problem.KeyMissing, "the store's JSONPath gives an empty list; check it, and the key and property")
			}
			chosen = value[0]
		case float64:
			return sensitive.FromString(strconv.FormatFloat(value, 'f', 0, 64)), nil
		default:
			return decodedText(value), nil
		}
	}
}

func (webhookReader) Members(_ api.RemoteRef, v store.Version) (sensitive.Data, error) {
	object := v.Fields
	if object.Len() == 0 {
		object = v.Payload.Bytes
	}
	var inner *string
	if json.Unmarshal(object.Reveal(), &inner) == nil && inner != nil {
		// A string may hold the object.
		object = sensitive.FromString(*inner)
	}
	if strings.TrimSpace(string(object.Reveal())) == "null" {
		return nil, problem.Stall(problem.InvalidSource, "what it holds is null, so it has no keys to extract; check the key")
	}
	return decodedTexts(object)
}

var errWebhookCannotList = invalidEntry("the provider webhook cannot list its secrets; use extract, or name each key")

func (webhookReader) Search(api.Find) (Search, error) { return Search{}, errWebhookCannotList }

func (webhookReader) Found(api.Find, []pool.Match) (sensitive.Data, error) {
	return nil, errWebhookCannotList
}
