package controller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Report is what starting Keyward on a cluster would do.
type Report struct {
	Findings []owned.Finding `json:"findings"`
	// Predecessors has an entry for each dialect.
	Predecessors []Predecessor `json:"predecessors"`
	// Unseen says what the caller could not read, and the report therefore lacks.
	Unseen []string `json:"unseen,omitempty"`
}

// Predecessor is the controller that a dialect replaces.
type Predecessor struct {
	Dialect string `json:"dialect"`
	// Running names its workloads that have replicas, and other signs of it. Unless Known, it may lack some.
	Running []string `json:"running,omitempty"`
	Known   bool     `json:"known"`
}

// readOnly makes sure of what the engines' surveys promise.
type readOnly struct{ next http.RoundTripper }

func (r readOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		return nil, errors.New("a report makes no such call, so it cannot tell what would follow")
	}
	return r.next.RoundTrip(request)
}

// newOnlooker returns a manager that can only read, and changes options to match.
func newOnlooker(config *rest.Config, options *Options) (manager.Manager, error) {
	options.wrapMembers = func(next http.RoundTripper) http.RoundTripper { return readOnly{next} }
	options.LeaderElect, options.Restarts = false, nil
	config = rest.CopyConfig(config)
	config.Wrap(options.wrapMembers)
	return newManager(config, *options)
}

// Survey plans as Run would with those options, and writes nothing.
func Survey(ctx context.Context, config *rest.Config, options Options) (report Report, err error) {
	mgr, err := newOnlooker(config, &options)
	if err != nil {
		return report, err
	}
	c, err := assemble(mgr, mgr.GetCache(), nil, options)
	if err != nil {
		return report, err
	}
	if err := c.host.Views.Live.List(ctx, &corev1.NamespaceList{}, client.Limit(1)); err != nil {
		return report, fmt.Errorf("cannot use the cluster: %w", err)
	}
	c.host.Impatient = true

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { _ = mgr.GetCache().Start(ctx) }() // it fails only if started twice
	go c.host.Cluster.Run(ctx)
	mgr.GetCache().WaitForCacheSync(ctx)
	refused, err := c.sync(ctx)
	if err != nil {
		return report, err
	}
	for _, kind := range refused {
		report.Unseen = append(report.Unseen, fmt.Sprintf("you may not list the kind %s", kind))
	}
	for _, start := range c.starters {
		if err := start(ctx); errors.Is(err, dialect.ErrUnavailable) {
			report.Unseen = append(report.Unseen, err.Error())
		} else if err != nil {
			return report, err
		}
	}
	report.Unseen = slices.Compact(slices.Sorted(slices.Values(report.Unseen)))

	for _, survey := range append(c.host.DryRuns, c.host.Members.DryRun, c.host.Produce.DryRun, c.host.Deliver.DryRun) {
		findings, err := survey(ctx)
		if err != nil {
			return report, err
		}
		report.Findings = append(report.Findings, findings...)
	}
	report.Predecessors = predecessors(ctx, c.host.Views.Live, options.Dialects)
	return report, nil
}

// predecessors looks for the other tools' workloads, by their names and images.
func predecessors(ctx context.Context, view kube.View, dialects []dialect.Dialect) (found []Predecessor) {
	var deployments appsv1.DeploymentList
	var statefulSets appsv1.StatefulSetList
	known := view.List(ctx, &deployments) == nil && view.List(ctx, &statefulSets) == nil
	for _, d := range dialects {
		p := Predecessor{Dialect: d.Name, Known: known}
		note := func(kind string, workload client.Object, pod corev1.PodSpec, wanted *int32, present int32) {
			named := strings.Contains(workload.GetName(), d.Predecessor) ||
				slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return strings.Contains(c.Image, d.Predecessor) })
			if named && ptr.Deref(wanted, 1)+present > 0 {
				p.Running = append(p.Running, fmt.Sprintf("%s %s/%s", kind, workload.GetNamespace(), workload.GetName()))
			}
		}
		for _, w := range deployments.Items {
			note("Deployment", &w, w.Spec.Template.Spec, w.Spec.Replicas, w.Status.Replicas)
		}
		for _, w := range statefulSets.Items {
			note("StatefulSet", &w, w.Spec.Template.Spec, w.Spec.Replicas, w.Status.Replicas)
		}
		if d.Signs != nil {
			p.Running = append(p.Running, d.Signs(ctx, view)...)
		}
		found = append(found, p)
	}
	return found
}
