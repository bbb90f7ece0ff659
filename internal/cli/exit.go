package cli

import (
	"errors"
	"fmt"
	"io"

	"keyward.dev/keyward/internal/base/problem"
)

// exitError ends a command with a code of its own choosing.
type exitError struct {
	code int
	// cause is nil if the command has said all that there is to say.
	cause error
}

func (e exitError) Error() string { return fmt.Sprintf("exit code %d", e.code) }

// exitWith returns the error for that. cause may be nil.
func exitWith(code int, cause error) error { return exitError{code, cause} }

// reportFailure prints a command's error, and returns the exit code, which is 1 unless exitWith has chosen another.
func reportFailure(stderr io.Writer, err error) int {
	exit, hasCode := errors.AsType[exitError](err)
	if !hasCode {
		exit = exitError{1, err}
	}
	if exit.cause != nil {
		_, _ = fmt.Fprintln(stderr, "keyward:", problem.Printable(exit.cause.Error()))
	}
	return exit.code
}
