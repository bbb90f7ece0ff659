// Package harness runs the real keyward binary against a real control plane,
// under the rights that its manifests grant.
//
// Every test ends with the same checks. It fails if a secret value reached a
// log, Event, status, annotation or metric; if the controller does not fall
// silent; or if it writes anything after a restart.
//
// Tests share clusters, one at a time. In any name, manifest or expectation, ~
// stands for a prefix that is the test's own: ~shop is a namespace of this test.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"keyward.dev/keyward/test/testbed"
)

// hubRelease, unless empty, is the Kubernetes that the controller runs on.
var hubRelease = os.Getenv("KEYWARD_HUB_RELEASE")

// Harness is one test's cluster and controller.
type Harness struct {
	T     testing.TB
	Proxy *Proxy

	cluster *cluster
	// hub is set on a member, and members on a hub.
	hub     *Harness
	members []*Member
	stores  []*Proxy
	prefix  string
	dir     string
	flags   []string
	// binary, unless empty, is run in place of the real one.
	binary string
	// commandLine, unless empty, is the program that Keyward runs.
	commandLine string
	ahead       time.Duration
	controller  *testbed.Controller
	secrets     *witness
	afterChecks []func()
	metricsSeen strings.Builder
	// extraPatience is what AllowFor has asked for.
	extraPatience time.Duration
}

// New gives the test a cluster, and starts a controller with every dialect on and flags.
func New(t *testing.T, flags ...string) *Harness {
	t.Helper()
	h := Stopped(t)
	h.Start(flags...)
	return h
}

// Stopped is New without a controller running yet.
func Stopped(t *testing.T) *Harness {
	t.Helper()
	t.Parallel()
	return InTurn(t)
}

// InTurn is Stopped for a subtest that must end before the next begins.
func InTurn(t *testing.T) *Harness {
	t.Helper()
	Require(t, pool.missing)
	return attach(t, pool.hubs.borrow(t, func() *cluster { return startCluster(t, hubRelease, pool.installFlag, "--replicator-roles") }))
}

// Alone is Stopped on a new cluster, for a test that changes more than its own
// namespaces. The cluster has the manifests that manifestFlags print. With no
// flags it has none, and the controller runs as an administrator.
func Alone(t *testing.T, manifestFlags ...string) *Harness {
	t.Helper()
	t.Parallel()
	Require(t, pool.missing)
	c := startCluster(t, hubRelease, manifestFlags...)
	t.Cleanup(c.Stop)
	return attach(t, c)
}

func attach(t testing.TB, c *cluster) *Harness {
	h := &Harness{T: t, cluster: c, prefix: fmt.Sprintf("t%d-", pool.serial.Add(1)), dir: t.TempDir()}
	var err error
	h.Proxy, err = NewProxy(c.Config)
	must(t, err)
	t.Cleanup(h.Proxy.Close)
	must(t, testbed.WriteKubeconfig(h.controllersKubeconfig(), h.Proxy.Config(c.account)))
	h.secrets, err = startWitness(c.client)
	must(t, err)
	t.Cleanup(func() {
		for _, stop := range slices.Backward(h.afterChecks) {
			stop()
		}
	})
	t.Cleanup(h.tidy)
	t.Cleanup(h.conclude)
	return h
}

func (h *Harness) controllersKubeconfig() string { return filepath.Join(h.dir, "kubeconfig") }

func (h *Harness) logFile() string { return filepath.Join(h.dir, "keyward.log") }

// Name replaces each ~ with the test's prefix.
func (h *Harness) Name(text string) string { return strings.ReplaceAll(text, "~", h.prefix) }

func (h *Harness) names(texts []string) []string {
	named := make([]string, len(texts))
	for i, text := range texts {
		named[i] = h.Name(text)
	}
	return named
}

// AfterChecks runs stop once the closing checks are done. They restart the
// controller, so a server that it uses must last until then.
func (h *Harness) AfterChecks(stop func()) { h.afterChecks = append(h.afterChecks, stop) }

// Lasting is the test, with clean-ups that wait for the closing checks.
func (h *Harness) Lasting() testing.TB { return lasting{h.T, h} }

