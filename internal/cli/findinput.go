package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"keyward.dev/keyward/internal/app/find/match"
	"keyward.dev/keyward/internal/base/sensitive"
)

// readValue asks for the value on a terminal, and otherwise reads all of standard input.
func readValue(ctx context.Context, in io.Reader, prompts io.Writer) (sensitive.Value, error) {
	read := func() ([]byte, error) {
		// Windows' editors and shells begin a file with a byte order mark, and may write UTF-16.
		return io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), match.MaxLength+1))
	}
	if descriptor, isTerminal := terminalOf(in); isTerminal {
		// The terminal stays raw between the lines of a pasted key, so that none of them is echoed.
		state, err := term.MakeRaw(descriptor)
		if err != nil {
			return sensitive.Value{}, fmt.Errorf("the terminal cannot hide what you type, so send the value to standard input: %w", err)
		}
		_, _ = fmt.Fprint(prompts, "Value to find (hidden): ")
		defer func() {
			_ = term.Restore(descriptor, state) // Nothing more can be done for a terminal that has gone.
			_, _ = fmt.Fprintln(prompts)
		}()
		read = func() ([]byte, error) { return readHidden(in) }
	}
	input, err := readUntilDone(ctx, read)
	if err != nil {
		return sensitive.Value{}, fmt.Errorf("no value was read: %w", err)
	}
	return sensitive.New(input), nil
}

// readHidden reads one line from a raw terminal, or a whole PEM block. The rest of that would otherwise go to the shell, and into its history.
func readHidden(in io.Reader) ([]byte, error) {
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, io.Discard}, "")
	var input []byte
	for len(input) <= match.MaxLength {
		line, err := terminal.ReadPassword("")
		if errors.Is(err, io.EOF) {
			return nil, errors.New("interrupted") // A raw terminal reports Ctrl-C in this way.
		}
		if err != nil {
			return nil, err
		}
		input = append(input, line+"\n"...)
		if bytes.Count(input, []byte("-----BEGIN ")) <= bytes.Count(input, []byte("-----END ")) {
			break
		}
	}
	return input, nil
}
