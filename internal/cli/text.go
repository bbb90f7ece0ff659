package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"keyward.dev/keyward/internal/base/problem"
)

// oneLine makes anyone's text safe for a terminal and a table.
func oneLine(text string) string { return strings.ReplaceAll(problem.Printable(text), "\n", " ") }

// table aligns rows of such text.
type table struct {
	*tabwriter.Writer
	// painted, unless negative, is the column that has states.
	painted int
}

func newTable(w io.Writer) table {
	return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), -1}
}

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = oneLine(cell)
		if i == t.painted {
			cells[i] = paint(cells[i])
		}
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t")) // Flush reports it
}

// paint colours a state. Every code has the same length, so columns stay aligned.
func paint(state string) string {
	const red, green, yellow, plain = 31, 32, 33, 39
	colour := plain
	switch strings.ToLower(state) {
	case "ready", "current":
		colour = green
	case "notready", "stale", "missing", "behind", "stuck":
		colour = red
	case "pending", "unknown", "rolling", "detached":
		colour = yellow
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, state)
}
