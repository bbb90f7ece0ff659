package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/inspect"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// inspectFlags are those that status and trace share.
type inspectFlags struct {
	kubeFlags
	engine engineFlags
	// hidden has the controller's flags. Those that the caller does not give are taken from its published settings.
	hidden *pflag.FlagSet
	output string
}

func (f *inspectFlags) bind(cmd *cobra.Command) {
	f.kubeFlags.bind(cmd)
	bindOutput(cmd, &f.output, outputWide)
	f.bindSettings(cmd)
}

// bindSettings adds the flags that say how the controller runs.
func (f *inspectFlags) bindSettings(cmd *cobra.Command) {
	f.hidden = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.engine.bind(f.hidden)
	f.hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "system-namespace" })
	cmd.Flags().AddFlagSet(f.hidden)
}

// inspection is a read-only view of the cluster, with the caller's rights.
type inspection struct {
	*inspect.Inventory
	namespace string
	// stopped says that the controller is known not to be running.
	stopped bool
}

func (f *inspectFlags) inspect(ctx context.Context, env Environment) (s inspection, err error) {
	found, err := f.connect(ctx, env)
	if err != nil {
		return s, err
	}
	s.namespace, s.stopped = found.namespace, found.isStopped
	s.Inventory, err = controller.Inspect(ctx, found.config, found.options, found.namespace)
	if err != nil {
		return s, err
	}
	s.Certain = found.isCertain
	if !s.Certain {
		s.Miss("%s", f.unknownSettings())
	}
	return s, nil
}

func (f *inspectFlags) unknownSettings() string {
	return fmt.Sprintf("the controller's settings, in ConfigMap %s/%s; every dialect is taken to be on, with its defaults", f.engine.systemNamespace, controller.SettingsName)
}

// installation is the caller's cluster, and how the controller runs there.
type installation struct {
	config    *rest.Config
	namespace string
	options   controller.Options
	// isCertain is false if the options are guessed, and isStopped says that the controller is known not to be running.
	isCertain, isStopped bool
}

func (f *inspectFlags) connect(ctx context.Context, env Environment) (s installation, err error) {
	SilenceLibraries()
	config, namespace, err := f.load()
	if err != nil {
		return s, err
	}
	if !dialect.IsNamespaceName(namespace) || !dialect.IsNamespaceName(f.engine.systemNamespace) {
		return s, fmt.Errorf("%q or %q is not a namespace's name", namespace, f.engine.systemNamespace)
	}
	c, err := client.New(config, client.Options{})
	if err != nil {
		return s, err
	}
	settings, err := kube.Find[corev1.ConfigMap](ctx, c, f.engine.systemNamespace, controller.SettingsName)
	if err != nil && !apierrors.IsForbidden(err) {
		return s, fmt.Errorf("cannot use the cluster: %w", err)
	}
	shown := map[string]string{"compat": "all"}
	if settings != nil {
		shown = settings.Data
	}
	if err := adopt(f.hidden, shown); err != nil {
		return s, err
	}
	options, err := f.engine.resolve()
	if err != nil {
		return s, err
	}
	options.Clock = env.Clock
	options.Log = logr.Discard()
	s = installation{config: config, namespace: namespace, options: options, isCertain: settings != nil || f.hidden.Changed("compat")}
	lease, _ := kube.Find[coordinationv1.Lease](ctx, c, f.engine.systemNamespace, controller.LeaseName)
	if lease != nil && shown["leader-elect"] == "true" {
		// The minute allows for a hand-over, and for clocks that differ.
		s.isStopped = lease.Spec.RenewTime == nil || env.Clock.Since(lease.Spec.RenewTime.Time).Abs() > time.Minute
	}
	return s, nil
}

func (s inspection) printCaveats(w io.Writer) {
	unseen := s.Unseen()
	if s.stopped || len(unseen) > 0 {
		_, _ = fmt.Fprintln(w)
	}
	if s.stopped {
		_, _ = fmt.Fprintln(w, "Keyward is not running, so what it last reported may no longer hold.")
	}
	for _, line := range unseen {
		_, _ = fmt.Fprintln(w, "Not seen:", oneLine(line))
	}
}
