package problem_test

import (
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
)

func TestListCountsWhatItLeavesOut(t *testing.T) {
	for names, want := range map[string]string{"": "", "a": "a", "a b": "a, b", "a b c": "a, b and 1 more", "a b c d": "a, b and 2 more"} {
		if got := problem.List(strings.Fields(names), 2); got != want {
			t.Errorf("List(%q, 2) = %q, want %q", names, got, want)
		}
	}
}
