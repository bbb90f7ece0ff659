// Package guide reads the console blocks of the docs, so that tests can run them.
package guide

import (
	"regexp"
	"strings"
)

var (
	stepPattern = regexp.MustCompile("(?m)^\\$ (.*)\n((?:[^$`].*\n|\n)*)")
	readPattern = regexp.MustCompile(`^keyward (status|trace)|^kubectl get`)
)

// Step is a line for a shell, and what the page says that it prints.
type Step struct{ Command, Output string }

// Steps returns those of a page, in order.
func Steps(page string) (steps []Step) {
	for _, match := range stepPattern.FindAllStringSubmatch(page, -1) {
		steps = append(steps, Step{Command: match[1], Output: match[2]})
	}
	return steps
}

// OnlyReads reports whether the command may be asked again, as a person would while waiting.
func (s Step) OnlyReads() bool { return readPattern.MatchString(s.Command) }

// Agrees compares what a command printed with a transcript. Runs of spaces count
// as one, "..." stands for any part of a line, and alone on one for any lines.
func Agrees(got, want string) bool {
	spaces := regexp.MustCompile(` +`)
	var pattern strings.Builder
	for line := range strings.Lines(strings.TrimSpace(want) + "\n") {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(spaces.ReplaceAllString(line, " ")), `\.\.\.`, `.*`))
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(spaces.ReplaceAllString(strings.TrimSpace(got), " ") + "\n")
}
