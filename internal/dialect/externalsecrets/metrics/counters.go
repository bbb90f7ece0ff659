// Package metrics has those of External Secrets Operator's metrics that people alert on, under the same names.
package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	syncs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "externalsecret_sync_calls_total", Help: "Refreshes of an ExternalSecret.",
	}, []string{"name", "namespace"})
	failedSyncs = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "externalsecret_sync_calls_error", Help: "Refreshes of an ExternalSecret that failed.",
	}, []string{"name", "namespace"})
	providerCalls = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "externalsecret_provider_api_calls_count", Help: "Calls to the secret manager of a SecretStore or ClusterSecretStore.",
	}, []string{"provider", "call", "status"})
)

// CountSync counts one refresh of an ExternalSecret.
func CountSync(namespace, name string, failed bool) {
	syncs.WithLabelValues(name, namespace).Inc()
	// The series starts at zero, or an alert on its increase would miss the first failure.
	failures := failedSyncs.WithLabelValues(name, namespace)
	if failed {
		failures.Inc()
	}
}

// ForgetSyncs drops the series of an ExternalSecret that has gone.
func ForgetSyncs(namespace, name string) {
	syncs.DeleteLabelValues(name, namespace)
	failedSyncs.DeleteLabelValues(name, namespace)
}

// CountCall counts one call to a secret manager.
func CountCall(provider, call string, err error) {
	status := "success"
	if err != nil {
		status = "error"
	}
	providerCalls.WithLabelValues(provider, call, status).Inc()
}
