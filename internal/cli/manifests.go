package cli

import (
	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/manifests"
)

func manifestsCommand() *cobra.Command {
	var install installFlags
	var options manifests.Options
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print what to apply to a cluster",
		Long:  "Print the CRDs, and the controller's namespace, account and rights.",
		Example: `  keyward manifests --crds-only | kubectl apply -f -
  keyward manifests --compat secretgen | kubectl apply -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Dialects, err = install.dialects(); err != nil {
				return err
			}
			options.SystemNamespace, options.Restarts = install.systemNamespace, install.restarts
			return manifests.Write(cmd.OutOrStdout(), options)
		},
	}
	install.bind(cmd.Flags())
	cmd.Flags().BoolVar(&options.CRDsOnly, "crds-only", false, "print only the CRDs")
	cmd.Flags().BoolVar(&options.Guard, "admission-guard", false, "add the MutatingAdmissionPolicy under which a sync never removes delivered keys")
	for _, d := range install.known {
		if d.ManifestFlags != nil {
			d.ManifestFlags(cmd.Flags())
		}
	}
	return cmd
}
