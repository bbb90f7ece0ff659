package audit

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Thresholds has, for some flags, how many credentials may have each. It is a command's flag.
type Thresholds map[Flag]int

// anyFlag stands for each flag that has no threshold of its own.
const anyFlag = "any"

// Set implements pflag.Value. It reads a list such as expired,unmanaged=10.
func (t Thresholds) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		name, number, hasNumber := strings.Cut(item, "=")
		flag := Flag(strings.ToLower(strings.TrimSpace(name)))
		if flag != anyFlag && !slices.Contains(Flags, flag) {
			return fmt.Errorf("%q is not a flag of the audit; use %s, or one of %v", name, anyFlag, Flags)
		}
		allowed := 0
		if hasNumber {
			var err error
			allowed, err = strconv.Atoi(strings.TrimSpace(number))
			if err != nil || allowed < 0 {
				return fmt.Errorf("%q is not a count; write how many are allowed, as in %s=10", number, flag)
			}
		}
		t[flag] = allowed
	}
	return nil
}

func (t Thresholds) String() string {
	var items []string
	for flag, allowed := range t {
		items = append(items, fmt.Sprintf("%s=%d", flag, allowed))
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

// Type implements pflag.Value.
func (Thresholds) Type() string { return "flags" }

// Check returns an error if a report passes a threshold, or may do so for all that could be seen.
func (t Thresholds) Check(r *Report) error {
	var failures []string
	for _, count := range r.Summary {
		allowed, isSet := t[count.Flag]
		if !isSet {
			allowed, isSet = t[anyFlag]
		}
		switch {
		case !isSet:
		case count.Flagged > allowed:
			failures = append(failures, fmt.Sprintf("%d %s, with %d allowed", count.Flagged, count.Flag, allowed))
		case count.Flagged+count.Unchecked > allowed:
			failures = append(failures, fmt.Sprintf("%d %s and %d that could not be checked, with %d allowed", count.Flagged, count.Flag, count.Unchecked, allowed))
		}
	}
	if len(t) > 0 && r.Incomplete {
		failures = append(failures, "you may not list Secrets in every namespace, so there is no telling")
	}
	if len(failures) == 0 {
		return nil
	}
	return errors.New("the audit fails: " + strings.Join(failures, "; "))
}
