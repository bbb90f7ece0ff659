package bench

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

const (
	// patience bounds every wait.
	patience = 10 * time.Minute
	// quiet is how long the controller must make no call to count as settled.
	quiet = 700 * time.Millisecond
)

// rig is a new cluster, and a controller with every dialect on. Nothing stands between the two.
type rig struct {
	*site
	// account has the controller's rights, and so has plain.
	account *rest.Config
	plain   crew

	// compat is the value of --compat.
	compat string
	flags  []string
	// controller is nil while it is stopped.
	controller *testbed.Controller
	profiles   string
}

// site is a cluster.
type site struct {
	b *testing.B
	*testbed.Cluster
	admin crew
}

func newSite(b *testing.B, options testbed.Options) *site {
	b.Helper()
	options.Dir = b.TempDir()
	cluster, err := testbed.Start(b.Context(), options)
	must(b, err)
	b.Cleanup(cluster.Stop)
	return &site{b, cluster, newCrew(b, cluster.Config)}
}

// newRig has the namespace data.
func newRig(b *testing.B) *rig {
	b.Helper()
	return newRigFor(b, "", "all")
}

// newRigFor is newRig with those dialects on. An empty release is the default one.
func newRigFor(b *testing.B, release, compat string) *rig {
	b.Helper()
	b.ReportMetric(0, "ns/op") // it would be mostly set-up
	manifests, err := testbed.Manifests(b.Context(), harness.Build(b, "./cmd/keyward"), "--compat="+compat, "--replicator-roles")
	must(b, err)
	r := &rig{
		site:     newSite(b, testbed.Options{Manifests: manifests, Release: release}),
		compat:   compat,
		flags:    []string{"--leader-elect=false"},
		profiles: cmp.Or(os.Getenv("KEYWARD_PPROF"), testbed.FreeAddress()),
	}
	r.account, err = r.AccountConfig(b.Context(), "keyward-system", "keyward")
	must(b, err)
	r.plain = newCrew(b, r.account)
	must(b, testbed.WriteKubeconfig(r.path("account"), r.account))
	r.kubectl("", "create", "namespace", "data")
	b.Cleanup(func() {
		if r.controller != nil {
			r.controller.Kill()
		}
	})
	return r
}

func (s *site) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *site) kubectl(stdin string, args ...string) {
	s.b.Helper()
	_, err := s.Kubectl(s.b.Context(), stdin, args...)
	must(s.b, err)
}

func (s *site) apply(manifests string) {
	s.b.Helper()
	s.kubectl(manifests, "apply", "-f", "-")
}

func (s *site) awaitReady(args ...string) {
	s.b.Helper()
	s.kubectl("", append([]string{"wait", "--for=condition=Ready", "--timeout=" + patience.String()}, args...)...)
}

// launch returns once the controller is ready.
func (r *rig) launch() {
	r.b.Helper()
	var err error
	r.controller, err = testbed.LaunchController(harness.Build(r.b, "./cmd/keyward"), r.path("account"), r.path("keyward.log"),
		append([]string{"--compat=" + r.compat, "--pprof-bind-address=" + r.profiles}, r.flags...)...)
	must(r.b, err)
	must(r.b, r.controller.AwaitReady(r.b.Context()))
}

// start returns once the controller is running and settled.
func (r *rig) start() {
	r.b.Helper()
	if r.controller == nil {
		r.launch()
	}
	r.settle()
}

func (r *rig) stop() {
	r.b.Helper()
	if r.controller != nil {
		must(r.b, r.controller.Stop())
		r.controller = nil
	}
}

func (r *rig) settle() {
	r.b.Helper()
	last := -1.0
	r.await(quiet, func(context.Context) error {
		now, before := r.gauges(), last
		if last = now.calls(r.Config); last != before || now.sum("workqueue_depth") > 0 {
			return errors.New("the controller has not settled")
		}
		return nil
	})
}

// await tries check at an interval until it passes.
func (s *site) await(interval time.Duration, check func(context.Context) error) {
	s.b.Helper()
	for start := time.Now(); ; time.Sleep(interval) {
		err := check(s.b.Context())
		if err == nil {
			return
		} else if time.Since(start) > patience {
			s.b.Fatal(err)
		}
	}
}
