package controller

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// serveProbes answers at our own paths, and at those that replicator's and
// Reflector's charts probe.
func (c *controller) serveProbes(mgr manager.Manager, address string) error {
	if address == "" || address == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("serving health probes: %w", err)
	}
	mux := http.NewServeMux()
	for _, path := range []string{"/healthz", "/health/live"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { answer(w, []string{}) })
	}
	for _, path := range []string{"/readyz", "/health/ready"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			if c.started.Load() {
				answer(w, []string{})
			} else {
				answer(w, []string{"caches"})
			}
		})
	}
	return mgr.Add(&manager.Server{Name: "health probes", Listener: listener, Server: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}})
}

func answer(w http.ResponseWriter, notReady []string) {
	w.Header().Set("Content-Type", "application/json")
	if len(notReady) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string][]string{"notReady": notReady})
}
