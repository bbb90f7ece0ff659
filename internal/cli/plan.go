package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/app/plan"
)

// The exit codes are those of `kubectl diff`.
const (
	planHasChanges = 1
	planFailed     = 2
)

type planFlags struct {
	inspectFlags
	apply, remove []string
	fieldManager  string
	timeout       time.Duration
}

func planCommand(env Environment) *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [-f PATH]... [--delete PATH]...",
		Short: "Show what applying manifests would do to values, copies and workloads",
		Long: "Show what applying manifests would do to a live cluster: which values would be generated, rotated or lost,\n" +
			"which Secrets and copies would be made, changed or removed, and which workloads would be restarted.\n\n" +
			"The API server tries each manifest as a dry run, and the controller's own jobs then run in memory, with your rights.\n" +
			"Nothing is written to a cluster or a store, no password is set, no credential is issued, and no value is shown.\n\n" +
			"As with `kubectl diff`, the exit code is 0 for no changes, 1 for changes, and 2 for an error.",
		Example: `  keyward plan -f deploy/
  helm template shop ./chart | keyward plan -n shop -f -
  keyward plan -f new-name.yaml --delete old-name.yaml -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return exitWith(planFailed, fmt.Errorf("plan takes no argument such as %q; put -f before each path", args[0]))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			planned, err := f.makePlan(cmd.Context(), env, cmd.InOrStdin())
			if err == nil {
				err = f.print(cmd.OutOrStdout(), planned, env.Colour)
			}
			switch {
			case err != nil:
				return exitWith(planFailed, err)
			case len(planned.Changes) > 0:
				return exitWith(planHasChanges, nil)
			}
			return nil
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitWith(planFailed, cmd.Root().FlagErrorFunc()(cmd, err))
	})
	f.kubeFlags.bind(cmd)
	bindOutput(cmd, &f.output)
	f.bindSettings(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.apply, "filename", "f", nil, "a file or folder of manifests that would be applied, or - for standard input; it repeats")
	flags.StringArrayVar(&f.remove, "delete", nil, "a file or folder of manifests whose objects would be deleted, or - for standard input; it repeats")
	flags.StringVar(&f.fieldManager, "field-manager", "", "apply on the server's side under this name; by default each object is applied as it was last")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "give up after this long")
	flags.Lookup("namespace").Usage = "the namespace of objects that name none; by default the context's"
	return cmd
}

func (f *planFlags) makePlan(ctx context.Context, env Environment, stdin io.Reader) (*plan.Plan, error) {
	switch {
	case len(f.apply)+len(f.remove) == 0:
		return nil, errors.New("name the manifests with -f PATH, or those of objects to delete with --delete PATH")
	case slices.Contains(f.apply, manifestfile.Stdin) && slices.Contains(f.remove, manifestfile.Stdin):
		return nil, errors.New("only one of -f and --delete can read standard input; put the other's manifests in a file")
	case f.timeout <= 0:
		return nil, errors.New("--timeout must be more than zero")
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	apply, applyErr := readUntilDone(ctx, func() ([]*manifestfile.Object, error) { return readObjects(f.apply, stdin) })
	remove, removeErr := readUntilDone(ctx, func() ([]*manifestfile.Object, error) { return readObjects(f.remove, stdin) })
	if ctx.Err() != nil {
		return nil, fmt.Errorf("stopped waiting for the end of the manifests; check the command that prints them, or raise --timeout: %w", ctx.Err())
	}
	if err := errors.Join(applyErr, removeErr); err != nil {
		return nil, err
	}
	if len(apply)+len(remove) == 0 {
		// A tool that failed before the pipe must not pass for a plan with no changes.
		return nil, errors.New("the input has no objects; check the path, or the command that prints them")
	}

	s, err := f.connect(ctx, env)
	if err != nil {
		return nil, err
	}
	planned, err := plan.Make(ctx, s.config, plan.Request{
		Apply: apply, Delete: remove, Namespace: s.namespace, NamespaceIsExplicit: f.overrides.Context.Namespace != "",
		FieldManager: f.fieldManager, Options: s.options,
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("there is no plan after %v; raise --timeout: %w", f.timeout, err)
	}
	if err != nil {
		return nil, err
	}
	if !s.isCertain {
		planned.Unseen = append(planned.Unseen, f.unknownSettings())
	}
	if s.isStopped {
		planned.Unseen = append(planned.Unseen, "Keyward is not running, so only the manifests' own changes would happen until it is")
	}
	return planned, nil
}

func (f *planFlags) print(w io.Writer, planned *plan.Plan, colour bool) error {
	if isStructured(f.output) {
		return printStructured(w, f.output, planned)
	}
	return printPlan(w, planned, colour)
}

func readObjects(paths []string, stdin io.Reader) ([]*manifestfile.Object, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	set, err := manifestfile.Read(paths, stdin)
	if err != nil {
		return nil, err
	}
	return set.Objects, set.Err()
}
