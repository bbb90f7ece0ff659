package reflector

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/pattern"
	"keyward.dev/keyward/internal/problem"
)

// scope is the namespaces that a list of patterns and the selector beside it name.
type scope struct {
	all           bool
	patterns      pattern.List
	selector      labels.Selector
	selectorFault error
	// repeated is a label that the selector tests for equality twice.
	repeated string
}

func scopeOf(meta *kube.Meta, annotation string) scope {
	patterns, selector := strings.TrimSpace(meta.Annotations[annotation]), strings.TrimSpace(meta.Annotations[annotation+selectorSuffix])
	s := scope{all: patterns == "" && selector == "", patterns: pattern.Parse(patterns, nil), selector: labels.Nothing()}
	if selector == "" {
		return s
	}
	s.selector, s.selectorFault = pattern.ParseSelector(selector)
	requirements, _ := s.selector.Requirements()
	equated := sets.New[string]()
	for _, r := range requirements {
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals:
			if equated.Has(r.Key()) {
				s.repeated = r.Key()
			}
			equated.Insert(r.Key())
		case selection.GreaterThan, selection.LessThan, selection.In, selection.NotIn:
			if r.Operator() == selection.GreaterThan || r.Operator() == selection.LessThan || r.Values().Has("") {
				s.selector, s.selectorFault = labels.Nothing(), errors.New("a selector here can have no <, > or empty set")
			}
		}
	}
	return s
}

func (s scope) has(namespace *corev1.Namespace) bool {
	return s.all || s.patterns.Match(namespace.Name) || s.selector.Matches(labels.Set(namespace.Labels))
}

// warningsOf tells what in a source's annotations may not do what was meant.
func warningsOf(ctx context.Context, view kube.View, meta *kube.Meta) (warnings []*problem.Problem, err error) {
	for _, annotation := range []string{allowed, autoEnabled} {
		if text := strings.ToLower(strings.TrimSpace(meta.Annotations[annotation])); text != "" && text != "true" && text != "false" {
			warnings = append(warnings, dialect.Doubts(annotation, errors.New(`it is neither "true" nor "false", and counts as false`))...)
		}
	}
	for _, annotation := range []string{allowedNamespaces, autoNamespaces} {
		s := scopeOf(meta, annotation)
		warnings = append(warnings, dialect.Doubts(annotation, append(s.patterns.Faults, s.patterns.Doubts...)...)...)
		warnings = append(warnings, dialect.Doubts(annotation+selectorSuffix, s.selectorFault)...)
		if s.repeated != "" {
			warnings = append(warnings, dialect.Doubts(annotation+selectorSuffix, fmt.Errorf("every term on %s must hold, where Reflector used only the last", s.repeated))...)
		}
		// Reflector takes the first match, and only then asks whether it is the whole name.
		differences, err := dialect.Differences(ctx, view, annotation, s.patterns, "Reflector", func(item string) func(string) bool {
			first, err := regexp.Compile(item)
			return func(namespace string) bool { return err == nil && first.FindString(namespace) == namespace }
		})
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, differences...)
	}
	return warnings, nil
}
