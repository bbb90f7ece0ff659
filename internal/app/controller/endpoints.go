package controller

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
)

// endpoints serves the health probes, the metrics and the profiles, for the whole life of the process.
type endpoints struct {
	watchdog *kube.Watchdog
	// current is nil until there is a controller.
	current atomic.Pointer[controller]
	servers []*http.Server
}

func (e *endpoints) serve(options Options) (err error) {
	for _, collector := range append(metrics.Counters(), metrics.Gauges(e.scrape),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})) {
		err = errors.Join(err, ctrlmetrics.Registry.Register(collector))
	}
	scrapes, probes := http.NewServeMux(), http.NewServeMux()
	gatherers := prometheus.Gatherers{ctrlmetrics.Registry, queue.Registry(), prometheus.GathererFunc(e.gatherDialects)}
	scrapes.Handle("/metrics", promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{}))
	// The second of each pair is what replicator's and Reflector's charts probe.
	for _, path := range []string{"/healthz", "/health/live"} {
		probes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { answer(w, []string{}) })
	}
	for _, path := range []string{"/readyz", "/health/ready"} {
		probes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { answer(w, e.notReady()) })
	}
	err = errors.Join(err, e.listen(options.MetricsAddress, "metrics", scrapes))
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	err = errors.Join(err, e.listen(options.ProfileAddress, "profiles", profiles))
	for _, address := range options.HealthAddresses {
		err = errors.Join(err, e.listen(address, "health probes", probes))
	}
	return err
}

func (e *endpoints) listen(address, what string, handler http.Handler) error {
	if address == "" || address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving %s: %w", what, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	e.servers = append(e.servers, server)
	go func() { _ = server.Serve(listener) }() // it ends when closed
	return nil
}

func (e *endpoints) close() {
	for _, server := range e.servers {
		_ = server.Close()
	}
}

// notReady names what keeps the process from being ready. A dialect that waits for
// its CRDs does not, since the others are served meanwhile.
func (e *endpoints) notReady() []string {
	c := e.current.Load()
	switch {
	case c == nil || !c.host.Startup.Done():
		return []string{"caches"}
	case e.watchdog.Failing() > 0:
		return []string{"watches"}
	}
	return []string{}
}

func (e *endpoints) scrape(scrape metrics.Scrape) {
	scrape.Add(metrics.WatchesFailing, e.watchdog.Failing())
	c := e.current.Load()
	leading := c != nil && c.leading.Load()
	scrape.Count(metrics.Leader, leading)
	if c != nil {
		scrape.Add(metrics.KindsMissing, c.host.Startup.Missing())
	}
	if !leading {
		return
	}
	c.host.Produce.CollectMetrics(scrape)
	c.host.Deliver.CollectMetrics(scrape)
	c.host.Members.CollectMetrics(scrape)
	if c.host.Backups != nil {
		c.host.Backups.CollectMetrics(scrape)
	}
	if c.restarts != nil {
		c.restarts.CollectMetrics(scrape)
	}
}

// gatherDialects gives nothing on a standby, or an alert would count each object once for each replica.
func (e *endpoints) gatherDialects() ([]*dto.MetricFamily, error) {
	if c := e.current.Load(); c != nil && c.leading.Load() {
		return c.host.Metrics.Gather()
	}
	return nil, nil
}

func answer(w http.ResponseWriter, notReady []string) {
	w.Header().Set("Content-Type", "application/json")
	if len(notReady) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string][]string{"notReady": notReady})
}
