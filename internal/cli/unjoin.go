package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func unjoinCommand() *cobra.Command {
	var f memberFlags
	var removeCopies bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "unjoin [membercluster/]NAME --member-context CONTEXT",
		Short: "Undo a join",
		Long:  "Remove a member's registration and credential here, and the account there. Its copies stay, unless you say otherwise.",
		Example: `  keyward unjoin eu-1 --member-context eu-1 --remove-copies
  keyward unjoin eu-1 --hub-only`,
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			removalTimeout, copies := time.Duration(0), "stay"
			if removeCopies {
				removalTimeout, copies = max(timeout, time.Second), "are gone"
			}
			name, err := memberName(args[0])
			if err != nil {
				return err
			}
			clusters, _, err := f.connect(name)
			if err == nil {
				err = clusters.Unjoin(cmd.Context(), name, f.memberNamespace, removalTimeout)
			}
			if err == nil {
				err = f.print(cmd.OutOrStdout(), name, "Unjoined", "its copies "+copies)
			}
			return err
		},
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.hubOnly, "hub-only", false, "leave the member alone, as when it no longer exists")
	cmd.Flags().BoolVar(&removeCopies, "remove-copies", false, "first have the controller remove its copies there, and wait for that")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait")
	cmd.MarkFlagsMutuallyExclusive("hub-only", "remove-copies")
	return cmd
}
