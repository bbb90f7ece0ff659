package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/backup/agekey"
	"keyward.dev/keyward/internal/dialect"
)

const (
	// standardStream is the file name that stands for standard input or output.
	standardStream = "-"
	// callTimeout keeps a scheduled backup from hanging for ever on one call.
	callTimeout      = 2 * time.Minute
	progressInterval = time.Second
)

// fileFlags are the flags that backup and restore share.
type fileFlags struct {
	kubeFlags
	systemNamespace, output string
}

func (f *fileFlags) bind(cmd *cobra.Command, furtherFormats ...string) {
	f.kubeFlags.bind(cmd)
	cmd.Flags().Lookup("namespace").Usage = "only this namespace; by default all, whatever the context's namespace is"
	cmd.Flags().StringVar(&f.systemNamespace, "system-namespace", defaultSystemNamespace, "the namespace of the controller's own records")
	bindOutput(cmd, &f.output, furtherFormats...)
}

// namespace is that of -n alone. The context's must not narrow a backup without anyone noticing.
func (f *fileFlags) namespace() string { return f.overrides.Context.Namespace }

// check refuses bad flags. inputs names the files that the command reads.
func (f *fileFlags) check(cmd *cobra.Command, inputs []string) error {
	switch first := slices.Index(inputs, standardStream); {
	case cmd.Flags().Changed("namespace") && !dialect.IsNamespaceName(f.namespace()):
		// An unset shell variable must not come to mean all namespaces.
		return fmt.Errorf("--namespace: %q is not a namespace's name", f.namespace())
	case !dialect.IsNamespaceName(f.systemNamespace):
		return fmt.Errorf("--system-namespace: %q is not a namespace's name", f.systemNamespace)
	case first >= 0 && slices.Contains(inputs[first+1:], standardStream):
		return errors.New("only one file can come from standard input")
	}
	return nil
}

func (f *fileFlags) connect() (client.Client, error) {
	SilenceLibraries()
	config, _, err := f.load()
	if err != nil {
		return nil, err
	}
	config.Timeout = callTimeout
	return client.New(config, client.Options{FieldOwner: cliManager})
}

// oneFile is the check of both commands' arguments.
func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("name one file; see `%s --help`", cmd.CommandPath())
	}
	return nil
}

func keyLoader(cmd *cobra.Command) agekey.Loader {
	return agekey.Loader{Stdin: cmd.InOrStdin(), Notify: func(format string, args ...any) { say(cmd.ErrOrStderr(), format, args...) }}
}

// say prints a line that is not the command's result, so a failure to print it does not matter.
func say(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, oneLine(fmt.Sprintf(format, args...)))
}

// progress prints whole lines, which suit a log as well as a terminal, and at most one in each interval.
type progress struct {
	out  io.Writer
	last time.Time
}

// begin always prints.
func (p *progress) begin(format string, args ...any) {
	p.last = time.Now()
	say(p.out, format, args...)
}

func (p *progress) advance(format string, args ...any) {
	if time.Since(p.last) >= progressInterval {
		p.begin(format, args...)
	}
}

// counted is a number with its noun.
func counted(count int, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return fmt.Sprint(count, " ", plural)
}
