// Command testbed runs Keyward on a throwaway control plane, for `make demo`
// and `make sandbox`.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"keyward.dev/keyward/test/testbed"
)

func main() {
	commands := map[string]func(context.Context) error{"demo": demo, "up": up, "down": down, "serve": serve, "control-plane": printControlPlane}
	if len(os.Args) != 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: testbed demo | up | down | control-plane")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	testbed.UsePrograms(os.Getenv(chosenVariable))
	root, err := testbed.Root()
	if err == nil {
		err = os.Chdir(root)
	}
	if err == nil {
		err = commands[os.Args[1]](ctx)
	}
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "testbed:", err)
		os.Exit(1)
	}
}

// keyward is the binary that make builds beside this one.
func keyward() string {
	self, _ := os.Executable()
	return filepath.Join(filepath.Dir(self), "keyward")
}

// stage is a control plane with Keyward running on it.
type stage struct {
	*testbed.Cluster
	controller *testbed.Controller
}

func setStage(ctx context.Context, dir string) (*stage, error) {
	fmt.Println("Starting a Kubernetes control plane on loopback.")
	manifests, err := testbed.Manifests(ctx, keyward(), "--compat=all", "--replicator-roles")
	if err != nil {
		return nil, err
	}
	cluster, err := testbed.Start(ctx, testbed.Options{Dir: dir, Manifests: manifests})
	if err != nil {
		return nil, err
	}
	s := &stage{Cluster: cluster}
	fmt.Println("Starting `keyward run --compat all`, with the rights that `keyward manifests` grants.")
	account, err := s.AccountConfig(ctx, "keyward-system", "keyward")
	if err == nil {
		err = testbed.WriteKubeconfig(filepath.Join(dir, "keyward.kubeconfig"), account)
	}
	if err == nil {
		err = s.startController(ctx)
	}
	if err != nil {
		s.strike()
		return nil, err
	}
	return s, nil
}

func (s *stage) startController(ctx context.Context) (err error) {
	s.controller, err = testbed.LaunchController(keyward(), filepath.Join(s.Dir, "keyward.kubeconfig"), filepath.Join(s.Dir, "keyward.log"), "--compat=all")
	if err != nil {
		return err
	}
	return s.controller.AwaitReady(ctx)
}

func (s *stage) strike() {
	if s.controller != nil {
		s.controller.Kill()
	}
	s.Stop()
}
