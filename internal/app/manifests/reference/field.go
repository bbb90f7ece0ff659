package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func typeOf(s *schema) string {
	switch {
	case s.Items != nil:
		return "list of " + typeOf(s.Items)
	case s.AdditionalProperties != nil:
		return "map of " + typeOf(s.AdditionalProperties)
	case s.Format == "date-time":
		return "time"
	case s.Format == "byte":
		return "base64"
	}
	return cmp.Or(kubernetesType(s), s.Type)
}

// kubernetesType names a type that Kubernetes itself documents. A CRD has only its fields to know it by.
func kubernetesType(s *schema) string {
	switch strings.Join(slices.Sorted(maps.Keys(s.Properties)), " ") {
	case "matchExpressions matchLabels":
		return "LabelSelector"
	case "lastTransitionTime message observedGeneration reason status type":
		return "Condition"
	}
	return ""
}

func (p *page) limitsOf(s *schema, required bool) string {
	var limits []string
	if required && s.Default == nil {
		limits = append(limits, "required")
	}
	var choices []string
	for _, choice := range s.Enum {
		choices = append(choices, literal(choice))
	}
	limits = append(limits, strings.Join(choices, ", "),
		span(s.Minimum, s.Maximum, ""), span(s.MinLength, s.MaxLength, "length "),
		span(s.MinItems, s.MaxItems, "items "), span(s.MinProperties, s.MaxProperties, "entries "))
	if s.ListType == "set" {
		limits = append(limits, "unique")
	}
	if s.Pattern != "" {
		limits = append(limits, p.referToPattern(s.Pattern))
	}
	if element, _ := s.element(); element != nil {
		if each := p.limitsOf(element, false); each != "" {
			limits = append(limits, "each: "+each)
		}
	}
	return strings.Join(slices.DeleteFunc(limits, func(limit string) bool { return limit == "" }), "; ")
}

func span(least, most json.Number, of string) string {
	switch {
	case least != "" && most != "":
		return fmt.Sprintf("%s%s–%s", of, least, most)
	case least != "":
		return fmt.Sprintf("%s≥ %s", of, least)
	case most != "":
		return fmt.Sprintf("%s≤ %s", of, most)
	}
	return ""
}

// referToPattern keeps patterns, which are long and much repeated, out of the tables.
func (p *page) referToPattern(pattern string) string {
	if !slices.Contains(p.patterns, pattern) {
		p.patterns = append(p.patterns, pattern)
	}
	return fmt.Sprintf("[pattern %d](#patterns)", slices.Index(p.patterns, pattern)+1)
}
