package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// terminalOf returns the descriptor of a stream, and whether that is a terminal.
func terminalOf(stream any) (descriptor int, isTerminal bool) {
	file, isFile := stream.(*os.File)
	if !isFile {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// isInteractive reports whether a person can both see a question and answer it.
func isInteractive(cmd *cobra.Command) bool {
	_, canAnswer := terminalOf(cmd.InOrStdin())
	_, canSee := terminalOf(cmd.ErrOrStderr())
	return canAnswer && canSee
}

// readUntilDone lets an interrupt end the wait for input. The read itself cannot be cancelled, and ends with the process.
func readUntilDone[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	type result struct {
		input T
		err   error
	}
	results := make(chan result, 1)
	go func() {
		input, err := read()
		results <- result{input, err}
	}()
	select {
	case r := <-results:
		return r.input, r.err
	case <-ctx.Done():
		return none, errors.New("interrupted")
	}
}

// confirmPurge shows what the requests will do, and fails unless the answer is yes.
func confirmPurge(ctx context.Context, in io.Reader, out io.Writer, requests []*objectRequest) error {
	for _, request := range requests {
		_, _ = fmt.Fprintf(out, "%s in namespace %s will be rotated\n%s", request.object, request.object.GetNamespace(), request.preview())
	}
	_, _ = fmt.Fprint(out, "A purge cannot be undone, and what a former value has encrypted can no longer be read. Go on? [y/N] ")
	line, err := readUntilDone(ctx, func() ([]byte, error) { return bufio.NewReader(in).ReadBytes('\n') })
	if answer := strings.ToLower(strings.TrimSpace(string(line))); err != nil || answer != "y" && answer != "yes" {
		return errors.New("the purge was not confirmed, so nothing was changed")
	}
	return nil
}
