package audit

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// mostInCell is how many copies or consumers one cell names. The columns beside them count all.
const mostInCell = 50

var csvHeader = []string{
	"namespace", "name", "type", "managed_by", "since", "age_days", "next_rotation", "expiry", "backup",
	"copy_count", "consumer_count", "flags", "copies", "consumers", "findings", "notes",
}

// WriteCSV writes a row for each credential.
func WriteCSV(w io.Writer, r *Report) error {
	rows := csv.NewWriter(w)
	_ = rows.Write(csvHeader) // Error reports it.
	for i := range r.Items {
		row := r.Items[i].csvRow(r.Time)
		for j := range row {
			row[j] = spreadsheetText(row[j])
		}
		_ = rows.Write(row)
	}
	rows.Flush()
	return rows.Error()
}

func (c *Credential) csvRow(now time.Time) []string {
	var manager, age string
	if c.ManagedBy != nil {
		manager = c.ManagedBy.String()
	}
	if !c.Since.IsZero() {
		age = strconv.Itoa(int(max(now.Sub(c.Since), 0) / (24 * time.Hour)))
	}
	var copies, consumers, findings []string
	for _, copied := range c.Copies {
		copies = append(copies, copied.Location()+" ("+copied.State+")")
	}
	for _, consumer := range c.Consumers {
		consumers = append(consumers, consumer.String())
	}
	for _, finding := range c.Findings {
		findings = append(findings, string(finding.Flag)+": "+finding.Message)
	}
	return []string{
		c.Namespace, c.Name, string(c.Type), manager, timestamp(c.Since), age, timestamp(c.NextRotation), timestamp(c.Expiry), string(c.Backup),
		strconv.Itoa(len(c.Copies)), strconv.Itoa(len(c.Consumers)), strings.Join(c.FlagNames(), " "),
		problem.List(copies, mostInCell), problem.List(consumers, mostInCell), strings.Join(findings, ". "), strings.Join(c.Notes, ". "),
	}
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// formulaStart finds what a spreadsheet would calculate. Where the list separator is a semicolon,
// a spreadsheet splits cells there whatever the quotes, so text after one can begin a cell too.
var formulaStart = regexp.MustCompile(`(^|;)([ "]*[-=+@＝＋－＠])`)

// spreadsheetText makes anyone's text one line, with an apostrophe before whatever could be a formula.
func spreadsheetText(text string) string {
	var line strings.Builder
	// Printable would cut a long cell short, so it is given one word at a time.
	for i, word := range strings.Fields(text) {
		if i > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(problem.Printable(word))
	}
	return formulaStart.ReplaceAllString(line.String(), "$1'$2")
}
