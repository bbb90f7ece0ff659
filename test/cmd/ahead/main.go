// Command ahead is keyward with a clock that runs ahead, for tests of what falls
// due in days. It takes the lead from its own name, as in ahead-720h0m0s.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/cli"
)

type aheadClock struct {
	clock.RealClock
	lead time.Duration
}

func (c aheadClock) Now() time.Time { return time.Now().Add(c.lead) }

func (c aheadClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func main() {
	lead, err := time.ParseDuration(strings.TrimPrefix(filepath.Base(os.Args[0]), "ahead-"))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	code := cli.Main(ctx, cli.Environment{Args: os.Args[1:], Stdout: os.Stdout, Stderr: os.Stderr, Clock: aheadClock{lead: lead}})
	stop()
	os.Exit(code)
}
