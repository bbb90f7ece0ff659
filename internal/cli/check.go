package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"keyward.dev/keyward/internal/app/check"
	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/manifestfile"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
)

// checkFlags are those of `keyward check`.
type checkFlags struct {
	paths             []string
	namespace, output string
	isStrict          bool
}

func checkCommand(env Environment) *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check -f PATH",
		Short: "Find the faults in manifests, without a cluster",
		Long: "Find what the API server or the controller would refuse in manifests, and say where and how to mend it.\n" +
			"It knows Keyward's kinds and annotations and those of every dialect, and skips other objects.\n" +
			"It needs no cluster and no configuration, calls no store, and shows no value.\n\n" +
			"The exit code is 0 if there is no error, 1 if there is one, and 2 if the check could not be made.",
		Example: `  keyward check -f manifests/
  helm template shop ./chart | keyward check -f -
  kubectl kustomize overlays/prod | keyward check --strict -o json -f -`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			// A shell turns -f *.yaml into one flag and many arguments.
			f.paths = append(f.paths, args...)
			report, err := f.run(cmd, env)
			if err != nil {
				return exitWith(2, err)
			}
			if report.Errors > 0 || f.isStrict && report.Warnings > 0 {
				return exitWith(1, nil)
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&f.paths, "filename", "f", nil, "a file, a folder with all that is below it, or - for standard input; can be repeated")
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "the namespace of the objects that name none")
	cmd.Flags().BoolVar(&f.isStrict, "strict", false, "exit with 1 for a warning too, such as a misspelt annotation")
	bindOutput(cmd, &f.output)
	_ = cmd.RegisterFlagCompletionFunc("namespace", cobra.NoFileCompletions) // It has just been added.
	cmd.Flags().BoolP("recursive", "R", true, "has no effect, as folders are always read to any depth")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return exitWith(2, fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath()))
	})
	return cmd
}

func (f *checkFlags) run(cmd *cobra.Command, env Environment) (*check.Report, error) {
	switch {
	case len(f.paths) == 0:
		return nil, fmt.Errorf("name the manifests with -f; see `%s --help`", cmd.CommandPath())
	case f.namespace != "" && !dialect.IsNamespaceName(f.namespace):
		return nil, fmt.Errorf("--namespace: %q is not a namespace's name", f.namespace)
	}
	files, err := readUntilDone(cmd.Context(), func() (*manifestfile.Set, error) { return manifestfile.Read(f.paths, cmd.InOrStdin()) })
	if err != nil {
		return nil, err
	}
	options, err := optionsWithEveryDialect()
	if err != nil {
		return nil, err
	}
	options.Clock = env.Clock
	options.Log = logr.Discard()
	SilenceLibraries()
	report, err := check.Run(cmd.Context(), options, files, f.namespace)
	if err != nil {
		return nil, err
	}
	if isStructured(f.output) {
		return report, printStructured(cmd.OutOrStdout(), f.output, report)
	}
	return report, printFindings(cmd.OutOrStdout(), report)
}

// optionsWithEveryDialect returns those of a controller that has no other flag.
func optionsWithEveryDialect() (controller.Options, error) {
	var defaults engineFlags
	defaults.bind(pflag.NewFlagSet("", pflag.ContinueOnError))
	defaults.compat = namesOf(defaults.registered)
	return defaults.resolve()
}

// printFindings gives each one line, in the form that editors and CI systems know from compilers.
func printFindings(w io.Writer, report *check.Report) error {
	var text strings.Builder
	for _, f := range report.Findings {
		place := fmt.Sprintf("%s:%d: %s: ", f.File, f.Line, f.Severity)
		if f.Kind != "" {
			place += strings.TrimSpace(f.Kind+" "+strings.TrimPrefix(f.Namespace+"/"+f.Name, "/")) + ": "
		}
		text.WriteString(strings.ReplaceAll(problem.Printable(place)+f.Message, "\n", " ") + "\n")
	}
	fmt.Fprintf(&text, "Checked %s and skipped %d: %s, %s.\n",
		countOf(report.Checked, "object"), report.Skipped, countOf(report.Errors, "error"), countOf(report.Warnings, "warning"))
	_, err := io.WriteString(w, text.String())
	return err
}

func countOf(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
