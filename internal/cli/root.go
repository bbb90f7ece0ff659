// Package cli is the keyward command.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/problem"
)

// Main runs the command line, and returns the exit code.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "keyward",
		Short:         "Generate Kubernetes Secrets, keep them, and deliver them",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(runCommand(), manifestsCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	if err := root.ExecuteContext(ctx); err != nil {
		_, _ = fmt.Fprintln(stderr, "keyward:", problem.Printable(err.Error()))
		return 1
	}
	return 0
}
