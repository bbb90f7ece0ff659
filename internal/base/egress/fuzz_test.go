package egress

import (
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"slices"
	"testing"
)

func FuzzPlainPath(f *testing.F) {
	for _, seed := range []string{"team/db", "a/../b", "a//b", "%2e%2e", "a?b", "é;x", "a\\b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !PlainPath(text) {
			return
		}
		parsed, err := url.Parse("https://vault.example.test/v1/" + text)
		if err != nil || path.Clean(parsed.Path) != "/v1/"+text {
			t.Errorf("%q leads to %v, %v", text, parsed, err)
		}
	})
}

func elementsOf(document any) (count int) {
	children, _ := document.([]any)
	if object, isObject := document.(map[string]any); isObject {
		children = slices.Collect(maps.Values(object))
	}
	for _, child := range children {
		count += 1 + elementsOf(child)
	}
	return count
}

func FuzzCountElements(f *testing.F) {
	for _, seed := range []string{`{"a":[1,2,{}],"b":null}`, `["\\",1,"\"",2]`, `[[[0]]]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var document any
		if count := CountElements(text); json.Unmarshal(text, &document) == nil && count < elementsOf(document) {
			t.Errorf("%s is counted as %d elements", text, count)
		}
	})
}
