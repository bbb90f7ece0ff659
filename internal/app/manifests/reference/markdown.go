package reference

import (
	"encoding/json"
	"slices"
	"strings"
)

type row []string

// table returns nothing if there are no rows.
func table(head row, rows []row) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n")
	for _, cells := range append([]row{head, slices.Repeat(row{"---"}, len(head))}, rows...) {
		for _, cell := range cells {
			// A bar ends a cell even inside a code span.
			text.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		text.WriteString("|\n")
	}
	return text.String()
}

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`)

// prose puts a comment on one line, and escapes it outside its code spans.
func prose(comment string) string {
	parts := strings.Split(strings.Join(strings.Fields(comment), " "), "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = markup.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func code(text string) string { return "`" + strings.ReplaceAll(text, "\n", " ") + "`" }

func link(heading string) string { return "[" + heading + "](#" + strings.ToLower(heading) + ")" }

// literal shows a value as one would write it in YAML.
func literal(value json.RawMessage) string {
	if value == nil {
		return ""
	}
	var text string
	if json.Unmarshal(value, &text) == nil && text != "" {
		return code(text)
	}
	return code(string(value))
}
