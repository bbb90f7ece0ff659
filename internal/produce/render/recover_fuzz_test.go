package render_test

import (
	"maps"
	"slices"
	"testing"

	"keyward.dev/keyward/internal/produce/render"
)

// FuzzRecover shows that values which are read back from a Secret are those that it was made of, or else none.
func FuzzRecover(f *testing.F) {
	sources := []string{
		`{{ .a }}:{{ .b }}`, `{{ .a }}{{ .b }}`, `x://{{ .a | urlquery }}@{{ .b }}/{{ .a }}`, `{"a":{{ .a | toJson }},"b":"{{ .b | b64enc }}"}`,
		`{{ printf "%s:%s" .a .b | b64enc }}`, `{{ .a | hex }} {{ .b | quote }}`,
	}
	for i := range sources {
		f.Add(uint8(i), "one", "t:w@o")
	}
	f.Fuzz(func(t *testing.T, choice uint8, a, b string) {
		template, err := render.Parse(map[string]string{"k": sources[int(choice)%len(sources)]})
		must(t, err)
		original := render.Values{"a": whole(a), "b": whole(b)}
		data, err := template.Render(original, &render.Salts{})
		if err != nil || a == "" || b == "" {
			return // No generated value is empty.
		}
		parts := slices.Collect(maps.Keys(original["a"]))
		for name, found := range template.Recover(data, render.Values{}, map[string][]string{"a": parts, "b": parts}) {
			if !found.Equal(original[name]) {
				t.Errorf("%s was %q, and is read back from %q as %q", name, original[name].Reveal(), data.Reveal(), found.Reveal())
			}
		}
	})
}
