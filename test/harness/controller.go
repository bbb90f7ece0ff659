package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keyward.dev/keyward/test/testbed"
)

// Start starts the controller and waits until it is ready. With no flags it
// takes those of the last start.
func (h *Harness) Start(flags ...string) {
	h.T.Helper()
	h.Launch(flags...)
	must(h.T, h.controller.AwaitReady(context.Background()))
}

// Launch is Start without the wait.
func (h *Harness) Launch(flags ...string) {
	h.T.Helper()
	if len(flags) > 0 {
		h.flags = h.names(flags)
	}
	defaults := []string{"--leader-elect=false", "--log-level=debug"}
	if !slices.ContainsFunc(h.flags, func(flag string) bool { return strings.HasPrefix(flag, "--compat") }) {
		defaults = append(defaults, pool.compatFlag)
	}
	var err error
	h.controller, err = testbed.LaunchController(cmp.Or(h.binary, pool.keyward), h.controllersKubeconfig(), h.logFile(), append(defaults, h.flags...)...)
	must(h.T, err)
}

// Stop shuts the controller down, which must go cleanly.
func (h *Harness) Stop() {
	h.T.Helper()
	metrics, _ := h.controller.Metrics(context.Background())
	h.metricsSeen.WriteString(metrics)
	err := h.controller.Stop()
	h.controller = nil
	must(h.T, err)
}

// Crash ends the controller at once.
func (h *Harness) Crash() {
	h.controller.Kill()
	h.controller = nil
}

// IsRunning reports whether the test has a controller.
func (h *Harness) IsRunning() bool { return h.controller != nil }

// WhileDown lets the controller settle, and runs change while it is stopped.
func (h *Harness) WhileDown(change func()) {
	h.T.Helper()
	h.Settle()
	h.Stop()
	change()
	h.Start()
}

// Skip restarts the controller with its clock that much further ahead.
func (h *Harness) Skip(d time.Duration) {
	h.T.Helper()
	h.WhileDown(func() { h.Advance(d) })
}

// Advance is Skip from the controller's next start.
func (h *Harness) Advance(d time.Duration) {
	h.T.Helper()
	h.ahead += d
	h.binary = filepath.Join(h.dir, fmt.Sprint("ahead-", h.ahead))
	must(h.T, os.Symlink(Build(h.T, "./test/cmd/ahead"), h.binary))
}

// Use has another program take the controller's place, from its next start.
func (h *Harness) Use(binary string) { h.binary = binary }

// Now is the time by the controller's clock.
func (h *Harness) Now() time.Time { return time.Now().Add(h.ahead) }

// Metrics returns what the running controller exposes.
func (h *Harness) Metrics() string {
	h.T.Helper()
	metrics, err := h.controller.Metrics(context.Background())
	must(h.T, err)
	return metrics
}

// Probe gets a path of the running controller's health listener.
func (h *Harness) Probe(path string) error {
	_, err := h.controller.Probe(context.Background(), path)
	return err
}

// Standby starts a second controller. promote makes it the test's own, once the first has ended.
func (h *Harness) Standby() (promote func()) {
	h.T.Helper()
	leader := h.controller
	h.Start()
	standby := h.controller
	h.controller = leader
	h.AfterChecks(standby.Kill)
	return func() { h.controller = standby }
}

// RunAs gives the controller a ServiceAccount's rights, from its next start.
func (h *Harness) RunAs(namespace, account string) {
	h.T.Helper()
	config, err := h.cluster.AccountConfig(context.Background(), namespace, account)
	must(h.T, err)
	must(h.T, testbed.WriteKubeconfig(h.controllersKubeconfig(), h.Proxy.Config(config)))
}