type lasting struct {
	testing.TB
	h *Harness
}

func (l lasting) Cleanup(stop func()) { l.h.AfterChecks(stop) }

// Dir returns a new folder that lasts until the closing checks are done.
func (h *Harness) Dir() string {
	h.T.Helper()
	dir, err := os.MkdirTemp(h.dir, "")
	must(h.T, err)
	return dir
}

// Kubeconfig is an administrator's file.
func (h *Harness) Kubeconfig() string { return h.cluster.Kubeconfig }

// Log returns all that the controller has logged in this test.
func (h *Harness) Log() string {
	text, _ := os.ReadFile(h.logFile())
	return string(text)
}

// Kubectl runs kubectl as an administrator, and fails the test if it fails.
func (h *Harness) Kubectl(stdin string, args ...string) string {
	h.T.Helper()
	output, err := h.TryKubectl(stdin, args...)
	must(h.T, err)
	return output
}

// TryKubectl runs kubectl as an administrator.
func (h *Harness) TryKubectl(stdin string, args ...string) (string, error) {
	return h.cluster.Kubectl(context.Background(), h.Name(stdin), h.names(args)...)
}

// Keyward runs the command line as an administrator, and returns all that it printed.
func (h *Harness) Keyward(args ...string) (string, error) {
	cmd := exec.Command(cmp.Or(h.commandLine, pool.keyward), h.names(args)...)
	var output bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Env = &output, &output, append(os.Environ(), "KUBECONFIG="+h.cluster.Kubeconfig)
	err := cmd.Run()
	return output.String(), err
}

// conclude makes the checks that every test ends with.
func (h *Harness) conclude() {
	defer func() {
		h.secrets.stop()
		if h.controller != nil {
			h.controller.Kill()
		}
		if log := h.Log(); h.T.Failed() {
			h.T.Logf("the controller's log ends:\n%s", log[max(len(log)-6000, 0):])
		}
	}()
	if h.T.Failed() || h.T.Skipped() {
		return
	}
	if h.controller != nil {
		h.Settle()
		h.Stop()
		restart := time.Now()
		h.Start()
		h.Settle()
		h.Stop()
		// A new leader says so in an Event on its lease.
		if writes := h.proxies().since(restart, func(c Call) bool { return c.IsWrite() && !bytes.Contains(c.Body, []byte("LeaderElection")) }); len(writes) > 0 {
			h.T.Errorf("the controller wrote after a restart over a settled cluster: %v", writes)
		}
	}
	exposed := h.exposed()
	leaks := h.secrets.leaks(exposed)
	for _, m := range h.members {
		leaks = append(leaks, m.secrets.leaks(exposed)...)
	}
	for _, leak := range leaks {
		h.T.Error(leak)
	}
	if strings.Contains(h.Log(), "panic") {
		h.T.Error("the controller panicked")
	}
}

// exposed returns, by name, everything that the controller put where a value must not go.
func (h *Harness) exposed() map[string]string {
	places := map[string]string{"the log": h.Log(), "the metrics": h.metricsSeen.String()}
	for _, call := range h.proxies().since(time.Time{}, Call.IsWrite) {
		if !call.ToStore && !strings.Contains(call.Path+"/", "/secrets/") && !strings.Contains(call.Path+"/", "/configmaps/") {
			// A status update carries the spec too, which is the user's own text.
			var update struct{ Status json.RawMessage }
			if json.Unmarshal(call.Body, &update) == nil && strings.HasSuffix(call.Path, "/status") {
				call.Body = update.Status
			}
			places[call.String()] += string(call.Body)
		}
	}
	return places
}

// Down runs change while the API server is stopped.
func (h *Harness) Down(change func()) {
	h.T.Helper()
	h.cluster.StopAPIServer()
	defer func() { must(h.T, h.cluster.StartAPIServer(context.Background())) }()
	change()
}

// NeedRelease skips the test on a Kubernetes before 1.minor.
func NeedRelease(t testing.TB, minor uint) {
	t.Helper()
	if release, err := version.ParseGeneric(hubRelease); err == nil && release.Minor() < minor {
		t.Skipf("it needs Kubernetes 1.%d", minor)
	}
}
