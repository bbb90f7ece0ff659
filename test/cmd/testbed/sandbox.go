package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"keyward.dev/keyward/test/testbed"
)

// The sandbox is one background process, `testbed serve`, that owns all the
// others. It holds a lock on its pid file, so that a stale pid is never signalled.
const (
	sandboxDir = ".sandbox"
	pidFile    = sandboxDir + "/pid"
	readyFile  = sandboxDir + "/ready"
	logFile    = sandboxDir + "/sandbox.log"
)

func up(ctx context.Context) error {
	if _, running := sandboxPID(); running {
		fmt.Println("The sandbox is already running. To run a new build in it, first `make sandbox-down`.")
		return usage()
	}
	if err := errors.Join(os.RemoveAll(sandboxDir), os.Mkdir(sandboxDir, 0o700)); err != nil {
		return err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	fmt.Println("Starting a control plane on loopback, and Keyward on it.")
	server := exec.Command(self, "serve")
	server.Stdout, server.Stderr, server.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := server.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // its log says why
		close(exited)
	}()
	for {
		if _, err := os.Stat(readyFile); err == nil {
			return usage()
		}
		select {
		case <-exited:
			text, _ := os.ReadFile(logFile)
			return fmt.Errorf("the sandbox did not start:\n%s", text)
		case <-ctx.Done():
			_ = server.Process.Signal(syscall.SIGTERM)
			<-exited
			return errors.Join(ctx.Err(), os.RemoveAll(sandboxDir))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func usage() error {
	root, err := os.Getwd()
	fmt.Printf(`
The sandbox is running, with every dialect on. To use it:

  export KUBECONFIG=%q
  export PATH=%q:%q:"$PATH"
  kubectl apply -f examples/quickstart.yaml
  kubectl get keyward -A

Keyward's log is %s/keyward.log. To stop it all and remove its files:

  make sandbox-down
`, filepath.Join(root, sandboxDir, "kubeconfig"), filepath.Join(root, "bin"), testbed.Programs(root), sandboxDir)
	return err
}

func serve(ctx context.Context) error {
	lock, err := os.Create(pidFile)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if _, err := fmt.Fprint(lock, os.Getpid()); err != nil {
		return err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	s, err := setStage(ctx, sandboxDir)
	if err != nil {
		return err
	}
	defer s.strike()
	if err := os.WriteFile(readyFile, nil, 0o600); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func down(ctx context.Context) error {
	pid, running := sandboxPID()
	if !running {
		fmt.Println("No sandbox is running.")
		return os.RemoveAll(sandboxDir)
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	for ; running; _, running = sandboxPID() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	fmt.Println("The sandbox has stopped.")
	return os.RemoveAll(sandboxDir)
}

func sandboxPID() (pid int, running bool) {
	lock, err := os.Open(pidFile)
	if err != nil {
		return 0, false
	}
	defer func() { _ = lock.Close() }()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return 0, false
	}
	text, _ := os.ReadFile(pidFile)
	pid, err = strconv.Atoi(string(text))
	return pid, err == nil && pid > 1
}
