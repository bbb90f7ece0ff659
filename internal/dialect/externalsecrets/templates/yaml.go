package templates

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	yamlv2 "go.yaml.in/yaml/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"keyward.dev/keyward/internal/produce/render"
)

func fromYAML(c *render.Call, text string) (map[string]any, error) {
	if err := c.AdmitYAML(text); err != nil {
		return nil, err
	}
	document := map[string]any{}
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		c.Warn("fromYaml has given only the key Error, because its argument is not a YAML map")
		document = map[string]any{"Error": err.Error()}
	}
	return document, nil
}

// toYAML writes what Kubernetes' library does, which goes through JSON. It puts the keys
// in order itself, because the library's order is random for some sets of them.
func toYAML(c *render.Call, document any) (string, error) {
	if err := c.ChargeForDocument(); err != nil {
		return "", err
	}
	plain, isPlain := throughJSON(document)
	if !isPlain {
		c.Warn("toYaml has given nothing, because its argument cannot be written as YAML")
		return "", nil
	}
	// Each line is indented, so the result can be a hundred times as large as the document.
	var output boundedText
	encoder := yamlv2.NewEncoder(&output)
	if errors.Join(encoder.Encode(inOrder(plain)), encoder.Close()) != nil {
		return "", errLargeYAML // The document is valid, so only the writer can fail.
	}
	return strings.TrimSuffix(output.text.String(), "\n"), nil
}

func throughJSON(document any) (plain any, isPlain bool) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, false
	}
	err = yamlv2.Unmarshal(text, &plain)
	return plain, err == nil
}

var errLargeYAML = render.Errorf("the YAML passes 2 MiB")

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > 2*corev1.MaxSecretSize {
		return 0, errLargeYAML
	}
	return b.text.Write(p)
}

func inOrder(element any) any {
	switch element := element.(type) {
	case []any:
		for i, item := range element {
			element[i] = inOrder(item)
		}
	case map[any]any:
		entries := make(yamlv2.MapSlice, 0, len(element))
		for key, entry := range element {
			entries = append(entries, yamlv2.MapItem{Key: fmt.Sprint(key), Value: inOrder(entry)})
		}
		// The natural order has cycles, such as a9, a10, a1b. Beginning from a fixed order makes its result a fixed one.
		slices.SortFunc(entries, func(a, b yamlv2.MapItem) int { return cmp.Compare(a.Key.(string), b.Key.(string)) })
		slices.SortStableFunc(entries, func(a, b yamlv2.MapItem) int { return compareNaturally(a.Key.(string), b.Key.(string)) })
		return entries
	}
	return element
}

// compareNaturally orders keys as the YAML library does. Where they first differ, letters
// come last, and what is not a letter goes by the number that begins there.
func compareNaturally(first, second string) int {
	a, b := []rune(first), []rune(second)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same == min(len(a), len(b)) {
		return cmp.Compare(len(a), len(b))
	}
	switch isLetterA, isLetterB := unicode.IsLetter(a[same]), unicode.IsLetter(b[same]); {
	case isLetterA && isLetterB:
		return cmp.Compare(a[same], b[same])
	case isLetterA:
		return 1
	case isLetterB:
		return -1
	}
	// A zero counts if it is inside a number, and not before one.
	var lead int64
	if (a[same] == '0' || b[same] == '0') && endsInNumber(a[:same]) {
		lead = 1
	}
	numberA, digitsA := numberAt(lead, a[same:])
	numberB, digitsB := numberAt(lead, b[same:])
	return cmp.Or(cmp.Compare(numberA, numberB), cmp.Compare(digitsA, digitsB), cmp.Compare(a[same], b[same]))
}

// endsInNumber reports whether text ends in digits that are not all zero.
func endsInNumber(text []rune) bool {
	for _, character := range slices.Backward(text) {
		if character != '0' {
			return unicode.IsDigit(character)
		}
	}
	return false
}

// numberAt appends to lead the digits with which text begins.
func numberAt(lead int64, text []rune) (number int64, digits int) {
	number = lead
	for digits < len(text) && unicode.IsDigit(text[digits]) {
		number = number*10 + int64(text[digits]-'0')
		digits++
	}
	return number, digits
}
