// Command keyward generates Kubernetes Secrets, keeps them and delivers them.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"keyward.dev/keyward/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
