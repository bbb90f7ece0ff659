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
		Long:  "Print the release or commit that this program was built from. It does not contact a cluster.",
		Example: `  keyward version
  keyward version -o json`,
		Args: cobra.NoArgs,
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

// bindVersion adds --version. It has no short form, since kubectl's -v is the verbosity.
func bindVersion(root *cobra.Command) {
	root.Version = versionLine(version.Current())
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "print the version of this program")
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
