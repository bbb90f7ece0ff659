package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"keyward.dev/keyward/internal/app/backup"
)

type backupFlags struct {
	fileFlags
	recipients, recipientFiles []string
	skipDamaged                bool
}

func backupCommand() *cobra.Command {
	var f backupFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save every generated value in an encrypted file",
		Long: "Save every ledger, and Keyward's own records, in one file that is encrypted with age.\n" +
			"It only reads the cluster, with your own rights. A FILE of - is standard output, unless that is a terminal.\n" +
			"It needs at least one public key. Progress and warnings go to standard error.",
		Example: `  keyward backup keyward.age -R recipients.txt
  keyward backup shop.age -n shop -R ~/.ssh/id_ed25519.pub`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.bind(cmd)
	cmd.Flags().StringArrayVarP(&f.recipients, "recipient", "r", nil, "a public key of age or SSH to encrypt to; it can be repeated")
	cmd.Flags().StringArrayVarP(&f.recipientFiles, "recipients-file", "R", nil, "a file with one such key on each line; it can be repeated")
	cmd.Flags().BoolVar(&f.skipDamaged, "skip-damaged", false, "leave out a ledger that is damaged, in place of failing")
	return cmd
}

func (f *backupFlags) run(cmd *cobra.Command, path string) error {
	if err := f.check(cmd, f.recipientFiles); err != nil {
		return err
	}
	switch {
	case len(f.recipients)+len(f.recipientFiles) == 0:
		return errors.New("a backup is always encrypted; give a public key with --recipient or --recipients-file. age-keygen makes one")
	case path == standardStream && isTerminal(cmd.OutOrStdout()):
		return errors.New("standard output is a terminal; name a file, or redirect it")
	}
	recipients, err := keyLoader(cmd).Recipients(f.recipients, f.recipientFiles)
	if err != nil {
		return err
	}
	cluster, err := f.connect()
	if err != nil {
		return err
	}

	shown := &progress{out: cmd.ErrOrStderr()}
	options := backup.Options{
		Recipients: recipients, Namespace: f.namespace(), SystemNamespace: f.systemNamespace, SkipDamaged: f.skipDamaged, Now: time.Now(),
		Progress: func(ledgers int) { shown.advance("Read %d ledgers", ledgers) },
	}
	var summary backup.Summary
	save := func(out io.Writer, replaces bool) (err error) {
		shown.begin("Reading the cluster")
		summary, err = backup.Save(cmd.Context(), cluster, out, options)
		switch {
		case err != nil || summary.Ledgers > 0:
			return err
		case options.Namespace != "":
			return fmt.Errorf("found no ledger in namespace %s", options.Namespace)
		case replaces:
			// A scheduled backup of a cluster that has just been rebuilt would destroy the file that is needed to restore it.
			return fmt.Errorf("the cluster has no ledger, and %s may have some; choose another name", path)
		}
		return nil
	}
	out := cmd.OutOrStdout()
	if path == standardStream {
		err = save(out, false)
		out = cmd.ErrOrStderr()
	} else {
		err = backup.WriteFile(path, save)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if isStructured(f.output) {
		return printStructured(out, f.output, summary)
	}
	return printSummary(out, cmd.ErrOrStderr(), summary)
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func printSummary(out, warnings io.Writer, summary backup.Summary) error {
	for _, omitted := range summary.Omitted {
		say(warnings, "Warning: Secret %s/%s is not in the backup, as %s", omitted.Namespace, omitted.Name, omitted.Reason)
	}
	for _, warning := range summary.Warnings {
		say(warnings, "Warning: %s", warning)
	}
	saved := counted(summary.Ledgers, "ledger", "ledgers") + " of " + counted(summary.Namespaces, "namespace", "namespaces")
	if summary.PushRecords > 0 {
		saved += ", " + counted(summary.PushRecords, "PushSecret's record", "PushSecrets' records")
	}
	if summary.DigestKey {
		saved += ", and the digest key"
	}
	_, err := fmt.Fprintf(out, "Saved %s.\n", saved)
	return err
}
