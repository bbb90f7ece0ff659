package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/base/version"
)

func versionCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build := version.Current()
			if isStructured(output) {
				return printStructured(cmd.OutOrStdout(), output, build)
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), versionLine(build))
			return err
		},
	}
	bindOutput(cmd, &output)
	return cmd
}

func versionLine(build version.Build) string {
	var details []string
	if build.Commit != "" {
		details = append(details, fmt.Sprintf("commit %.12s", build.Commit))
	}
	if build.Dirty {
		details = append(details, "dirty")
	}
	return fmt.Sprintf("keyward %s (%s)", build.Version, strings.Join(append(details, build.Go, build.Platform), ", "))
}
