package replicator

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

var annotations = dialect.AnnotationSet{
	Prefix: prefix,
	Read: map[string][]kube.Kind{
		replicateFrom: nil, allowed: nil, allowedNamespaces: nil, replicateTo: nil, replicateToMatching: nil, stripLabels: nil, keepOwners: nil,
	},
	Written: []string{replicatedAt, replicatedVersion, replicatedKeys},
}

// check tells what in an object's annotations may not do what was meant.
func (r *replicator) check(ctx context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
	warnings := annotations.Check(meta.Kind, meta.Labels, meta.Annotations)
	for _, annotation := range []string{replicateTo, allowedNamespaces} {
		list := patternsOf(meta, annotation)
		differences, err := dialect.Differences(ctx, r.host.Views.Cached, annotation, list, "replicator", ungrouped)
		if err != nil {
			return nil, err
		}
		warnings = slices.Concat(warnings, dialect.Doubts(annotation, slices.Concat(list.Faults, list.Doubts)...), differences)
	}
	_, invalid := pattern.ParseSelector(meta.Annotations[replicateToMatching])
	return slices.Concat(warnings, dialect.Doubts(replicateToMatching, invalid), checkPermission(meta), checkPush(meta)), nil
}

// ungrouped matches an item as replicator does, whose anchors bind only the first and last alternatives.
func ungrouped(item pattern.Item) dialect.NameTest {
	expression, err := pattern.CompileLinear("^" + strings.TrimSuffix(strings.TrimPrefix(item.Text, "^"), "$") + "$")
	return func(namespace string) (bool, error) { return err == nil && expression.MatchString(namespace), nil }
}

func listsNothing(meta *kube.Meta, annotation string) bool {
	return strings.TrimSpace(strings.ReplaceAll(meta.Annotations[annotation], ",", "")) == ""
}

func checkPermission(meta *kube.Meta) []*problem.Problem {
	on, err := strconv.ParseBool(strings.TrimSpace(meta.Annotations[allowed]))
	switch {
	case !dialect.Has(meta, allowed):
		return dialect.Ineffective(meta, "without "+allowed+`: "true"`, allowedNamespaces)
	case err != nil:
		return dialect.Doubts(allowed, errors.New(`it is neither "true" nor "false", and allows nothing`))
	case on && listsNothing(meta, allowedNamespaces):
		return dialect.Doubts(allowed, errors.New("it allows nothing without "+allowedNamespaces))
	}
	return nil
}

func checkPush(meta *kube.Meta) (warnings []*problem.Problem) {
	switch {
	case dialect.Has(meta, replicateFrom):
		return dialect.Ineffective(meta, "beside "+replicateFrom+"; remove one of the two", replicateTo, replicateToMatching, stripLabels, keepOwners)
	case !pushes(meta):
		return dialect.Ineffective(meta, "without "+replicateTo+" or "+replicateToMatching, stripLabels, keepOwners)
	}
	if listsNothing(meta, replicateTo) && !dialect.Has(meta, replicateToMatching) {
		warnings = dialect.Doubts(replicateTo, errors.New("it is empty, and so pushes nowhere; write .* for every namespace"))
	}
	strip := strings.TrimSpace(meta.Annotations[stripLabels])
	if _, err := strconv.ParseBool(strip); err != nil && strip != "" {
		warnings = append(warnings, dialect.Doubts(stripLabels, errors.New(`it is neither "true" nor "false", and counts as true`))...)
	}
	keep := strings.TrimSpace(meta.Annotations[keepOwners])
	if dialect.Has(meta, keepOwners) && keep != "true" && !strings.EqualFold(keep, "false") {
		warnings = append(warnings, dialect.Doubts(keepOwners, errors.New(`it is not exactly "true", and counts as false`))...)
	}
	return warnings
}
