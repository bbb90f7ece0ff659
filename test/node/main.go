// Package node runs real pods for tests, on a cluster of one node that is kept away from the machine.
//
// The tests themselves run in the node's namespaces. So they can reach each pod at its address, see its
// processes, and start a server for pods, such as a database, by having it listen on IP.
package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const (
	// releaseVariable names the Kubernetes release to run. Only `make test-node` sets it.
	releaseVariable = "KEYWARD_NODE_RELEASE"
	// dirVariable names the node's folder, and is set only inside its namespaces.
	dirVariable = "KEYWARD_NODE_DIR"

	startTimeout = 5 * time.Minute
)

// running is nil unless the tests were started by `make test-node`.
var running *Node

// Main is for a TestMain. It starts the node, installs Keyward, runs the tests, and returns the exit status.
func Main(m *testing.M) int {
	release, dir := os.Getenv(releaseVariable), os.Getenv(dirVariable)
	if release == "" {
		return m.Run()
	}
	if dir == "" {
		return statusOf(runInNewFolder())
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	var err error
	running, err = start(ctx, dir, release)
	if err != nil {
		return statusOf(err)
	}
	return m.Run()
}

// Get returns the node that all tests share, or skips the test if there is none.
func Get(t *testing.T) *Node {
	t.Helper()
	if running == nil {
		t.Skip("this needs real pods; run make test-node")
	}
	return running
}

// runInNewFolder leaves nothing behind but the logs of a run that has failed.
func runInNewFolder() error {
	dir, err := os.MkdirTemp("", "keyward-node-")
	if err != nil {
		return err
	}
	if err := runIsolated(dir); err != nil {
		_ = os.RemoveAll(filepath.Join(dir, "root", "var", "lib"))
		_ = os.RemoveAll(filepath.Join(dir, "etcd"))
		return fmt.Errorf("%w; the logs are in %s", err, dir)
	}
	return os.RemoveAll(dir)
}

func statusOf(err error) int {
	if err != nil {
		fmt.Fprintln(os.Stderr, "node:", err)
		return 1
	}
	return 0
}
