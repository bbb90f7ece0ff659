package templates

import (
	"maps"
	"regexp"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect/externalsecrets/decoding"
	"keyward.dev/keyward/internal/produce/render"
)

// render returns the part's entries. The error is as that of Session.Execute.
func (p part) render(session *render.Session, dot map[string]string) (map[string]string, error) {
	output, err := session.Execute(p.place, p.program, dot)
	if err != nil {
		return nil, err
	}
	entries := map[string]string{p.place.Key: output}
	if p.place.Key == "" {
		entries, err = entriesIn(session, output)
	}
	if err == nil {
		err = decodeAll(entries, p.decoding)
	}
	if err != nil {
		return nil, session.Explain(err)
	}
	return entries, nil
}

// yamlLine is all that can be shown of the parser's errors, which quote their input.
var yamlLine = regexp.MustCompile(`^error converting YAML to JSON: yaml: (line \d+):`)

// entriesIn reads a YAML map as Kubernetes does, which parses an unquoted scalar and prints it again.
func entriesIn(session *render.Session, output string) (map[string]string, error) {
	if err := session.AdmitYAML(output); err != nil {
		return nil, err
	}
	entries := map[string]string{}
	if err := yaml.Unmarshal([]byte(output), &entries); err != nil {
		if found := yamlLine.FindStringSubmatch(err.Error()); found != nil {
			return nil, render.Errorf("%s of its output is not YAML; pass values through quote", found[1])
		}
		return nil, render.Errorf("its output is not a YAML map of names to texts; pass values through quote")
	}

	var asWritten map[string]string
	if yamlv2.UnmarshalStrict([]byte(output), &asWritten) != nil {
		session.Warn("its output has a name twice, and only one of them counts")
	} else if !maps.Equal(asWritten, entries) {
		session.Warn("YAML has changed a name or value in its output, as it makes true of yes, and 1.1 of 1.10; pass it through quote")
	}
	return entries, nil
}

func decodeAll(entries map[string]string, strategy api.DecodingStrategy) error {
	if !decoding.IsKnown(strategy) {
		return render.Errorf("there is no valuesDecodingStrategy %.40q; use None, Base64, Base64URL or Auto", strategy)
	}
	for key, text := range entries {
		decoded, isDecoded := decoding.Decode(strategy, []byte(text))
		if !isDecoded {
			return render.Errorf("a result is not %s with padding; correct it, or change valuesDecodingStrategy", strategy)
		}
		entries[key] = string(decoded)
	}
	return nil
}
