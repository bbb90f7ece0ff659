package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/cloud/azure"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/rollout"
)

// engineFlags decide what the controller does, and so what `takeover` reports.
type engineFlags struct {
	installFlags
	options          controller.Options
	trusted, watched []string
	pacing           rollout.Settings
	proxy            string
	proxyHosts       []string
}

func (f *engineFlags) bind(flags *pflag.FlagSet) {
	f.installFlags.bind(flags)
	flags.StringSliceVar(&f.trusted, "trusted-namespaces", nil, "namespaces (names or globs) that deliver without consent, and may write Secret types that grant credentials")
	flags.StringSliceVar(&f.watched, "watch-namespaces", nil, "serve only these namespaces, and the system namespace; by default all")
	flags.StringVar(&f.options.GCPEndpoint, "gcp-endpoint", "", "Secret Manager's REST API; a plain-HTTP loopback URL is an emulator, and gets no credentials")
	flags.StringVar(&f.options.AzureEndpoint, "azure-endpoint", "", "a gateway or test server that gets every request for Azure, credentials included, with Azure's name in the Host header")
	flags.StringVar(&f.proxy, "store-proxy", "", "the URL of an HTTP proxy through which to reach AWS, Azure and Google; its user:password is taken from $"+connect.ProxyLoginVariable)
	flags.StringSliceVar(&f.proxyHosts, "store-proxy-hosts", nil, "more HTTPS hosts to reach through that proxy, such as vault.example.com:8200 or *.example.com")
	flags.BoolVar(&f.options.StoresOnLoopback, "stores-loopback-only", false, "reach no secret manager or member but those on loopback, for tests and emulators")
	flags.StringSliceVar(&f.options.MemberCommands, "member-commands", nil, "the commands that a member's kubeconfig may run for a token, exactly as it names them")
	flags.StringVar(&f.options.HubID, "hub-id", "", "this cluster's name in the copies on members; by default the UID of the namespace kube-system")
	flags.StringVar(&f.options.BackupStore, "backup-store", "", "a ClusterStore that keeps every generated value too, so that a rebuilt cluster gets the same; it needs --cluster-name")
	flags.StringVar(&f.options.ClusterName, "cluster-name", "", "the name under which the backup store keeps this cluster's values")
	flags.BoolVar(&f.options.AccountJobs, "account-jobs", false, "serve accounts of the kind job, by running Jobs from the CronJobs that allow it")
	flags.BoolVar(&f.options.Recovering, "recovering", false, "generate nothing: objects without values wait until theirs are restored")
	flags.DurationVar(&f.pacing.Quiet, "restart-quiet-period", 3*time.Second, "roll a workload once what it reads has not changed for this long")
	flags.DurationVar(&f.pacing.MaxDelay, "restart-max-delay", time.Minute, "or at the latest this long after the first change")
	flags.Var(&f.pacing.Window, "restart-window", `begin rollouts only at these times, such as "Mon-Fri 22:00-06:00 Europe/Berlin"`)
	flags.IntVar(&f.pacing.Limit, "restart-limit", 0, "the most rollouts in progress at once; 0 is no limit")
	flags.DurationVar(&f.pacing.Timeout, "restart-timeout", 10*time.Minute, "report a rollout as stuck after this long, and free its slot under --restart-limit")
	for _, d := range f.registered {
		if d.Flags != nil {
			d.Flags(flags)
		}
	}
}

func (f *engineFlags) resolve() (options controller.Options, err error) {
	options = f.options
	options.Dialects, err = f.dialects()
	if err != nil {
		return options, err
	}
	options.Registered = f.registered
	options.SystemNamespace = f.systemNamespace
	options.TrustedNamespaces = listOf(f.trusted)
	options.WatchNamespaces = listOf(f.watched)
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
	if len(options.WatchNamespaces) > 0 {
		// The system namespace has the credentials of ClusterStores and members.
		options.WatchNamespaces = listOf(append(options.WatchNamespaces, f.systemNamespace))
	}
	if err := checkBackupFlags(options); err != nil {
		return options, err
	}
	if _, err := azure.ParseEndpoint(options.AzureEndpoint); err != nil {
		return options, fmt.Errorf("--azure-endpoint: %w", err)
	}
	options.StoreProxy, err = connect.NewProxy(f.proxy, listOf(f.proxyHosts))
	if err != nil {
		return options, fmt.Errorf("--store-proxy and --store-proxy-hosts: %w", err)
	}
	if min(f.pacing.Quiet, f.pacing.MaxDelay) < 0 || f.pacing.Timeout <= 0 || f.pacing.Limit < 0 {
		return options, errors.New("no --restart- flag can be negative, nor --restart-timeout zero")
	}
	if f.restarts {
		options.Restarts = &f.pacing
	}
	return options, nil
}

func checkBackupFlags(options controller.Options) error {
	switch {
	case options.BackupStore == "" && options.ClusterName == "":
	case options.BackupStore == "":
		return errors.New("--cluster-name needs --backup-store; without it nothing is backed up")
	case options.ClusterName == "":
		return errors.New("--backup-store needs --cluster-name, the name under which this cluster's values are kept")
	case len(validation.IsDNS1123Subdomain(options.BackupStore)) > 0:
		return fmt.Errorf("--backup-store: %q is not a ClusterStore's name", options.BackupStore)
	case len(validation.IsDNS1123Subdomain(options.ClusterName)) > 0:
		return fmt.Errorf("--cluster-name: %q must be up to 253 lower-case letters, digits, hyphens and dots, with a letter or digit at each end", options.ClusterName)
	}
	return nil
}
