package reloader

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// Translate says what a workload's annotations and the flags ask for.
func (r *reloader) Translate(ctx context.Context, w *workload.Workload, recorded []kube.Ref) (request plan.Request, err error) {
	flag, err := r.flagThatLeavesOut(ctx, w.Ref)
	if err != nil {
		return request, err
	}
	if flag == "" {
		request = r.requestOf(w, recorded)
	}
	if !request.Covers {
		request.Warnings = append(request.Warnings, dialect.CheckPacingAnnotations(w.GetAnnotations())...)
	}
	return request, nil
}

// flagThatLeavesOut returns the flag by which an administrator has left a workload out, if any.
// Such a workload gets no warnings, because another installation may serve it.
func (r *reloader) flagThatLeavesOut(ctx context.Context, ref kube.Ref) (string, error) {
	switch {
	case slices.Contains(r.ignoredKinds, ref.Kind):
		return "--ignored-workload-types", nil
	case len(r.onlyNamespaces) > 0 && !slices.Contains(r.onlyNamespaces, ref.Namespace):
		return "--namespaces", nil
	case slices.Contains(r.ignoredNamespaces, ref.Namespace):
		return "--namespaces-to-ignore", nil
	case r.namespaceSelector.Empty():
		return "", nil
	}
	namespace, err := kube.Find[corev1.Namespace](ctx, r.namespaces, "", ref.Namespace)
	if namespace == nil || !r.namespaceSelector.Matches(labels.Set(namespace.Labels)) {
		return "--namespace-selector", err
	}
	return "", nil
}

func (r *reloader) requestOf(w *workload.Workload, recorded []kube.Ref) plan.Request {
	request := plan.Request{Warnings: r.annotations.checkWorkload(w)}
	rules := r.rulesOf(w)
	if w.Ref.Kind == workload.ArgoRollout && !r.argoRollouts {
		if rules.isAnnotated() {
			request.Warnings = append(request.Warnings, problem.Stall(problem.Unsupported,
				"Reloader's annotations have no effect on an Argo Rollout; an administrator must set --is-Argo-Rollouts"))
		}
		return request
	}
	request.Warnings = append(request.Warnings, r.checkLists(w)...)
	pause := r.annotations.pauseOf(w)
	request.Warnings = append(request.Warnings, pause.warnings...)
	request.Pause = pause.leftByReloader
	// The engine does not ask again when a source changes, so this must depend on the workload alone.
	request.Covers = asksForRestarts(w, rules) || request.Pause != nil
	if !request.Covers {
		request.Warnings = append(request.Warnings, r.annotations.checkUncovered(w)...)
		return request
	}
	request.Delay = pause.period
	request.Fault = pause.fault
	request.InPlace = w.Ref.Kind == workload.ArgoRollout && w.GetAnnotations()[rolloutStrategy] == "restart"

	finder := &sourceFinder{reloader: r, workload: w, rules: rules, recorded: sets.New(recorded...)}
	finder.follow(&request)
	request.Warnings = append(request.Warnings, finder.differences()...)
	return request
}

// asksForRestarts keeps --auto-reload-all from putting a marker on each workload that reads nothing.
func asksForRestarts(w *workload.Workload, rules rulesByKind) bool {
	mayReadSources := len(w.Uses()) > 0 || w.TemplateFrom.Name != ""
	return rules.isAnnotated() || len(rules) > 0 && mayReadSources
}
