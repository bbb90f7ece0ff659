package inspect

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/workload"
)

// joinWarnings joins warnings under the first one's reason. It returns nil for none.
func joinWarnings(warnings []*problem.Problem) *problem.Problem {
	if len(warnings) == 0 {
		return nil
	}
	var messages []string
	for _, warning := range warnings {
		messages = append(messages, warning.Message)
	}
	return problem.Stall(warnings[0].Reason, "%s", strings.Join(messages, ". "))
}

// addWarning keeps the entry's state. A nil warning changes nothing.
func (e *Entry) addWarning(warning *problem.Problem) {
	switch {
	case warning == nil:
	case e.Message == "":
		e.set(e.State, warning)
	default:
		e.Message += dialect.WarningSuffix([]*problem.Problem{warning})
	}
}

// addAnnotationWarnings adds what the dialects say of annotations. An object that has
// no entry gets one that is Ready, since a warning is no reason for a check to fail.
func (v *Inventory) addAnnotationWarnings(ctx context.Context, namespace string, entries []Entry) ([]Entry, error) {
	objects, err := v.annotatable(ctx, namespace)
	if err != nil {
		return nil, err
	}
	for ref, created := range objects {
		for _, d := range v.Dialects {
			owner := dialect.KindAPI(d.Name, ref.Kind).Owner(ref.Namespace, ref.Name)
			warning, err := v.annotationWarning(ctx, owner)
			if err != nil {
				return nil, err
			}
			if warning == nil {
				continue
			}
			i := slices.IndexFunc(entries, func(e Entry) bool { return e.Owner == owner })
			if i < 0 {
				i = len(entries)
				entries = append(entries, Entry{Owner: owner, State: Ready, Copies: &Copies{}, Created: created.UTC()})
			}
			entries[i].addWarning(warning)
		}
	}
	return entries, nil
}

func (v *Inventory) annotationWarning(ctx context.Context, owner owned.Owner) (*problem.Problem, error) {
	validate := v.Host.Validators[owner.API]
	if validate == nil {
		return nil, nil
	}
	_, warnings, err := validate(ctx, owner)
	if apierrors.IsForbidden(err) {
		v.Miss("you may not list namespaces, so the annotations of %s are not checked", owner)
		return nil, nil
	}
	return joinWarnings(warnings), err
}

// annotatable returns the Namespaces and the cached objects in one namespace or in all, and when each was created.
func (v *Inventory) annotatable(ctx context.Context, namespace string) (map[kube.Ref]time.Time, error) {
	objects := map[kube.Ref]time.Time{}
	for meta := range v.Host.Cluster.InNamespace(namespace) {
		objects[meta.Ref] = meta.Created
	}
	var namespaces corev1.NamespaceList
	var err error
	if namespace == "" {
		err = v.Host.Views.Cached.List(ctx, &namespaces)
	} else {
		var one *corev1.Namespace
		one, err = kube.Find[corev1.Namespace](ctx, v.Host.Views.Cached, "", namespace)
		if one != nil {
			namespaces.Items = append(namespaces.Items, *one)
		}
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, item := range namespaces.Items {
		objects[kube.Ref{Kind: dialect.NamespaceKind, Namespace: item.Name, Name: item.Name}] = item.CreationTimestamp.Time
	}
	return objects, nil
}

// checkWorkload warns of our annotations on a workload, or on its pods, that do nothing.
func (c *consumers) checkWorkload(w *workload.Workload) []*problem.Problem {
	warnings := dialect.CheckWorkloadAnnotations(w.Ref, w.GetLabels(), w.GetAnnotations())
	if c.Host.RestartDialect == nil {
		warnings = append(warnings, dialect.CheckPacingAnnotations(w.GetAnnotations())...)
	}
	if _, optsIn := w.GetAnnotations()[v1alpha1.AnnotationRestart]; optsIn {
		return warnings
	}
	if _, set := w.Template[v1alpha1.AnnotationRestart]; set {
		warnings = append(warnings, dialect.Doubts(v1alpha1.AnnotationRestart, errors.New("it has no effect in the pod template; move it to the workload's own annotations"))...)
	}
	return warnings
}
