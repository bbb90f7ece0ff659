// Command keyward generates Kubernetes Secrets, keeps them and delivers them.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, cli.Environment{Args: os.Args[1:], Stdout: os.Stdout, Stderr: os.Stderr, Clock: clock.RealClock{}}))
}
