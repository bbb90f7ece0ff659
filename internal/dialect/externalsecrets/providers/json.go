package providers

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// property returns what a gjson path leads to, trying it first with its dots taken literally. An empty
// path gives the payload. The error is as for store.FirstPath.
func property(payload sensitive.Value, path string) (sensitive.Value, error) {
	return firstPath(payload, path, strings.ReplaceAll(path, ".", `\.`), path)
}

// firstPath is property for a provider that tries other spellings of the path, or the same in another order.
func firstPath(payload sensitive.Value, path string, spellings ...string) (sensitive.Value, error) {
	if path == "" {
		return payload, nil
	}
	found, err := store.FirstPath(payload, path, spellings...)
	if err != nil {
		return sensitive.Value{}, err
	}
	return textOf(found), nil
}

// textOf gives a string without its quotes, nothing for null, and objects and lists as they are stored.
func textOf(found gjson.Result) sensitive.Value { return sensitive.FromString(found.String()) }

// rawMembers returns the members of a JSON object, each as it is stored. The decoder's error is dropped, because it quotes its input.
func rawMembers(object sensitive.Value) (members map[string]json.RawMessage, _ error) {
	if egress.CountElements(object.Reveal()) > egress.MaxElements {
		return nil, problem.Stall(problem.TooLarge, "the secret has more than %d JSON elements; split it", egress.MaxElements)
	}
	if json.Unmarshal(object.Reveal(), &members) != nil {
		return nil, problem.Stall(problem.InvalidSource, "what it holds is not a JSON object, so it has no keys to extract; read it with an entry of data")
	}
	return members, nil
}

// members is what dataFrom.extract makes of a JSON object: strings lose their quotes, null is empty, and the rest is as it is stored.
func members(object sensitive.Value) (sensitive.Data, error) {
	raw, err := rawMembers(object)
	if err != nil {
		return nil, err
	}
	data := make(sensitive.Data, len(raw))
	for name, member := range raw {
		data[name] = memberText(member)
	}
	return data, nil
}

func memberText(member json.RawMessage) sensitive.Value {
	var text string
	if json.Unmarshal(member, &text) != nil {
		return sensitive.New(member)
	}
	return sensitive.FromString(text)
}

// marshal writes JSON as the operator does: compact, with sorted keys, and with <, > and & escaped.
func marshal[T any](value T) sensitive.Value {
	text, _ := json.Marshal(value) // Callers pass only what JSON can hold.
	return sensitive.New(text)
}

// payloads is what dataFrom.find gives for most providers: each secret's payload under its name.
func payloads(matches []pool.Match) sensitive.Data {
	data := make(sensitive.Data, len(matches))
	for _, match := range matches {
		data[match.Name] = match.Version.Payload.Bytes
	}
	return data
}

// namePattern returns nil for a find that has no name.
func namePattern(find api.Find) (*pattern.Search, error) {
	if find.Name == nil {
		return nil, nil
	}
	search, err := pattern.NewSearch(find.Name.RegExp)
	if err != nil {
		return nil, invalidEntry("find.name.regexp cannot be used: %v", err)
	}
	return search, nil
}
