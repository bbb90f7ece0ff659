// Package reloader is the dialect of Stakater's Reloader. It translates that tool's
// annotations into a request to the rollout engine, which does the restarts.
//
// rules.go says which sources a workload has asked for, sources.go finds them, and translate.go makes the request.
package reloader

import (
	"context"
	"iter"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

const name = "reloader"

// sourceKinds is the kinds whose changes restart workloads.
var sourceKinds = []kube.Kind{kube.Secret, kube.ConfigMap}

// sourceCache is the metadata of Secrets and ConfigMaps, as kube.Cluster has it.
type sourceCache interface {
	Known(kube.Ref) (*kube.Meta, error)
	InNamespace(namespace string) iter.Seq[*kube.Meta]
}

// reloader implements rollout.Dialect.
type reloader struct {
	settings
	sources sourceCache
	// namespaces reads Namespaces from a cache.
	namespaces client.Reader
	lists      listCache

	events  *event.Recorder
	reloads *prometheus.CounterVec
}

// Dialect describes this dialect.
func Dialect() dialect.Dialect {
	flags := newFlags()
	d := dialect.Dialect{
		Name: name,
		// The word alone would also find the sidecars that reload Prometheus.
		Predecessor:   "stakater/reloader",
		NeedsRestarts: true,
		Flags:         flags.addTo,
	}
	d.Configure = func() (dialect.Dialect, error) {
		settings, err := flags.settings()
		configured := d
		configured.AnnotationPrefixes = settings.annotations.prefixes()
		configured.Install = func(h *dialect.Host) []dialect.Starter { return install(h, flags, settings) }
		return configured, err
	}
	return d
}

func install(h *dialect.Host, flags *flags, settings settings) []dialect.Starter {
	r := &reloader{settings: settings, sources: h.Cluster, namespaces: h.Views.Cached, events: h.Events, reloads: newReloadCounter()}
	h.RestartDialect = r
	h.Metrics.MustRegister(r.reloads)

	report := &takeover{reloader: r, host: h, flags: flags}
	h.DryRuns = append(h.DryRuns, report.findings)
	h.Advisers = append(h.Advisers, report.advice)

	checker := dialect.Checker{Dialect: name, Kinds: sourceKinds, Concerns: r.annotations.concern, Check: r.annotations.checkSource}
	starters := []dialect.Starter{checker.Install(h)}
	if r.namespaceSelector.Empty() {
		return starters
	}
	return append(starters, func(ctx context.Context) error {
		return dialect.Follow(ctx, h, &corev1.Namespace{}, func(namespace *corev1.Namespace) { h.ReconsiderWorkloads(namespace.Name) })
	})
}

// Name is the dialect's name in --compat.
func (*reloader) Name() string { return name }

// AnnotationPrefixes selects the annotations whose change can change a request.
func (r *reloader) AnnotationPrefixes() []string { return r.annotations.prefixes() }
