package reference

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"sigs.k8s.io/yaml"
)

// crd is as much of a CustomResourceDefinition's spec as the reference shows.
type crd struct {
	Group string
	Scope string
	Names struct {
		Kind       string
		ShortNames []string
	}
	Versions []struct {
		Name   string
		Schema struct{ OpenAPIV3Schema *schema }
	}
}

type schema struct {
	Type, Format, Description, Pattern string
	Default                            json.RawMessage
	Enum                               []json.RawMessage
	Minimum, Maximum                   json.Number
	MinLength, MaxLength               json.Number
	MinItems, MaxItems                 json.Number
	MinProperties, MaxProperties       json.Number
	ListType                           string `json:"x-kubernetes-list-type"`
	Rules                              []rule `json:"x-kubernetes-validations"`
	Required                           []string
	Properties                         map[string]*schema
	Items, AdditionalProperties        *schema
}

type rule struct{ Rule, Message string }

// element returns the schema of a list's or a map's elements, or nil, and what stands for one in a path.
func (s *schema) element() (element *schema, step string) {
	if s.Items != nil {
		return s.Items, "[]"
	}
	return s.AdditionalProperties, ".*"
}

// shape is equal for objects with the same fields and rules, whatever they are used for.
func (s *schema) shape() string {
	text, _ := json.Marshal([]any{s.Properties, s.Required, s.Rules}) // all of it came from JSON
	return string(text)
}

// readCRDs returns the native CRDs, the namespaced ones first, as most readers come for those.
func readCRDs(dir fs.FS) (crds []crd, err error) {
	names, err := fs.Glob(dir, "keyward.dev_*.yaml")
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New("the directory has no CRD of keyward.dev")
	}
	for _, name := range names {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		var object struct{ Spec crd }
		if err := yaml.Unmarshal(text, &object); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if versions := object.Spec.Versions; len(versions) != 1 || versions[0].Schema.OpenAPIV3Schema == nil {
			return nil, fmt.Errorf("%s: it must have one version, with a schema", name)
		}
		crds = append(crds, object.Spec)
	}
	slices.SortFunc(crds, func(a, b crd) int {
		return cmp.Or(cmp.Compare(b.Scope, a.Scope), cmp.Compare(a.Names.Kind, b.Names.Kind))
	})
	return crds, nil
}
