// Package cli is the keyward command.
package cli

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/utils/clock"
)

const (
	defaultSystemNamespace = "keyward-system"
	// cliManager is the command line's name in managedFields.
	cliManager = "keyward-cli"
)

const rootHelp = `Generate Kubernetes Secrets, keep them, and deliver them.
Linked as kubectl-keyward, this program is a kubectl plugin. A second link, kubectl_complete-keyward, completes that plugin's arguments.`

// Environment is what the command takes from the process.
type Environment struct {
	// Program is the name that it was run by.
	Program        string
	Args           []string
	Stdout, Stderr io.Writer
	// Colour says that Stdout is a terminal which wants it.
	Colour bool
	Clock  clock.WithDelayedExecution
}

// NewCommand returns the tree of commands, ready to run env's arguments.
func NewCommand(env Environment) *cobra.Command {
	root := &cobra.Command{
		Use:           "keyward",
		Short:         "Generate Kubernetes Secrets, keep them, and deliver them",
		Long:          rootHelp,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	// kubectl runs a plugin by the first name, and completes its arguments by the second.
	switch strings.TrimSuffix(filepath.Base(env.Program), ".exe") {
	case "kubectl-keyward":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl keyward"}
	case "kubectl_complete-keyward":
		env.Args = append([]string{cobra.ShellCompRequestCmd}, env.Args...)
	}
	root.AddCommand(planCommand(env))
	run, takeover := runCommand(env.Clock), takeoverCommand(env.Clock)
	// A controller's whole argument list can be pasted after takeover.
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		if takeover.Flags().Lookup(flag.Name) == nil {
			ignored := *flag
			ignored.Hidden = true
			takeover.Flags().AddFlag(&ignored)
		}
	})
	root.AddCommand(run, manifestsCommand(), statusCommand(env), traceCommand(env), rotateCommand(env), rollbackCommand(env), joinCommand(), unjoinCommand(), takeover)
	root.AddCommand(checkCommand(env))
	root.AddCommand(findCommand(env), historyCommand(), refreshCommand(), backupCommand(), restoreCommand(), versionCommand())
	root.AddCommand(auditCommand(env))
	root.SetArgs(withTwoDashes(withTwoDashes(env.Args, run), takeover))
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	bindVersion(root)
	return root
}

// Main runs the command line, and returns the exit code.
func Main(ctx context.Context, env Environment) int {
	if err := NewCommand(env).ExecuteContext(ctx); err != nil {
		return reportFailure(env.Stderr, err)
	}
	return 0
}

// withTwoDashes lets a command's flags have one dash, as the tools that we replace take them.
func withTwoDashes(args []string, cmd *cobra.Command) []string {
	if len(args) == 0 || args[0] != cmd.Name() {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		if name, dashed := strings.CutPrefix(flag, "-"); dashed && cmd.Flags().Lookup(name) != nil {
			args[i] = "-" + arg
		}
	}
	return args
}
