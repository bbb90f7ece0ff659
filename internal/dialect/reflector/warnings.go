package reflector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

var annotations = dialect.AnnotationSet{
	Prefix: prefix,
	Read: map[string][]kube.Kind{
		reflects: kinds, allowed: kinds, autoEnabled: kinds,
		allowedNamespaces: kinds, allowedNamespaces + selectorSuffix: kinds, autoNamespaces: kinds, autoNamespaces + selectorSuffix: kinds,
	},
	Written: []string{autoReflects, reflectedVersion, reflectedAt},
}

// concerns leaves out automatic mirrors, whose annotations are ours.
func (r *reflector) concerns(meta *kube.Meta) bool {
	return annotations.Concerns(meta) && markOf(meta) == nil && !r.excludes(meta.Namespace)
}

// check tells what in an object's annotations may not do what was meant.
func (r *reflector) check(ctx context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
	warnings := annotations.Check(meta.Kind, meta.Labels, meta.Annotations)
	for _, annotation := range []string{allowed, autoEnabled} {
		text := strings.ToLower(strings.TrimSpace(meta.Annotations[annotation]))
		if dialect.Has(meta, annotation) && text != "true" && text != "false" {
			warnings = append(warnings, dialect.Doubts(annotation, errors.New(`it is neither "true" nor "false", and counts as false`))...)
		}
	}
	for _, annotation := range []string{allowedNamespaces, autoNamespaces} {
		s := scopeOf(meta, annotation)
		differences, err := dialect.Differences(ctx, r.host.Views.Cached, annotation, s.patterns, "Reflector", firstMatch)
		if err != nil {
			return nil, err
		}
		warnings = slices.Concat(warnings, s.warnings(annotation), differences)
	}
	return append(warnings, checkCombination(meta)...), nil
}

// firstMatch matches an item as Reflector does.
func firstMatch(item pattern.Item) dialect.NameTest { return item.FirstMatch() }

func (s scope) warnings(annotation string) []*problem.Problem {
	listDoubts := slices.Concat(s.patterns.Faults, s.patterns.Doubts)
	_, selects := s.selector.Requirements()
	if !s.all && !selects && s.selectorFault == nil && len(s.patterns.Items)+len(listDoubts) == 0 {
		listDoubts = append(listDoubts, errors.New("it has only commas, and so matches no namespace; leave it out for all"))
	}
	selectorDoubts := []error{s.selectorFault}
	if s.repeated != "" {
		selectorDoubts = append(selectorDoubts, fmt.Errorf("every term on %s must hold, where Reflector used only the last", s.repeated))
	}
	return append(dialect.Doubts(annotation, listDoubts...), dialect.Doubts(annotation+selectorSuffix, selectorDoubts...)...)
}

// checkCombination warns of annotations that others switch off. One that is switched off by an explicit "false" is meant.
func checkCombination(meta *kube.Meta) (warnings []*problem.Problem) {
	from := meta.Annotations[reflects]
	_, invalid := dialect.ParseSource(meta.Kind, reflects, from)
	if invalid != nil && strings.TrimSpace(from) != "" {
		warnings = append(warnings, invalid)
	}
	withoutAllowed := "without " + allowed + `: "true"`
	if !dialect.Has(meta, allowed) {
		warnings = append(warnings, dialect.Ineffective(meta, withoutAllowed, allowedNamespaces, allowedNamespaces+selectorSuffix)...)
	}
	switch {
	case !dialect.Has(meta, autoEnabled):
		return append(warnings, dialect.Ineffective(meta, "without "+autoEnabled+`: "true"`, autoNamespaces, autoNamespaces+selectorSuffix)...)
	case isTrue(meta, autoEnabled) && invalid == nil:
		return append(warnings, dialect.Ineffective(meta, "beside "+reflects+"; remove one of the two", autoEnabled)...)
	case isTrue(meta, autoEnabled) && !dialect.Has(meta, allowed):
		return append(warnings, dialect.Ineffective(meta, withoutAllowed, autoEnabled)...)
	}
	return warnings
}
