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
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
)

// observatory answers probes and scrapes for the whole life of the process.
type observatory struct {
	watchdog *kube.Watchdog
	// current is nil until there is a controller.
	current atomic.Pointer[controller]
	servers []*http.Server
}

func (o *observatory) serve(options Options) (err error) {
	for _, collector := range append(metrics.Counters(), metrics.Gauges(o.scrape),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})) {
		err = errors.Join(err, ctrlmetrics.Registry.Register(collector))
	}
	scrapes, probes := http.NewServeMux(), http.NewServeMux()
	scrapes.Handle("/metrics", promhttp.HandlerFor(prometheus.Gatherers{ctrlmetrics.Registry, queue.Registry()}, promhttp.HandlerOpts{}))
	// The second of each pair is what replicator's and Reflector's charts probe.
	for _, path := range []string{"/healthz", "/health/live"} {
		probes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { answer(w, []string{}) })
	}
	for _, path := range []string{"/readyz", "/health/ready"} {
		probes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { answer(w, o.notReady()) })
	}
	err = errors.Join(err, o.listen(options.MetricsAddress, "metrics", scrapes))
	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	err = errors.Join(err, o.listen(options.ProfileAddress, "profiles", profiles))
	for _, address := range options.HealthAddresses {
		err = errors.Join(err, o.listen(address, "health probes", probes))
	}
	return err
}

func (o *observatory) listen(address, what string, handler http.Handler) error {
	if address == "" || address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving %s: %w", what, err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	o.servers = append(o.servers, server)
	go func() { _ = server.Serve(listener) }() // it ends when closed
	return nil
}

func (o *observatory) close() {
	for _, server := range o.servers {
		_ = server.Close()
	}
}

// notReady does not count a dialect that waits for its CRDs, as the rest are served meanwhile.
func (o *observatory) notReady() []string {
	if c := o.current.Load(); c == nil || !c.host.Startup.Done() {
		return []string{"caches"}
	} else if o.watchdog.Failing() > 0 {
		return []string{"watches"}
	}
	return []string{}
}

func (o *observatory) scrape(scrape metrics.Scrape) {
	scrape.Add(metrics.WatchesFailing, o.watchdog.Failing())
	c := o.current.Load()
	leading := c != nil && c.leading.Load()
	if scrape.Count(metrics.Leader, leading); c != nil {
		scrape.Add(metrics.KindsMissing, c.host.Startup.Missing())
	}
	if !leading {
		return
	}
	c.host.Produce.CollectMetrics(scrape)
	c.host.Deliver.CollectMetrics(scrape)
	c.host.Members.CollectMetrics(scrape)
	if c.restarts != nil {
		c.restarts.CollectMetrics(scrape)
	}
}

func answer(w http.ResponseWriter, notReady []string) {
	w.Header().Set("Content-Type", "application/json")
	if len(notReady) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string][]string{"notReady": notReady})
}
