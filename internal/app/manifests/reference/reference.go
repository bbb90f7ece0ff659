// Package reference renders the native CRDs, which controller-gen writes from
// the types, as the API reference.
package reference

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const preamble = "<!-- Written by `make generate` from api/v1alpha1. Change the types, not this page. -->\n\n" +
	"# API reference\n\n" +
	"In a path, `[]` is each item of a list and `*` each entry of a map. A required field is required only where its parent is set.\n" +
	"The API server fills in what is under Default; a description names any default that the controller applies.\n"

// Markdown returns the reference for the CRDs of keyward.dev in dir.
func Markdown(dir fs.FS) (string, error) {
	crds, err := readCRDs(dir)
	if err != nil {
		return "", err
	}
	p := &page{shown: map[string]location{}}
	var links []string
	for _, c := range crds {
		links = append(links, link(c.Names.Kind))
	}
	fmt.Fprintf(p, "%s\nThe kinds are %s.\n", preamble, strings.Join(links, ", "))
	for _, c := range crds {
		p.writeKind(c)
	}
	var patterns []row
	for i, pattern := range p.patterns {
		patterns = append(patterns, row{fmt.Sprint(i + 1), code(pattern)})
	}
	fmt.Fprint(p, "\n## Patterns\n", table(row{"Pattern", "Regular expression"}, patterns))
	return p.String(), nil
}

// page is the text so far, and what it need not say again.
type page struct {
	strings.Builder
	// shown has the place where each shape of object was spelled out.
	shown    map[string]location
	patterns []string
}

type location struct{ kind, path string }

func (p *page) writeKind(c crd) {
	version := c.Versions[0]
	root := version.Schema.OpenAPIV3Schema
	facts := []string{code(c.Group + "/" + version.Name), "namespaced"}
	if c.Scope == "Cluster" {
		facts[1] = "cluster-scoped"
	}
	for _, name := range c.Names.ShortNames {
		facts = append(facts, "short name "+code(name))
	}
	s := &section{page: p, kind: c.Names.Kind}
	s.addRules("the object", root)
	for _, name := range []string{"spec", "status"} {
		if field := root.Properties[name]; field != nil {
			s.addField(name, field, slices.Contains(root.Required, name))
		}
	}
	fmt.Fprintf(p, "\n## %s\n\n%s\n\n%s.\n", s.kind, prose(root.Description), strings.Join(facts, ", "))
	fmt.Fprint(p, table(row{"Field", "Type", "Default", "Limits", "Description"}, s.fields), table(row{"Rule on", "Message when it is broken"}, s.rules))
}

// section gathers the tables of one kind.
type section struct {
	*page
	kind          string
	fields, rules []row
}

// addField adds a field's row, and then those of the fields within it.
func (s *section) addField(path string, field *schema, required bool) {
	// The elements of a list or a map share its row.
	inner, innerPath := field, path
	for element, step := inner.element(); element != nil; element, step = inner.element() {
		s.addRules(code(innerPath), inner)
		inner, innerPath = element, innerPath+step
	}
	description := prose(cmp.Or(field.Description, inner.Description))
	first, repeated := s.shown[inner.shape()]
	if repeated {
		description = strings.TrimSpace(description + " " + s.referTo(first))
	}
	s.fields = append(s.fields, row{code(path), typeOf(field), literal(field.Default), s.limitsOf(field, required), description})
	if repeated || kubernetesType(inner) != "" {
		return
	}
	// A single field is quicker to read again than to look up.
	if len(inner.Properties) > 1 {
		s.shown[inner.shape()] = location{s.kind, innerPath}
	}
	s.addRules(code(innerPath), inner)
	for _, name := range slices.Sorted(maps.Keys(inner.Properties)) {
		s.addField(innerPath+"."+name, inner.Properties[name], slices.Contains(inner.Required, name))
	}
}

func (s *section) addRules(subject string, of *schema) {
	for _, r := range of.Rules {
		s.rules = append(s.rules, row{subject, cmp.Or(prose(r.Message), code(r.Rule))})
	}
}

func (s *section) referTo(first location) string {
	if first.kind == s.kind {
		return fmt.Sprintf("Fields and rules as in %s.", code(first.path))
	}
	return fmt.Sprintf("Fields and rules as in %s of %s.", code(first.path), link(first.kind))
}
