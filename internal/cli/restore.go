package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/app/restore"
)

type restoreFlags struct {
	fileFlags
	identityFiles []string
	options       restore.Options
}

func restoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put the values of a backup into the cluster",
		Long: "Put the ledgers and records of a file from `keyward backup` into the cluster, with your own rights.\n" +
			"It verifies the whole file first, keeps every newer value, and can be run again. A FILE of - is standard input.\n" +
			"You need the rights to list, get, create and update Secrets, and to get the objects that generate values.\n" +
			"It exits with 1 if an entry is regenerated, blocked or failed. A dry run does so only for one that has failed.",
		Example: `  keyward restore keyward.age -i key.txt --dry-run
  keyward restore keyward.age -i key.txt --create-namespaces
  keyward restore keyward.age -i key.txt -n shop --replace-regenerated`,
		Args: oneFile,
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.bind(cmd, outputWide)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.identityFiles, "identity", "i", nil, "a file with a private key of age or SSH; it can be repeated")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "show what would be done, and write nothing")
	flags.BoolVar(&f.options.ReplaceRegenerated, "replace-regenerated", false, "put the backup's values in place of those that were generated because they were lost")
	flags.BoolVar(&f.options.CreateNamespaces, "create-namespaces", false, "create the namespaces that do not exist yet, with no labels or annotations")
	flags.BoolVar(&f.options.TakeOverPushes, "take-over-pushes", false, "let PushSecrets overwrite the remote secrets that they pushed from the former cluster")
	return cmd
}

func (f *restoreFlags) run(cmd *cobra.Command, path string) error {
	if err := f.check(cmd, append([]string{path}, f.identityFiles...)); err != nil {
		return err
	}
	if len(f.identityFiles) == 0 {
		return errors.New("name the file that has the private key, with --identity")
	}
	shown := &progress{out: cmd.ErrOrStderr()}
	file, err := f.read(cmd, path, shown)
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	cluster, err := f.connect()
	if err != nil {
		return err
	}

	shown.begin("Verified the backup of %s, which has %s", file.Created.UTC().Format(time.RFC3339), counted(len(file.Ledgers), "ledger", "ledgers"))
	options := f.options
	options.Namespace = f.namespace()
	options.SystemNamespace = f.systemNamespace
	options.Progress = func(done, total int) { shown.advance("Done with %d of %d entries", done, total) }
	for _, kind := range generatingKinds() {
		options.OwnerKinds = append(options.OwnerKinds, servedAs(cluster, kind))
	}
	report, stopped := restore.Run(cmd.Context(), cluster, file, options)
	if report == nil {
		return fmt.Errorf("nothing was restored: %w", stopped)
	}
	if isStructured(f.output) {
		err = printStructured(cmd.OutOrStdout(), f.output, report)
	} else {
		err = printRestore(cmd.OutOrStdout(), report, f.output == outputWide)
	}
	return cmp.Or(err, stopped, unfinished(report))
}

func (f *restoreFlags) read(cmd *cobra.Command, path string, shown *progress) (*backup.File, error) {
	identities, err := keyLoader(cmd).Identities(f.identityFiles)
	if err != nil {
		return nil, err
	}
	source, name := cmd.InOrStdin(), "standard input"
	if path != standardStream {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		source, name = opened, path
	}
	shown.begin("Reading %s", name)
	file, err := backup.Read(source, identities, func(entries int) { shown.advance("Verified %d entries", entries) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// unfinished makes the command fail if something is left to do. A dry run fails only for what it could not find out.
func unfinished(report *restore.Report) error {
	left := report.Count(restore.Failed)
	if !report.DryRun {
		left += report.Count(restore.Regenerated) + report.Count(restore.Blocked)
	}
	if left == 0 {
		return nil
	}
	return fmt.Errorf("%d of %s could not be restored", left, counted(len(report.Items), "entry", "entries"))
}

func printRestore(out io.Writer, report *restore.Report, wide bool) error {
	rows := newTable(out)
	rows.row(widen(wide, []string{"NAMESPACE", "NAME", "ACTION", "DETAIL"}, "VALUES")...)
	for _, item := range report.Items {
		name := item.Name
		if item.Kind == backup.KindPushRecord {
			name = "record of pushsecret/" + name
		}
		cells := []string{item.Namespace, name, string(item.Action), cmp.Or(item.Detail, "-")}
		rows.row(widen(wide, cells, cmp.Or(strings.Join(item.Values, ","), "-"))...)
	}
	if err := rows.Flush(); err != nil {
		return err
	}
	var counts []string
	for _, action := range restore.Actions {
		if count := report.Count(action); count > 0 {
			counts = append(counts, fmt.Sprint(count, " ", action))
		}
	}
	lines := []string{"In all: " + cmp.Or(strings.Join(counts, ", "), "nothing") + "."}
	if report.DryRun {
		lines[0] += " This was a dry run, and nothing was written."
	}
	for _, note := range report.Notes {
		lines = append(lines, oneLine(note))
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
