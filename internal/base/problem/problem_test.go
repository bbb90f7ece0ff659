package problem_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/problem"
)

func TestFrom(t *testing.T) {
	for err, want := range map[error]problem.Problem{
		fmt.Errorf("outer: %w", problem.Stall(problem.Conflict, "inner")): {Class: problem.Stalled, Reason: problem.Conflict, Message: "outer: inner"},
		errors.New("refused \x1b[31m"):                                    {Class: problem.Transient, Reason: problem.APIError, Message: "refused \ufffd[31m"},
	} {
		if got := problem.From(err); *got != want {
			t.Errorf("got %#v, want %#v", *got, want)
		}
	}
}

func TestAMessageFitsAnEvent(t *testing.T) {
	if got := problem.Printable(strings.Repeat("é", 5000)); len(got) > 1024 || !utf8.ValidString(got) {
		t.Errorf("%d bytes, valid: %v", len(got), utf8.ValidString(got))
	}
}
