package store

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// binaryField marks bytes that a JSON string would corrupt.
const binaryField = "base64"

// ObjectOf returns data as a JSON object, the same bytes for the same data. A
// value that is UTF-8 is a string, and any other is {"base64":"..."}.
func ObjectOf(data sensitive.Data) Payload {
	object := make(map[string]any, len(data))
	for key, v := range data {
		if b := v.Reveal(); utf8.Valid(b) {
			object[key] = string(b)
		} else {
			object[key] = map[string][]byte{binaryField: b}
		}
	}
	return Payload{Bytes: encode(object), Object: true}
}

// Properties is the inverse of ObjectOf. Numbers, booleans, null and nested
// values come as compact JSON, with their digits as written.
func (v Version) Properties() (sensitive.Data, error) {
	object, err := parseObject[json.RawMessage](v.object())
	if err != nil {
		return nil, err
	}
	data := make(sensitive.Data, len(object))
	for key, raw := range object {
		data[key] = sensitive.New(property(raw))
	}
	return data, nil
}

func (v Version) object() sensitive.Value {
	if v.Fields.Len() > 0 {
		return v.Fields
	}
	// Some editors begin a file with a byte order mark, and vendors' command lines store it.
	if text, hasMark := bytes.CutPrefix(v.Payload.Bytes.Reveal(), []byte("\ufeff")); hasMark {
		return sensitive.New(text)
	}
	return v.Payload.Bytes
}

func property(raw json.RawMessage) []byte {
	var text string
	if raw[0] == '"' && json.Unmarshal(raw, &text) == nil {
		return []byte(text)
	}
	var nested map[string]*string
	if json.Unmarshal(raw, &nested) == nil && len(nested) == 1 {
		if encoded := nested[binaryField]; encoded != nil {
			if b, err := base64.StdEncoding.DecodeString(*encoded); err == nil {
				return b
			}
		}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw) // It has been parsed already.
	return compact.Bytes()
}

// parseObject drops the decoder's errors, which quote their input.
func parseObject[T any](text sensitive.Value) (map[string]T, error) {
	b := text.Reveal()
	if egress.CountElements(b) > egress.MaxElements {
		return nil, problem.Stall(problem.TooLarge, "the secret has more than %d JSON elements; split it", egress.MaxElements)
	}
	decoder := json.NewDecoder(bytes.NewReader(b))
	decoder.UseNumber()
	var object map[string]T
	if !utf8.Valid(b) || !json.Valid(b) || decoder.Decode(&object) != nil || object == nil {
		return nil, problem.Stall(problem.InvalidSource, "the secret is not a JSON object, so it has no properties")
	}
	return object, nil
}

func encode[T any](object map[string]T) sensitive.Value {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(object) // It holds only what JSON can.
	return sensitive.New(bytes.TrimSuffix(b.Bytes(), []byte("\n")))
}
