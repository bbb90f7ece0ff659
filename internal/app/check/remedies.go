package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
)

// This file words the API server's complaints with a remedy, and without the value at fault.

var (
	// openAPILead and openAPIValue are what the validator puts around its cause.
	openAPILead  = regexp.MustCompile(`^.*? in body `)
	openAPIValue = regexp.MustCompile(`(?s)^(must be of type [\w,-]+): .*`)
)

func (s *subject) reportFieldErrors(faults field.ErrorList) {
	for _, fault := range faults {
		path := strings.TrimPrefix(fault.Field, "<nil>")
		at := path
		if fault.Type == field.ErrorTypeInvalid && !openAPILead.MatchString(fault.Detail) {
			// A rule belongs to a whole map, and its message names the fields at fault.
			at = locate(s.writtenFields(), path, fault.Detail)
		}
		s.report(Error, invalidField, at, "%s: %s", cmp.Or(path, "the object"), describe(fault))
	}
}

func describe(fault *field.Error) string {
	isOfSchema := openAPILead.MatchString(fault.Detail)
	cause := openAPIValue.ReplaceAllString(openAPILead.ReplaceAllString(fault.Detail, ""), "$1")
	switch {
	case fault.Type == field.ErrorTypeRequired:
		return cmp.Or(cause, "it is required") + "; add it"
	case fault.Type == field.ErrorTypeNotSupported:
		return "it is none of the " + cause + "; use one of those"
	case fault.Type == field.ErrorTypeDuplicate:
		return "it repeats an earlier item; remove one of the two"
	case cause == "must be of type string":
		return "it must be a string; put it in quotes"
	case cause == "must be of type array":
		return "it must be a list; begin each item with a dash, or put them in [ ]"
	case cause == "must be of type object":
		return "it must be a map of fields; check the indentation, and write {} for one that is empty"
	case cause == "must be of type integer", cause == "must be of type boolean":
		return "it " + cause + "; write one, without quotes"
	case isOfSchema:
		return "it " + cause + "; correct it"
	}
	return cmp.Or(cause, fault.Type.String())
}

// remedyForUnknown takes the path of a field that the schema lacks.
func (s *compiledSchema) remedyForUnknown(path string) string {
	parent, name := enclosing(s.structural, path)
	remedy := remedyAmong(name, slices.Sorted(maps.Keys(parent.Properties)))
	if strings.HasPrefix(remedy, "did you mean") {
		return remedy
	}
	for _, sibling := range slices.Sorted(maps.Keys(parent.Properties)) {
		if _, isInside := parent.Properties[sibling].Properties[name]; isInside && sibling != "status" {
			return "indent it under " + sibling + ", if it is meant for that"
		}
	}
	return remedy
}

// enclosing follows a path as far as a schema has it, and returns the rest.
func enclosing(schema *structuralschema.Structural, path string) (*structuralschema.Structural, string) {
	for {
		name, rest, isNested := strings.Cut(strings.TrimPrefix(strings.Replace(path, "[", ".[", 1), "."), ".")
		property, isProperty := schema.Properties[name]
		switch {
		case !isNested:
			return schema, name
		case isProperty:
			schema = &property
		case schema.Items != nil:
			schema = schema.Items
		case schema.AdditionalProperties != nil && schema.AdditionalProperties.Structural != nil:
			schema = schema.AdditionalProperties.Structural
		default:
			return schema, path
		}
		path = rest
	}
}

func remedyAmong(name string, known []string) string {
	if meant := nearest(name, known); meant != "" {
		return "did you mean " + meant + "?"
	}
	if len(known) == 0 {
		return "remove it"
	}
	return "check its indentation, or use one of " + problem.List(known, 30)
}

// nearest returns the known name of which name may be a misspelling, or nothing.
func nearest(name string, known []string) string {
	var lowered []string
	for _, candidate := range known {
		lowered = append(lowered, strings.ToLower(candidate))
	}
	// Two letters are most of a short name.
	if i := slices.Index(lowered, dialect.Nearest(strings.ToLower(name), lowered, min(maxTypos, len(name)/3))); i >= 0 {
		return known[i]
	}
	return ""
}
