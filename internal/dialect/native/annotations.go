package native

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// annotationChecker looks at our annotations on the kinds of Kubernetes itself.
func annotationChecker(h *dialect.Host) dialect.Checker {
	return dialect.Checker{
		Dialect: name, Kinds: []kube.Kind{kube.Secret, kube.ConfigMap, kube.ServiceAccount, kube.Role, kube.RoleBinding, dialect.NamespaceKind},
		Concerns: dialect.KeywardAnnotations.Concerns,
		Check: func(_ context.Context, meta *kube.Meta) ([]*problem.Problem, error) {
			warnings := dialect.KeywardAnnotations.Check(meta.Kind, meta.Labels, meta.Annotations)
			if meta.Kind == dialect.NamespaceKind {
				return append(warnings, checkAcceptFrom(meta.Annotations[v1alpha1.AnnotationAcceptFrom])...), nil
			}
			unfilled, err := checkFillFrom(h, meta)
			return slices.Concat(warnings, checkAllowTokens(meta), unfilled), err
		},
	}
}

// checkAcceptFrom does not ask whether a sender exists, as consent may be given ahead of time.
func checkAcceptFrom(text string) (warnings []*problem.Problem) {
	const most = 5
	for _, sender := range glob.Parse(text) {
		warnings = append(warnings, dialect.Doubts(v1alpha1.AnnotationAcceptFrom, pattern.CheckName(sender, "*?"))...)
		if len(warnings) == most {
			break
		}
	}
	return warnings
}

func checkAllowTokens(meta *kube.Meta) []*problem.Problem {
	text := strings.ToLower(strings.TrimSpace(meta.Annotations[kube.AllowTokens]))
	if meta.Kind != kube.ServiceAccount || !dialect.Has(meta, kube.AllowTokens) || text == "true" || text == "false" {
		return nil
	}
	return dialect.Doubts(kube.AllowTokens, errors.New(`it is neither "true" nor "false", and counts as false`))
}

// checkFillFrom says the same whether or not the source exists, since the object's
// owner may not know that. It goes only by what is sent to the object itself.
func checkFillFrom(h *dialect.Host, meta *kube.Meta) ([]*problem.Problem, error) {
	const annotation = v1alpha1.AnnotationFillFrom
	filled := owned.Delivered.Read(meta) != nil || owned.Sent.Read(meta) != nil || owned.CheckFormat(meta) != nil
	if !dialect.Has(meta, annotation) || filled {
		return nil, nil
	}
	source, invalid := dialect.ParseSource(meta.Kind, annotation, meta.Annotations[annotation])
	switch {
	case invalid != nil:
		return []*problem.Problem{problem.Stall(problem.Doubtful, "%s", invalid.Message)}, nil //nolint:nilerr // a bad annotation is a warning
	case !h.RoutesKnown():
		return nil, dialect.ErrTooEarly
	}
	isNamed := func(route *deliver.Route) bool {
		return route.Namespace == source.Namespace && (route.Name == source.Name || route.Source.Name == source.Name)
	}
	if slices.ContainsFunc(h.Deliver.Senders(meta.Ref), isNamed) {
		return nil, nil
	}
	return dialect.Doubts(annotation, fmt.Errorf(
		"nothing delivers %s to this object so far; check the name, and ask its owners for a delivery to %s", source.Path(), meta.Path())), nil
}
