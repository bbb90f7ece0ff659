package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/cli"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/testbed"

	// The binary under test is built from this, so `go test` must not reuse a
	// result from before it changed.
	_ "keyward.dev/keyward/internal/cli"
)

// pool lends clusters to tests, one each, and starts another when none is free.
// So there are as many as -parallel says.
var pool struct {
	root, dir, keyward string
	// compatFlag is for controllers, and installFlag for the manifests of hubs.
	compatFlag, installFlag string
	// missing says why there can be no cluster.
	missing error
	serial  atomic.Int64
	builds  sync.Map

	hubs, members lender
}

type lender struct {
	mu        sync.Mutex
	idle, all []*cluster
}

// cluster is a control plane. A hub has Keyward's manifests applied.
type cluster struct {
	*testbed.Cluster
	client client.WithWatch
	// kinds finds one by its resource alone, which the client's own mapper cannot on older servers.
	kinds meta.ResettableRESTMapper
	// account has the controller's rights, and no more.
	account *rest.Config
}

// Main is the TestMain of a package that uses the harness.
func Main(m *testing.M) { MainWith(m, "all") }

// MainWith is Main for a package whose clusters and controllers have another --compat.
func MainWith(m *testing.M, compat string) { MainInstalling(m, compat, compat) }

// MainInstalling is MainWith for a package whose clusters have more dialects installed than most of its controllers run.
func MainInstalling(m *testing.M, installed, compat string) {
	pool.installFlag = "--compat=" + installed
	pool.compatFlag = "--compat=" + compat
	// Some tests run a command in this process, beside the clients of others.
	cli.SilenceLibraries()
	storetest.GuardEnvironment()
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	for _, c := range append(pool.hubs.all, pool.members.all...) {
		c.Stop()
	}
	_ = os.RemoveAll(pool.dir)
	os.Exit(code)
}

func prepare() (err error) {
	pool.root, err = testbed.Root()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(pool.root, "bin", "controlplane", "kubectl")); err != nil {
		pool.missing = fmt.Errorf("the control plane is not built; run `make test`: %w", err)
		return nil
	}
	pool.dir, err = os.MkdirTemp("", "keyward-test-")
	if err != nil {
		return err
	}
	pool.keyward, err = build("./cmd/keyward")
	return err
}

func build(pkg string) (string, error) {
	binary := filepath.Join(pool.dir, filepath.Base(pkg))
	// Leaving out the debugger's tables halves the time of linking.
	if output, err := exec.Command("go", "build", "-C", pool.root, "-ldflags=-w", "-o", binary, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w: %s", pkg, err, output)
	}
	return binary, nil
}

// Build builds a command of the checkout beside the keyward binary, and returns its path.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	Require(t, pool.missing)
	if pkg == "./cmd/keyward" {
		return pool.keyward
	}
	once, _ := pool.builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return build(pkg) }))
	binary, err := once.(func() (string, error))()
	must(t, err)
	return binary
}

// Require skips a test whose server is missing, or under CI=true fails it.
func Require(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") == "true" {
		t.Fatal(missing)
	} else if missing != nil {
		t.Skip(missing)
	}
}

// Path returns the path of a file of the checkout.
func Path(name string) string { return filepath.Join(pool.root, name) }

func (l *lender) borrow(t testing.TB, start func() *cluster) *cluster {
	l.mu.Lock()
	var c *cluster
	if len(l.idle) > 0 {
		c, l.idle = l.idle[0], l.idle[1:]
	}
	l.mu.Unlock()
	if c == nil {
		c = start()
		l.mu.Lock()
		l.all = append(l.all, c)
		l.mu.Unlock()
	}
	t.Cleanup(func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.idle = append(l.idle, c)
	})
	return c
}

// startCluster starts a cluster with the manifests that those flags print, or
// with none if there are no flags.
func startCluster(t testing.TB, release string, manifestFlags ...string) *cluster {
	t.Helper()
	return startClusterOf(t, pool.keyward, release, manifestFlags...)
}

// startClusterOf is startCluster with the manifests of a given build of keyward.
func startClusterOf(t testing.TB, keyward, release string, manifestFlags ...string) *cluster {
	t.Helper()
	ctx, c := context.Background(), &cluster{}
	options := testbed.Options{Dir: filepath.Join(pool.dir, fmt.Sprint("cluster-", pool.serial.Add(1))), Release: release}
	var err error
	if len(manifestFlags) > 0 {
		options.Manifests, err = testbed.Manifests(ctx, keyward, manifestFlags...)
		must(t, err)
	}
	c.Cluster, err = testbed.Start(ctx, options)
	must(t, err)
	c.client, err = client.NewWithWatch(c.Config, client.Options{FieldOwner: "test", FieldValidation: "Strict"})
	must(t, err)
	c.kinds = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(c.Config)))
	c.account = c.Config
	if len(manifestFlags) > 0 {
		c.account, err = c.AccountConfig(ctx, "keyward-system", "keyward")
		must(t, err)
	}
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
