package cli

import (
	"cmp"
	"io"
	"strings"

	"keyward.dev/keyward/internal/app/inspect"
)

// printReceived prints nothing if there are no such copies. afterEntries says that a table has come before.
func printReceived(env Environment, copies []inspect.ReceivedCopy, namespace string, afterEntries bool) error {
	if len(copies) == 0 {
		return nil
	}
	heading := "Copies received from elsewhere:\n"
	if afterEntries {
		heading = "\n" + heading
	}
	if _, err := io.WriteString(env.Stdout, heading); err != nil {
		return err
	}
	first, now := min(len(namespace), 1), env.Clock.Now()
	t := newTable(env.Stdout)
	if env.Colour {
		t.painted = 4 - first
	}
	t.row([]string{"NAMESPACE", "NAME", "SOURCE", "BY", "STATE", "CHANGED", "MESSAGE"}[first:]...)
	for _, c := range copies {
		t.row([]string{
			c.Namespace, strings.ToLower(string(c.Kind)) + "/" + c.Name, c.Source.Location(), c.By.String(), string(c.State),
			relativeTime(c.Changed, now), cmp.Or(c.Message, "-"),
		}[first:]...)
	}
	return t.Flush()
}
