package cli

import (
	"cmp"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/duration"

	"keyward.dev/keyward/internal/app/inspect"
)

// printRetained prints nothing if there are no such ledgers.
func printRetained(env Environment, ledgers []inspect.RetainedLedger, namespace string) error {
	if len(ledgers) == 0 {
		return nil
	}
	if _, err := io.WriteString(env.Stdout, "\nRetained ledgers that nothing owns. Delete one with kubectl when its values are no longer needed:\n"); err != nil {
		return err
	}
	first, now := min(len(namespace), 1), env.Clock.Now()
	t := newTable(env.Stdout)
	t.row([]string{"NAMESPACE", "LEDGER", "FORMER OWNER", "SECRET", "AGE", "MOVED TO"}[first:]...)
	for _, l := range ledgers {
		t.row([]string{
			l.Namespace, l.Name, strings.ToLower(l.Owner.Kind) + "/" + l.Owner.Name, cmp.Or(l.Secret, "-"),
			duration.HumanDuration(max(now.Sub(l.Created), 0)), cmp.Or(l.MovedTo, "-"),
		}[first:]...)
	}
	return t.Flush()
}
