package cli

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"keyward.dev/keyward/internal/controller"
	"keyward.dev/keyward/internal/dialect"
)

type runFlags struct {
	installFlags
	options             controller.Options
	cluster             kubeFlags
	onlyNamespace       string
	trusted, watched    []string
	logLevel, logFormat string
}

func runCommand(clock clock.WithDelayedExecution) *cobra.Command {
	f := runFlags{options: controller.Options{Clock: clock}}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Example: `  keyward run
  keyward run --compat secretgen,replicator --trusted-namespaces platform`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := f.resolve(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			config, _, err := f.cluster.load()
			if err != nil {
				return err
			}
			ctrllog.SetLogger(options.Log)
			klog.SetLogger(options.Log)
			return controller.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	f.bind(flags)
	flags.StringVar(&f.cluster.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default $KUBECONFIG, ~/.kube/config or the pod's own account")
	flags.StringSliceVar(&f.trusted, "trusted-namespaces", nil, "namespaces (names or globs) that deliver without consent, and may write Secret types that grant credentials")
	flags.StringSliceVar(&f.watched, "watch-namespaces", nil, "serve only these namespaces; by default all")
	flags.StringVar(&f.onlyNamespace, "namespace", "", "secretgen-controller's spelling of --watch-namespaces")
	flags.BoolVar(&f.options.LeaderElect, "leader-elect", true, "write only while holding the lease")
	flags.StringVar(&f.options.MetricsAddress, "metrics-bind-address", ":8080", "where to serve /metrics; 0 is off")
	flags.StringVar(&f.options.HealthAddress, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz; 0 is off")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info or error")
	flags.StringVar(&f.logFormat, "log-format", "json", "json or plain")
	for _, d := range f.known {
		if d.Flags != nil {
			d.Flags(flags)
		}
	}
	return cmd
}

func (f *runFlags) resolve(logs io.Writer) (options controller.Options, err error) {
	options = f.options
	if options.Dialects, err = f.dialects(); err != nil {
		return options, err
	}
	options.SystemNamespace = f.systemNamespace
	options.TrustedNamespaces, options.WatchNamespaces = listOf(f.trusted), listOf(append(f.watched, f.onlyNamespace))
	for _, pattern := range options.TrustedNamespaces {
		if !dialect.IsNamespaceName(strings.NewReplacer("*", "x", "?", "x").Replace(pattern)) {
			return options, fmt.Errorf("--trusted-namespaces: %q is not a namespace's name or a glob", pattern)
		}
	}
	for _, name := range options.WatchNamespaces {
		if !dialect.IsNamespaceName(name) {
			return options, fmt.Errorf("--watch-namespaces: %q is not a namespace's name", name)
		}
	}
	options.Log, err = newLogger(logs, f.logLevel, f.logFormat)
	return options, err
}

// newLogger offers nothing below debug: further down, client-go logs request bodies.
func newLogger(w io.Writer, level, format string) (logr.Logger, error) {
	levels := map[string]slog.Level{"debug": -1, "info": slog.LevelInfo, "error": slog.LevelError}
	least, ok := levels[strings.ToLower(level)]
	if !ok {
		return logr.Logger{}, fmt.Errorf("--log-level: %q is not debug, info or error", level)
	}
	options := &slog.HandlerOptions{Level: least}
	switch strings.ToLower(format) {
	case "json":
		return logr.FromSlogHandler(slog.NewJSONHandler(w, options)), nil
	case "plain":
		return logr.FromSlogHandler(slog.NewTextHandler(w, options)), nil
	}
	return logr.Logger{}, fmt.Errorf("--log-format: %q is not json or plain", format)
}
