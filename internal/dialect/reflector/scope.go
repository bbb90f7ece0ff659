package reflector

import (
	"cmp"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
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
	s := scope{all: patterns == "" && selector == "", patterns: pattern.Parse(patterns, pattern.Syntax{DotNet: true}), selector: labels.Nothing()}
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

// has returns an error if a pattern takes too much work. Every later match that needs that
// pattern fails too, so a namespace that was chosen only because of the error never gets consent.
func (s scope) has(namespace *corev1.Namespace) (bool, error) {
	if s.all || s.selector.Matches(labels.Set(namespace.Labels)) {
		return true, nil
	}
	return s.patterns.Match(namespace.Name)
}

// inBoth returns an error only if neither scope rules the namespace out.
func inBoth(a, b scope, namespace *corev1.Namespace) (bool, error) {
	inA, errA := a.has(namespace)
	if !inA && errA == nil {
		return false, nil
	}
	inB, errB := b.has(namespace)
	if !inB && errB == nil {
		return false, nil
	}
	return inA && inB, cmp.Or(errA, errB)
}

// choicesOf returns what chooses a source's automatic mirrors. The allowed namespaces
// count only where they alone choose, since they may otherwise be for direct mirrors.
func choicesOf(permitted, wanted scope) []deliver.Choice {
	annotation, chooser := autoNamespaces, wanted
	if wanted.all {
		annotation, chooser = allowedNamespaces, permitted
	}
	choices := dialect.Choices(annotation, chooser.patterns)
	if _, selects := chooser.selector.Requirements(); selects {
		choices = append(choices, dialect.SelectorChoice(annotation+selectorSuffix, chooser.selector))
	}
	return choices
}
