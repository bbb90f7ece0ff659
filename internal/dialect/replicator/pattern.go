package replicator

import (
	"regexp"
	"slices"
	"strings"
)

// patterns is a list of regular expressions for namespace names.
type patterns []*regexp.Regexp

// parsePatterns reads a comma-separated list. An invalid item matches nothing.
func parsePatterns(text string) patterns {
	var list patterns
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		// replicator puts ^ in front without a group, so a leading star repeats
		// that and lets anything come first. People rely on `*` and `*-dev`.
		if strings.HasPrefix(item, "*") {
			item = "." + item
		}
		if _, err := regexp.Compile(item); err != nil || item == "" {
			continue
		}
		if whole, err := regexp.Compile("^(?:" + item + ")$"); err == nil {
			list = append(list, whole)
		}
	}
	return list
}

func (p patterns) match(namespace string) bool {
	return slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(namespace) })
}
