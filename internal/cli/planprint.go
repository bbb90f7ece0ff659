package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/app/plan"
)

var planHeadings = map[plan.Step]string{
	plan.Manifests: "Manifests:", plan.Values: "Values:", plan.Objects: "Secrets and copies:", plan.Workloads: "Workloads:", plan.Problems: "Problems:",
}

// printPlan marks each destructive change with "!" and capitals, so that it stands out in a log too.
func printPlan(w io.Writer, planned *plan.Plan, colour bool) error {
	var text strings.Builder
	destructive := 0
	for _, step := range plan.Steps {
		changes := slices.DeleteFunc(slices.Clone(planned.Changes), func(c plan.Change) bool { return c.Step != step })
		if len(changes) == 0 {
			continue
		}
		lines, err := alignChanges(changes)
		if err != nil {
			return err
		}
		text.WriteString(planHeadings[step] + "\n")
		for i, line := range lines {
			if changes[i].Destructive {
				destructive++
			}
			if changes[i].Destructive && colour {
				line = "\x1b[1;31m" + line + "\x1b[0m"
			}
			text.WriteString(line + "\n")
		}
		text.WriteString("\n")
	}
	text.WriteString(summaryOfPlan(len(planned.Changes), destructive, planned.Skipped) + "\n")
	for _, unseen := range planned.Unseen {
		text.WriteString("Not seen: " + oneLine(unseen) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// alignChanges returns one line for each change.
func alignChanges(changes []plan.Change) (lines []string, err error) {
	var aligned strings.Builder
	table := newTable(&aligned)
	for _, c := range changes {
		action := string(c.Action)
		if c.Uncertain {
			action = "may " + action
		}
		if c.Destructive {
			action = "! " + strings.ToUpper(action)
		} else {
			action = "  " + action
		}
		subject := c.Object.String()
		if c.Value != "" {
			subject = c.Value + " of " + subject
		}
		table.row(action, subject, detailOfChange(c))
	}
	err = table.Flush()
	for line := range strings.Lines(aligned.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines, err
}

func detailOfChange(c plan.Change) string {
	var parts []string
	addKeys := func(verb string, keys []string) {
		if len(keys) > 0 {
			parts = append(parts, verb+" "+strings.Join(keys, ", "))
		}
	}
	addKeys("adds", c.Keys.Added)
	addKeys("changes", c.Keys.Changed)
	addKeys("removes", c.Keys.Removed)
	if c.Detail != "" {
		parts = append(parts, c.Detail)
	}
	if c.Owner.Name != "" && c.Owner != c.Object {
		parts = append(parts, "for "+c.Owner.String())
	}
	return strings.Join(parts, "; ")
}

func summaryOfPlan(changes, destructive, skipped int) string {
	summary := fmt.Sprintf("Changes: %d. Destructive: %d.", changes, destructive)
	if changes == 0 {
		summary = "No changes."
	}
	if skipped > 0 {
		summary += fmt.Sprintf(" Objects of other kinds, which were skipped: %d.", skipped)
	}
	return summary
}
