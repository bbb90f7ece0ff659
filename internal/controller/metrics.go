package controller

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// registerMetrics adds ours to those of controller-runtime's queues and clients.
func registerMetrics() error {
	return errors.Join(
		metrics.Registry.Register(collectors.NewGoCollector()),
		metrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})))
}
