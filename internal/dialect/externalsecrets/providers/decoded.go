package providers

import (
	"encoding/json"
	"strconv"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// Some of the operator's providers decode JSON and encode it again. Numbers then pass through float64, and members are sorted.

// decodedMembers returns nil for null.
func decodedMembers(object sensitive.Value) (map[string]any, error) {
	raw, err := rawMembers(object)
	if raw == nil || err != nil {
		return nil, err
	}
	decoded := make(map[string]any, len(raw))
	for name, member := range raw {
		var value any
		if json.Unmarshal(member, &value) != nil {
			return nil, problem.Stall(problem.InvalidSource, "its member %.40q has a number that is too large; store that as a string", name)
		}
		decoded[name] = value
	}
	return decoded, nil
}

// decodedText gives a string without its quotes, nothing for null, and a number without an exponent.
func decodedText(value any) sensitive.Value {
	if number, isNumber := value.(float64); isNumber {
		return sensitive.FromString(strconv.FormatFloat(number, 'f', -1, 64))
	}
	return memberText(marshal(value).Reveal())
}

// decodedTexts is what dataFrom.extract makes of a JSON object for those providers.
func decodedTexts(object sensitive.Value) (sensitive.Data, error) {
	decoded, err := decodedMembers(object)
	if err != nil {
		return nil, err
	}
	data := make(sensitive.Data, len(decoded))
	for name, member := range decoded {
		data[name] = decodedText(member)
	}
	return data, nil
}
