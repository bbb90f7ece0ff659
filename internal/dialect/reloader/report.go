package reloader

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
)

func newReloadCounter() *prometheus.CounterVec {
	reloads := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "reloader_reload_executed_total", Help: "Restarts that Reloader's annotations have led to.",
	}, []string{"success"})
	// Both series start at zero, or an alert on their increase would miss the first restart.
	reloads.WithLabelValues("true")
	reloads.WithLabelValues("false")
	return reloads
}

// Report tells of a restart in Reloader's words. The engine's own Event names what has changed.
func (r *reloader) Report(ctx context.Context, about corev1.ObjectReference, err error) {
	switch {
	case err == nil:
		r.reloads.WithLabelValues("true").Inc()
		r.events.Record(ctx, about, event.Normal("Reloaded", "Reloaded %s %s for a change to a Secret or ConfigMap", about.Kind, about.Name))
	case ctx.Err() == nil:
		r.reloads.WithLabelValues("false").Inc()
		// The engine retries, and the same failure is worth only one Event.
		r.events.RecordOnce(ctx, about, event.Warning("ReloadFail", "Could not reload: %s", problem.From(err).Message))
	}
}
