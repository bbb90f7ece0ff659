package testbed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// Manifests returns what `keyward manifests` prints.
func Manifests(ctx context.Context, keyward string, args ...string) ([]byte, error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, keyward, append([]string{"manifests"}, args...)...)
	cmd.Stderr = &complaint
	manifests, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("keyward manifests: %w: %s", err, &complaint)
	}
	return manifests, nil
}

// AccountConfig returns a config that has only the rights of a ServiceAccount.
func (c *Cluster) AccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	token, err := c.Kubectl(ctx, "", "create", "token", name, "--namespace", namespace, "--duration=720h")
	config := rest.CopyConfig(c.Config)
	config.BearerToken = strings.TrimSpace(token)
	return config, err
}

// Controller is a running `keyward run`.
type Controller struct {
	*Process
	health, metrics string
}

// LaunchController starts `keyward run` with its listeners on loopback.
func LaunchController(keyward, kubeconfig, log string, flags ...string) (*Controller, error) {
	c := &Controller{health: FreeAddress(), metrics: FreeAddress()}
	args := slices.Concat([]string{"run", "--kubeconfig=" + kubeconfig, "--health-probe-bind-address=" + c.health, "--metrics-bind-address=" + c.metrics, "--stores-loopback-only"}, flags)
	var err error
	c.Process, err = StartProcess(log, nil, keyward, args...)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// AwaitReady returns once the controller says that it is ready.
func (c *Controller) AwaitReady(ctx context.Context) error {
	return c.Await(ctx, func(ctx context.Context) error {
		_, err := c.Probe(ctx, "/readyz")
		return err
	})
}

// Probe gets a path of the health listener.
func (c *Controller) Probe(ctx context.Context, path string) (string, error) {
	return Get(ctx, "http://"+c.health+path)
}

// Metrics returns what the controller exposes to Prometheus.
func (c *Controller) Metrics(ctx context.Context) (string, error) {
	return Get(ctx, "http://"+c.metrics+"/metrics")
}

// Get returns the body at a URL, and fails unless the status is 200.
func Get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
