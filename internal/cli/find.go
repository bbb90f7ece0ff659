package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/app/find"
	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/problem"
)

type findFlags struct {
	inspectFlags
	env           Environment
	selector      selectorFlag
	allNamespaces bool
}

func findCommand(env Environment) *cobra.Command {
	f := findFlags{env: env}
	cmd := &cobra.Command{
		Use:   "find",
		Short: "Name everything that holds a leaked value",
		Long: "Read a value from standard input or a hidden prompt, and name every Secret, ConfigMap, ledger revision and pod template that holds it, on members too.\n" +
			"It finds the value inside longer text, and in base64, hex, escapes, gzip and the like, also where those are nested.\n" +
			"It says whether the value is current or former, who makes it, and the command that replaces it.\n" +
			"It reads with your own rights, says what it could not see, and prints no value. The value never leaves your machine.\n" +
			"It exits with 0 whether or not it finds anything, and with 1 if a read fails.",
		Example: `  keyward find -A
  keyward find -n shop < leaked.pem
  pbpaste | keyward find -A -o json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("find takes no argument, because other users can see those and your shell keeps them; type the value at the prompt, or send it to standard input")
			}
			return nil
		},
		RunE:              f.run,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f.kubeFlags.bind(cmd)
	f.bindSettings(cmd)
	bindOutput(cmd, &f.output, outputWide)
	f.selector.bind(cmd, "objects")
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "search every namespace")
	// The usual message quotes the argument, which may be a value that begins with a dash.
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, _ error) error {
		return fmt.Errorf("a flag is unknown or has a wrong value, and is not shown in case it is the leaked value; see `%s --help`", cmd.CommandPath())
	})
	return cmd
}

func (f *findFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	SilenceLibraries()
	config, namespace, err := f.load()
	if err != nil {
		return err
	}
	value, err := readValue(ctx, cmd.InOrStdin(), cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	matcher, err := match.New(value)
	if err != nil {
		return err
	}
	members, unseen, membersErr := f.members(ctx)
	if membersErr != nil {
		unseen = append(unseen, "members: "+membersErr.Error())
	}
	progress := newFindProgress(cmd.ErrOrStderr())
	report, err := find.Search(ctx, find.Options{
		Matcher: matcher, Clusters: append([]find.Cluster{{Config: config}}, members...),
		Namespace: namespace, AllNamespaces: f.allNamespaces, Selector: f.selector.String(),
		Traits: allTraits(), Unseen: unseen, Progress: progress.show,
	})
	progress.clear()
	if err != nil {
		return err
	}
	report.Failed = report.Failed || membersErr != nil
	if isStructured(f.output) {
		err = printStructured(cmd.OutOrStdout(), f.output, report)
	} else {
		err = f.print(cmd.OutOrStdout(), report, namespace)
	}
	if err == nil && report.Failed {
		return errors.New("some reads failed, so the value may be in more places")
	}
	return err
}

// members returns those that can be reached from here, and says which cannot.
func (f *findFlags) members(ctx context.Context) (members []find.Cluster, unseen []string, _ error) {
	s, err := f.inspect(ctx, f.env)
	if err != nil {
		return nil, nil, err
	}
	if !f.allNamespaces {
		if missing := s.CheckNamespace(ctx, s.namespace); missing != nil && missing.Reason == problem.NamespaceMissing {
			unseen = append(unseen, missing.Message+" in this cluster")
		}
	}
	connections, missed, err := s.Members(ctx)
	for _, line := range missed {
		unseen = append(unseen, "members: "+line)
	}
	for _, name := range slices.Sorted(maps.Keys(connections)) {
		members = append(members, find.Cluster{Member: name, Config: connections[name].Config(), Namespaces: connections[name].WatchedNamespaces()})
	}
	return members, unseen, err
}

func (f *findFlags) print(out io.Writer, report *find.Report, namespace string) error {
	rows := newTable(out)
	row := func(source string, cells ...string) {
		if f.output == outputWide {
			cells = append(cells, source)
		}
		rows.row(cells...)
	}
	if len(report.Places) > 0 {
		row("COPY OF", "OBJECT", "WHERE", "STATE", "MADE BY")
	}
	for _, place := range report.Places {
		for _, field := range place.Fields {
			where := field.Path
			if len(field.Encodings) > 0 {
				where += " (" + strings.Join(field.Encodings, ", ") + ")"
			}
			row(cmp.Or(place.CopyOf, "-"), place.String(), where, string(cmp.Or(field.State, place.State)), cmp.Or(place.MadeBy, "-"))
		}
	}
	if err := rows.Flush(); err != nil {
		return err
	}

	var text strings.Builder
	for _, remedy := range report.Remedies {
		fmt.Fprintf(&text, "\n%s: %s\n", oneLine(remedy.Of), oneLine(remedy.Advice))
		if remedy.Command != "" {
			fmt.Fprintf(&text, "  %s\n", oneLine(remedy.Command))
		}
	}
	if len(report.Places) > 0 {
		text.WriteString("\n")
	}
	scope := "namespace " + namespace + "; use -A for all"
	if f.allNamespaces {
		scope = "all namespaces"
	}
	fmt.Fprintf(&text, "Found the value in %d of %d objects that were searched, in %s.\n", len(report.Places), report.Searched, scope)
	for _, line := range report.Unseen {
		fmt.Fprintln(&text, "Not seen:", oneLine(line))
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// findProgress keeps one line up to date on a terminal. Elsewhere it prints a line for every progressStep objects.
type findProgress struct {
	out        io.Writer
	isTerminal bool
	shown      int
}

const (
	progressStep = 1000
	clearLine    = "\r\x1b[K"
)

func newFindProgress(out io.Writer) *findProgress {
	_, isTerminal := terminalOf(out)
	return &findProgress{out: out, isTerminal: isTerminal}
}

func (p *findProgress) show(searched int, reading string) {
	line := fmt.Sprintf("Searched %d objects; reading %s", searched, oneLine(reading))
	switch {
	case p.isTerminal:
		_, _ = fmt.Fprint(p.out, clearLine+line)
	case searched >= p.shown+progressStep:
		p.shown = searched
		_, _ = fmt.Fprintln(p.out, line)
	}
}

func (p *findProgress) clear() {
	if p.isTerminal {
		_, _ = fmt.Fprint(p.out, clearLine)
	}
}
