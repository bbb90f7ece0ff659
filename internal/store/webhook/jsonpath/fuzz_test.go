package jsonpath

import (
	"encoding/json"
	"errors"
	"regexp"
	"testing"
)

var positionOnly = regexp.MustCompile(`^(cannot be read from character \d+ on|is longer than \d+ bytes)$`)

func FuzzPath(f *testing.F) {
	for _, seed := range []string{"$.a.b", "a['b', \"c\"]", "$.list[-2:9:-1]", "$.list[?(@.n == 1)].v", "$..*..*", "$[$.key]", "$.list[?(@ != $.a)]", "$[(", "$.a b"} {
		f.Add(seed)
	}
	const text = `{"a":{"b":"x","c":[true,null]},"key":"a","list":[{"n":1,"v":"y"},{"n":2.5},[],"z"]}`
	f.Fuzz(func(t *testing.T, source string) {
		path, err := Parse(source)
		if err != nil {
			// A template may have put a credential in the path.
			if !positionOnly.MatchString(err.Error()) {
				t.Errorf("the error says more than a position: %v", err)
			}
			return
		}
		var document any
		if err := json.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		value, err := path.Select(document)
		if list, _ := value.([]any); len(list) > maxSteps {
			t.Errorf("%q has %d matches", source, len(list))
		}
		if err != nil && !errors.Is(err, ErrNoMatch) && !errors.Is(err, ErrTooMuchWork) {
			t.Errorf("%q: %v", source, err)
		}
		if after, _ := json.Marshal(document); string(after) != text {
			t.Errorf("%q has changed the document to %s", source, after)
		}
	})
}
