package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"keyward.dev/keyward/internal/app/manifests"
)

func manifestsCommand() *cobra.Command {
	var f engineFlags
	var options manifests.Options
	engine := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print what to apply to a cluster",
		Long: "Print the CRDs, and the controller's namespace, account and rights; with --image, its Deployment too.\n" +
			"It takes the flags of `keyward run` that decide what the controller does, and passes them on.",
		Example: `  keyward manifests --crds-only | kubectl apply -f -
  keyward manifests --image registry.example.test/keyward:1 --compat replicator | kubectl apply -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			resolved, err := f.resolve()
			if err != nil {
				return err
			}
			if options.Replicas < 0 {
				return errors.New("--replicas cannot be negative")
			}
			options.Dialects = resolved.Dialects
			options.Registered = resolved.Registered
			options.SystemNamespace = resolved.SystemNamespace
			options.WatchNamespaces = resolved.WatchNamespaces
			options.Restarts = f.restarts
			options.AccountJobs = resolved.AccountJobs
			engine.VisitAll(func(flag *pflag.Flag) {
				if flag.Changed || flag.Name == "system-namespace" {
					options.Args = append(options.Args, "--"+flag.Name+"="+textOf(flag))
				}
			})
			for _, d := range options.Dialects[1:] {
				if d.Args != nil {
					options.Args = append(options.Args, d.Args()...)
				}
				if len(d.Groups) > 0 && !cmd.Flags().Changed("compat-crds") {
					_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "# This has the CRDs of %s, which replace any that it installed itself. --compat-crds=false leaves them out.\n", d.Name)
				}
			}
			slices.Sort(options.Args)
			return manifests.Write(cmd.OutOrStdout(), options)
		},
	}
	f.bind(engine)
	engine.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"compat", "system-namespace", "watch-namespaces", "trusted-namespaces", "restarts", "account-jobs", "recovering", "backup-store", "cluster-name"}, flag.Name)
	})
	flags := cmd.Flags()
	flags.AddFlagSet(engine)
	flags.StringVar(&options.Image, "image", "", "add a Deployment that runs this image")
	flags.Int32Var(&options.Replicas, "replicas", 2, "its replicas: one leads, and the others stand by")
	flags.BoolVar(&options.CRDsOnly, "crds-only", false, "print only the CRDs")
	flags.BoolVar(&options.CompatCRDs, "compat-crds", true, "include the CRDs of the dialects in --compat")
	flags.BoolVar(&options.Guard, "admission-guard", false, "add the MutatingAdmissionPolicy under which a sync never removes delivered keys")
	for _, d := range f.registered {
		if d.ManifestFlags != nil {
			d.ManifestFlags(flags)
		}
	}
	return cmd
}
