package cli

import (
	"errors"
	"io"
	stdlog "log"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"keyward.dev/keyward/internal/app/controller"
)

func runCommand(clock clock.WithDelayedExecution) *cobra.Command {
	f := engineFlags{options: controller.Options{Clock: clock}}
	engine := pflag.NewFlagSet("", pflag.ContinueOnError)
	var cluster kubeFlags
	var onlyNamespace, health, status, logLevel, logFormat string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the controller",
		Long: "Run the controller until it is stopped. Its flags also take one dash, as those of the tools that it replaces do.\n" +
			"It creates the system namespace if that is missing and its credential allows that.",
		Example: `  keyward run
  keyward run --compat secretgen,replicator --trusted-namespaces platform`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.watched = append(f.watched, onlyNamespace)
			options, err := f.resolve()
			if err != nil {
				return err
			}
			if options.WatchIdle < time.Second {
				return errors.New("--watch-idle-timeout must be at least 1s")
			}
			options.Settings = settingsOf(engine)
			options.Settings["leader-elect"] = strconv.FormatBool(options.LeaderElect)
			config, _, err := cluster.load()
			if err != nil {
				return err
			}
			options.HealthAddresses = listOf([]string{health, status})
			options.Log = newLogger(cmd.ErrOrStderr(), logLevel, logFormat)
			ctrllog.SetLogger(options.Log)
			klog.SetLogger(options.Log)
			stdlog.SetOutput(quoteFilter{cmd.ErrOrStderr()})
			return controller.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	f.bind(engine)
	flags.AddFlagSet(engine)
	flags.StringVar(&cluster.kubeconfig, "kubeconfig", "", "the kubeconfig file; by default $KUBECONFIG, ~/.kube/config or the pod's own account")
	flags.StringVar(&onlyNamespace, "namespace", "", "secretgen: the same as --watch-namespaces")
	flags.BoolVar(&f.options.LeaderElect, "leader-elect", true, "write only while holding the lease")
	flags.DurationVar(&f.options.WatchIdle, "watch-idle-timeout", 3*time.Minute, "start a watch again when it has been silent for this long")
	flags.StringVar(&f.options.MetricsAddress, "metrics-bind-address", ":8080", "where to serve /metrics; 0 is off")
	flags.StringVar(&health, "health-probe-bind-address", ":8081", "where to serve /healthz and /readyz; 0 is off")
	flags.StringVar(&f.options.ProfileAddress, "pprof-bind-address", "0", "where to serve Go's profiles, at /debug/pprof/, to anyone who can reach it; 0 is off")
	flags.StringVar(&status, "status-addr", "", "replicator: a second address for /healthz and /readyz")
	flags.StringVar(&logLevel, "log-level", "info", "debug, info or error")
	flags.StringVar(&logFormat, "log-format", "json", "json or plain")
	return cmd
}

// levels has replicator's names too. None is more verbose than debug, because
// client-go would then log request bodies.
var levels = map[string]slog.Level{
	"trace": -1, "debug": -1, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn,
	"error": slog.LevelError, "fatal": slog.LevelError, "panic": slog.LevelError,
}

// newLogger takes an unknown level for info and an unknown format for plain, as replicator does.
func newLogger(w io.Writer, level, format string) logr.Logger {
	least, known := levels[strings.ToLower(level)]
	options := &slog.HandlerOptions{Level: least}
	log := logr.FromSlogHandler(slog.NewTextHandler(w, options))
	if strings.EqualFold(format, "json") {
		log = logr.FromSlogHandler(slog.NewJSONHandler(w, options))
	}
	if !known {
		log.Info("Unknown --log-level; using info", "given", level)
	}
	return log
}
