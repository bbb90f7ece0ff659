package controller

import (
	"errors"
	"net/http"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// noCluster is a transport that sends nothing.
type noCluster struct{}

func (noCluster) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("there is no cluster")
}

// Offline assembles the dialects with no cluster, for their ManifestChecks. It starts nothing, and they read only the view.
func Offline(options Options, view kube.View) (*dialect.Host, error) {
	options.Restarts = nil
	// A server on loopback has the most addresses allowed, so no store is refused for where the controller might run.
	clients, err := readOnlyClients(&rest.Config{Host: "https://127.0.0.1", Transport: noCluster{}}, options)
	if err != nil {
		return nil, err
	}
	clients.cached = view
	c, err := assemble(options, clients)
	if err != nil {
		return nil, err
	}
	c.host.Views = kube.Views{Cached: view, Live: view}
	c.host.SeesOnlyFiles = true
	dialect.CheckWorkloadManifests(c.host)
	return c.host, nil
}
