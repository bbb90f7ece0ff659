package dialect

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/kube"
)

// maxDoubts bounds the Events for one annotation.
const maxDoubts = 5

// Summary differs whenever one of these annotations does. It is empty if none is set.
// It is a digest, because it is kept for each object and annotations can be long.
func Summary(meta *kube.Meta, annotations ...string) string {
	var summary []byte
	for i, name := range annotations {
		if text, set := meta.Annotations[name]; set {
			summary = fmt.Appendf(summary, "%d:%d:%s", i, len(text), text)
		}
	}
	if summary == nil {
		return ""
	}
	digest := sha256.Sum256(summary)
	return string(digest[:])
}

// Has reports whether an object, which may be nil, has any of the annotations.
func Has(meta *kube.Meta, annotations ...string) bool {
	return meta != nil && slices.ContainsFunc(annotations, func(name string) bool {
		_, set := meta.Annotations[name]
		return set
	})
}

// ParseSource reads the text of an annotation as namespace/name.
func ParseSource(kind kube.Kind, annotation, text string) (kube.Ref, *problem.Problem) {
	namespace, name, _ := strings.Cut(text, "/")
	ref := kube.Ref{Kind: kind, Namespace: strings.TrimSpace(namespace), Name: strings.TrimSpace(name)}
	faults := validation.IsDNS1123Subdomain(ref.Name)
	if (kind == kube.Role || kind == kube.RoleBinding) && ref.Name != "" {
		faults = content.IsPathSegmentName(ref.Name)
	}
	if !IsNamespaceName(ref.Namespace) || len(faults) > 0 {
		return kube.Ref{Kind: kind}, problem.Stall(problem.InvalidSpec, "%s is %.100q; write it as namespace/name", annotation, text)
	}
	return ref, nil
}

// Doubts turns what is wrong with an annotation or a field into warnings. A nil cause is none.
func Doubts(subject string, causes ...error) (warnings []*problem.Problem) {
	for _, cause := range causes {
		if cause != nil && len(warnings) < maxDoubts {
			warnings = append(warnings, problem.Stall(problem.Doubtful, "%s: %v", subject, cause))
		}
	}
	return warnings
}

// Ineffective warns of each of the annotations that is set. why completes "it has no effect".
func Ineffective(meta *kube.Meta, why string, annotations ...string) (warnings []*problem.Problem) {
	for _, annotation := range annotations {
		if Has(meta, annotation) {
			warnings = append(warnings, Doubts(annotation, fmt.Errorf("it has no effect %s", why))...)
		}
	}
	return warnings
}

const warningLead = ". Warning: "

// WarningSuffix is the end of a status message that tells of warnings. It is empty if there are none.
func WarningSuffix(warnings []*problem.Problem) string {
	var caveat strings.Builder
	for _, warning := range warnings {
		caveat.WriteString(warningLead + warning.Message)
	}
	return caveat.String()
}

// Choices has the engine warn of each item of an annotation's list that chooses no namespace.
func Choices(annotation string, list pattern.List) (choices []deliver.Choice) {
	for _, item := range list.Items {
		if item.Doubtful {
			continue // it has a warning that says more
		}
		choices = append(choices, deliver.Choice{Field: annotation, Text: item.Text, Matches: func(namespace *corev1.Namespace) bool {
			matched, err := item.Match(namespace.Name)
			return matched || err != nil
		}})
	}
	return choices
}

// SelectorChoice is the same for a selector.
func SelectorChoice(field string, selector labels.Selector) deliver.Choice {
	return deliver.Choice{Field: field, Text: selector.String(), Matches: func(namespace *corev1.Namespace) bool {
		return selector.Matches(labels.Set(namespace.Labels))
	}}
}

// NameTest is how the tool that we replace matched one item.
type NameTest func(namespace string) (bool, error)

// Differences warns of each item of list that, among the namespaces there are now,
// matches others than it did for the tool that we replace. It names none of them,
// since the annotation's author may not be allowed to list namespaces.
func Differences(ctx context.Context, view kube.View, annotation string, list pattern.List, tool string, former func(pattern.Item) NameTest) ([]*problem.Problem, error) {
	alternations := slices.DeleteFunc(slices.Clone(list.Items), func(item pattern.Item) bool { return !strings.Contains(item.Text, "|") })
	if len(alternations) == 0 {
		return nil, nil
	}
	var namespaces corev1.NamespaceList
	if err := view.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var causes []error
	for _, item := range alternations {
		differs, err := differsOnAny(item.Match, former(item), namespaces.Items)
		if errors.Is(err, pattern.ErrTooMuchWork) {
			break // the route reports a pattern that takes too much work
		}
		if differs {
			causes = append(causes, fmt.Errorf("each alternative of %.80q must match a whole name, so it chooses other namespaces than it did under %s", item.Text, tool))
		}
	}
	return Doubts(annotation, causes...), nil
}

func differsOnAny(ours, theirs NameTest, namespaces []corev1.Namespace) (bool, error) {
	for i := range namespaces {
		now, ourErr := ours(namespaces[i].Name)
		before, theirErr := theirs(namespaces[i].Name)
		if err := cmp.Or(ourErr, theirErr); err != nil || now != before {
			return err == nil, err
		}
	}
	return false, nil
}
