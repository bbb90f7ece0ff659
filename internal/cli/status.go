package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"keyward.dev/keyward/internal/app/inspect"
)

func statusCommand(env Environment) *cobra.Command {
	var f inspectFlags
	var everywhere, check bool
	var filter statusFilter
	cmd := &cobra.Command{
		Use:   "status [[KIND/]NAME]",
		Short: "Show everything that Keyward manages, and what is wrong",
		Long: "Show everything that Keyward manages, in every dialect, and the cause of any problem.\nIt only reads, with your own rights, and says what it could not see.\n" +
			"It also lists the copies that a namespace receives from elsewhere, which --check does not count.\n" +
			"A name or a selector narrows the list. A name that matches nothing is an error, and with --check so is such a selector.",
		Example: `  keyward status -n databases
  keyward status msec/db -n databases -o wide
  keyward status -A -l team=shop --check
  keyward status -A -o json`,
		Args:              filter.parse,
		ValidArgsFunction: f.completeNames(append(generatingKinds(), secretDeliveryKind)...),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithCancel(cmd.Context())
			defer cancel()
			s, err := f.inspect(ctx, env)
			if err != nil {
				return err
			}
			if everywhere {
				s.namespace = ""
			}
			entries, err := s.Status(ctx, s.namespace)
			if err != nil {
				return err
			}
			retained := filter.ledgers(s, s.RetainedLedgers(s.namespace, entries))
			entries, err = filter.entries(ctx, s, entries)
			if err != nil {
				return err
			}
			received, err := s.Received(ctx, s.namespace)
			if err != nil {
				return err
			}
			received = filter.copies(s, received)
			nameIsUnknown := filter.name != "" && len(entries)+len(received)+len(retained) == 0
			nothingToCheck := check && filter.isSet() && len(entries) == 0
			if nameIsUnknown || nothingToCheck {
				return filter.noMatch(s)
			}
			unserved := s.CheckNamespace(ctx, s.namespace)
			if unserved != nil {
				s.Miss("%s", unserved.Message)
			}
			if isStructured(f.output) {
				err = printStructured(env.Stdout, f.output, struct {
					Items    []inspect.Entry          `json:"items"`
					Received []inspect.ReceivedCopy   `json:"receivedCopies,omitempty"`
					Retained []inspect.RetainedLedger `json:"retainedLedgers,omitempty"`
					Unseen   []string                 `json:"unseen,omitempty"`
					Stopped  bool                     `json:"controllerStopped,omitempty"`
				}{append([]inspect.Entry{}, entries...), received, retained, s.Unseen(), s.stopped})
			} else {
				if len(entries) > 0 || len(received) == 0 {
					err = printEntries(env, entries, s.namespace, &filter, f.output == outputWide)
				}
				err = errors.Join(err, printReceived(env, received, s.namespace, len(entries) > 0), printRetained(env, retained, s.namespace))
				s.printCaveats(env.Stdout)
			}
			if err != nil || !check {
				return err
			}
			if unserved != nil {
				return unserved
			}
			return checkReady(s, entries)
		},
	}
	f.bind(cmd)
	filter.labels.bind(cmd, "objects")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "all namespaces, and the kinds that are cluster-scoped")
	cmd.Flags().BoolVar(&check, "check", false, "exit with 1 unless everything is Ready")
	return cmd
}

// checkReady is the result of --check.
func checkReady(s inspection, entries []inspect.Entry) error {
	total := len(entries)
	switch wrong := len(slices.DeleteFunc(entries, func(e inspect.Entry) bool { return e.State == inspect.Ready })); {
	case s.stopped:
		return errors.New("the controller is not running")
	case wrong > 0:
		return fmt.Errorf("%d of %d are not known to be ready", wrong, total)
	case s.Incomplete():
		return errors.New("some kinds could not be listed, so there is no telling")
	}
	return nil
}

func printEntries(env Environment, entries []inspect.Entry, namespace string, filter *statusFilter, wide bool) error {
	if len(entries) == 0 {
		nothing := "Found nothing"
		if filter.isSet() {
			nothing += " " + filter.String()
		}
		_, err := io.WriteString(env.Stdout, strings.TrimSuffix(nothing+" that Keyward manages in namespace "+namespace, " in namespace ")+".\n")
		return err
	}
	first, now := min(len(namespace), 1), env.Clock.Now()
	t := newTable(env.Stdout)
	if env.Colour {
		t.painted = 3 - first
	}
	heading := []string{"NAMESPACE", "NAME", "DIALECT", "STATE", "COPIES", "AGE", "NEXT", "MESSAGE"}
	t.row(widen(wide, heading, "NEXT ROTATION", "EXPIRES", "REASON")[first:]...)
	for _, e := range entries {
		copies := "-"
		if e.Copies != nil {
			copies = fmt.Sprintf("%d/%d", e.Copies.Current, e.Copies.Wanted)
		}
		cells := []string{
			cmp.Or(e.Namespace, "-"), strings.ToLower(e.Kind) + "/" + e.Name, e.Dialect, string(e.State), copies,
			duration.HumanDuration(max(now.Sub(e.Created), 0)), next(e, now), cmp.Or(e.Message, "-"),
		}
		t.row(widen(wide, cells, timestampCell(e.NextRotation), timestampCell(e.Expiry), cmp.Or(e.Reason, "-"))[first:]...)
	}
	return t.Flush()
}

func timestampCell(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

// next describes the rotation or the expiry, whichever comes first.
func next(e inspect.Entry, now time.Time) string {
	switch rotates := !e.NextRotation.IsZero() && (e.Expiry.IsZero() || e.NextRotation.Before(e.Expiry)); {
	case !e.Expiry.IsZero() && !e.Expiry.After(now):
		return "expired"
	case rotates && !e.NextRotation.After(now):
		return "rotation due"
	case rotates:
		return "rotates in " + duration.HumanDuration(e.NextRotation.Sub(now))
	case !e.Expiry.IsZero():
		return "expires in " + duration.HumanDuration(e.Expiry.Sub(now))
	}
	return "-"
}
