package reloader

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/workload"
)

// maxListed bounds the sources that one finding names.
const maxListed = 10

// takeover makes the report of `keyward takeover`.
type takeover struct {
	*reloader
	host  *dialect.Host
	flags *flags
	// unlisted is the kinds that findings could not list, for advice to mention.
	unlisted []kube.Kind
}

// findings says which workloads are covered, for which sources, and what differs.
func (t *takeover) findings(ctx context.Context) (all []owned.Finding, err error) {
	workloads, err := t.listWorkloads(ctx)
	if err != nil {
		return nil, err
	}
	for _, w := range workloads {
		found, err := t.findingsOf(ctx, w)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	refused, err := t.refusedWorkloads(ctx)
	return append(all, refused...), err
}

func (t *takeover) listWorkloads(ctx context.Context) (all []*workload.Workload, err error) {
	reader, err := workload.NewClient(t.host.Config)
	if err != nil {
		return nil, err
	}
	for _, kind := range workload.Kinds {
		found, err := t.listKind(ctx, reader, kind)
		if err := t.tolerate(kind, err); err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func (t *takeover) listKind(ctx context.Context, reader client.Reader, kind kube.Kind) (watched []*workload.Workload, err error) {
	// A list of a kind that is not installed could be refused, as if it hid something.
	if _, err := t.host.Client.RESTMapper().RESTMapping(workload.GroupVersionKind(kind).GroupKind()); err != nil {
		return nil, err
	}
	all, err := workload.List(ctx, reader, kind, metav1.NamespaceAll, "")
	for _, w := range all {
		if !t.host.Cluster.Watches(w.Ref.Namespace) {
			continue
		}
		if err := w.ReadTemplate(ctx, reader); err != nil {
			return nil, err
		}
		watched = append(watched, w)
	}
	return watched, err
}

// tolerate lets the report go on without a kind that the cluster lacks, or that the caller may not list.
func (t *takeover) tolerate(kind kube.Kind, err error) error {
	switch {
	case apierrors.IsForbidden(err):
		t.unlisted = append(t.unlisted, kind)
		return nil
	case meta.IsNoMatchError(err):
		return nil
	}
	return err
}

func (t *takeover) findingsOf(ctx context.Context, w *workload.Workload) (findings []owned.Finding, err error) {
	leftOutBy, err := t.flagThatLeavesOut(ctx, w.Ref)
	if err != nil {
		return nil, err
	}
	if workload.OptsOut(w.GetAnnotations()) {
		leftOutBy = v1alpha1.AnnotationRestart
	}
	if leftOutBy != "" {
		if t.rulesOf(w).isAnnotated() {
			findings = append(findings, finding(owned.WouldKeep, w.Ref, "not covered, because of "+leftOutBy))
		}
		return findings, nil
	}
	request := t.requestOf(w, plan.MarkerOn(w.GetAnnotations()).Objects(w.Ref))
	for _, warning := range request.Warnings {
		verdict := owned.WouldWarn
		if warning.Reason == problem.Unsupported {
			verdict = owned.WouldRefuse
		}
		findings = append(findings, finding(verdict, w.Ref, warning.Message))
	}
	if !request.Covers {
		return findings, nil
	}
	for _, difference := range differencesInRestarting(w, request) {
		findings = append(findings, finding(owned.WouldWarn, w.Ref, difference))
	}
	return append(findings, finding(owned.WouldAdopt, w.Ref, describeSources(request))), nil
}

func finding(verdict owned.Verdict, ref kube.Ref, note string) owned.Finding {
	owner := dialect.KindAPI(name, ref.Kind).Owner(ref.Namespace, ref.Name)
	return owned.Finding{Verdict: verdict, Object: ref, Owner: owner, Note: problem.Printable(note)}
}

func describeSources(request plan.Request) string {
	var sources []string
	for _, use := range plan.SortedUses(request.Uses) {
		_, followsAllKeys := request.Uses[workload.Use{Object: use.Object}]
		isImplied := use.Key != "" && followsAllKeys
		if !isImplied && !request.Ignored.Has(use.Object) {
			sources = append(sources, use.String())
		}
	}
	if len(sources) == 0 {
		return "covered, but for no source at present"
	}
	return "covered for " + problem.List(sources, maxListed)
}

// differencesInRestarting says where Keyward acts on a covered workload otherwise than Reloader did.
func differencesInRestarting(w *workload.Workload, request plan.Request) (notes []string) {
	isCronJob := w.Ref.Kind == workload.CronJob
	switch {
	case isCronJob && !workload.RunsOnChange(w.GetAnnotations()):
		notes = append(notes, fmt.Sprintf(`a change starts no Job, as its next run reads the new value anyway; to have one started, set %s to "true"`, v1alpha1.AnnotationRunOnChange))
	case isCronJob && w.Paused:
		notes = append(notes, "a change starts no Job while it is suspended")
	case request.Pause != nil:
		notes = append(notes, fmt.Sprintf("Reloader has paused it until %s; Keyward resumes it then, which starts the rollout that was due", request.Pause.Until.UTC().Format(time.RFC3339)))
	case w.Paused:
		notes = append(notes, "it is paused, so a restart waits until you resume it")
	}
	if w.TemplateFrom.Name != "" {
		notes = append(notes, "Reloader did not follow its workloadRef; Keyward does, and restarts it in place")
	}
	return notes
}
