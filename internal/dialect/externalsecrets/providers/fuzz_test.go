package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
)

// FuzzProperty tries a remoteRef's property in the way of each provider that has one of its own.
func FuzzProperty(f *testing.F) {
	for _, seed := range []string{"", "db", "db.user", "a.b", "text.inner", "text.missing", "plain.x", "list.#", "list.0|@this", "db.*"} {
		f.Add(seed)
	}
	const stored = `{"a.b":"s3cr-1","db":{"user":"s3cr-2"},"list":["s3cr-3"],"plain":"s3cr-4","text":"{\"inner\":\"s3cr-5\"}"}`
	version := store.Version{Payload: store.Payload{Bytes: sensitive.FromString(stored), Object: true}}
	f.Fuzz(func(t *testing.T, property string) {
		ref := api.RemoteRef{Key: "db", Property: property}
		for _, reader := range []Reader{vaultReader{}, gcpReader{}, azureReader{}, kubernetesReader{}} {
			value, valueErr := reader.Value(ref, version)
			if value.Len() > 2*len(stored) {
				t.Errorf("%T builds %d bytes of %q", reader, value.Len(), property)
			}
			members, membersErr := reader.Members(ref, version)
			// Keys are shown in status, as errors are.
			shown := fmt.Sprint(valueErr, membersErr, slices.Collect(maps.Keys(members)))
			if strings.Contains(shown, "s3cr") && !strings.Contains(property, "s3cr") {
				t.Errorf("%T shows a value: %s", reader, shown)
			}
		}
	})
}

func FuzzProviderSpec(f *testing.F) {
	f.Add(`{"vault":{"server":"https://vault.example.test","cache":{},"auth":{"gcp":{}}},"doppler":{},"aws":null}`)
	f.Add(`{"Vault":{},"webhook":{"auth":{"other":1}}}`)
	f.Add(`{"vault":[]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var provider, again api.Provider
		if json.Unmarshal([]byte(text), &provider) != nil {
			return
		}
		written, err := json.Marshal(provider)
		if err := errors.Join(err, json.Unmarshal(written, &again)); err != nil || len(again.Unsupported)+len(again.Ignored) > 0 {
			t.Errorf("of our own fields, %v and %v count as unknown: %v", again.Unsupported, again.Ignored, err)
		}
	})
}
