package dialect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/pattern"
	"keyward.dev/keyward/internal/problem"
)

// maxDoubts bounds the Events for one annotation.
const maxDoubts = 5

// Summary differs whenever one of these annotations does. It is empty if none is set.
func Summary(meta *kube.Meta, annotations ...string) string {
	var summary strings.Builder
	for i, name := range annotations {
		if text, set := meta.Annotations[name]; set {
			fmt.Fprintf(&summary, "%d%q", i, text)
		}
	}
	return summary.String()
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

// Doubts turns what is wrong with an annotation into warnings. A nil cause is none.
func Doubts(annotation string, causes ...error) (warnings []*problem.Problem) {
	for _, cause := range causes[:min(len(causes), maxDoubts)] {
		if cause != nil {
			warnings = append(warnings, problem.Stall(problem.Doubtful, "%s: %v", annotation, cause))
		}
	}
	return warnings
}

// Differences warns of each alternation in list that, among the namespaces there
// are now, matches others than it did for the tool that we replace. It names none
// of them, since the annotation's author may not be allowed to list namespaces.
func Differences(ctx context.Context, view kube.View, annotation string, list pattern.List, tool string, former func(item string) func(namespace string) bool) ([]*problem.Problem, error) {
	var namespaces corev1.NamespaceList
	var causes []error
	for _, item := range list.Items {
		if !strings.Contains(item.Text, "|") {
			continue
		}
		if namespaces.Items == nil {
			if err := view.List(ctx, &namespaces); err != nil {
				return nil, err
			}
		}
		matched := former(item.Text)
		if slices.ContainsFunc(namespaces.Items, func(n corev1.Namespace) bool { return matched(n.Name) != item.Match(n.Name) }) {
			causes = append(causes, fmt.Errorf("each alternative of %.80q must match a whole name, so it chooses other namespaces than it did under %s", item.Text, tool))
		}
	}
	return Doubts(annotation, causes...), nil
}
