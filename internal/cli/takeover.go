package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/kube/owned"
)

func takeoverCommand(clock clock.WithDelayedExecution) *cobra.Command {
	var f engineFlags
	var cluster kubeFlags
	var output string
	cmd := &cobra.Command{
		Use:   "takeover",
		Short: "Report what Keyward would do with another tool's objects",
		Long: "Report what `keyward run` would do with another tool's objects, given the same flags.\n" +
			"It only reads, with your own rights, and shows key names but no values.",
		Example: `  keyward takeover --compat replicator
  keyward takeover --compat all -n shop -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.resolve()
			if err != nil {
				return err
			}
			// The first dialect is the native one, which takes over from no tool.
			options.Dialects = options.Dialects[1:]
			if len(options.Dialects) == 0 {
				return errors.New("name the tools to take over from with --compat")
			}
			config, _, err := cluster.load()
			if err != nil {
				return err
			}
			options.Clock = clock
			options.Log = logr.Discard()
			SilenceLibraries()
			report, err := controller.DryRun(cmd.Context(), config, options)
			if err != nil {
				return err
			}
			filterAndSort(&report, cluster.overrides.Context.Namespace)
			if isStructured(output) {
				return printStructured(cmd.OutOrStdout(), output, report)
			}
			return printReport(cmd.OutOrStdout(), report, output == outputWide)
		},
	}
	f.bind(cmd.Flags())
	cluster.bind(cmd)
	cmd.Flags().Lookup("namespace").Usage = "show only what is in this namespace; by default all"
	cmd.Flags().BoolP("all-namespaces", "A", true, "show all namespaces, as is the default")
	bindOutput(cmd, &output, outputWide)
	return cmd
}

func filterAndSort(report *controller.Report, namespace string) {
	report.Findings = slices.DeleteFunc(append([]owned.Finding{}, report.Findings...), func(f owned.Finding) bool {
		return namespace != "" && f.Object.Namespace != namespace
	})
	slices.SortFunc(report.Findings, func(a, b owned.Finding) int {
		return cmp.Or(slices.Index(owned.Verdicts, a.Verdict)-slices.Index(owned.Verdicts, b.Verdict),
			cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Note, b.Note))
	})
}

func printReport(w io.Writer, report controller.Report, wide bool) error {
	table := newTable(w)
	row := table.row
	if len(report.Findings) == 0 {
		row("Found nothing to take over.")
	} else {
		row(widen(wide, []string{"WOULD", "OBJECT", "FOR", "DETAIL"}, "KEYS")...)
	}
	for _, f := range report.Findings {
		detail := f.Note
		if len(f.Keys) > 0 && !wide {
			detail = strings.TrimSpace("keys " + strings.Join(f.Keys, ", ") + " " + f.Note)
		}
		cells := []string{string(f.Verdict), f.Object.String(), f.Owner.Dialect + ": " + f.Owner.String(), cmp.Or(detail, "-")}
		row(widen(wide, cells, cmp.Or(strings.Join(f.Keys, ","), "-"))...)
	}
	row()
	for _, unseen := range report.Unseen {
		row("Not covered: " + unseen)
	}
	for _, advice := range report.Advice {
		row(advice)
	}
	for _, p := range report.Predecessors {
		switch {
		case len(p.Running) > 0:
			row(fmt.Sprintf("%s is still running (%s). Scale it to zero before you start Keyward.", p.Dialect, strings.Join(p.Running, ", ")))
		case p.Known:
			row(p.Dialect + " is not running in this cluster.")
		default:
			row("Cannot tell whether " + p.Dialect + " is running: you may not list Deployments and StatefulSets.")
		}
	}
	return table.Flush()
}
