package backup

import (
	"encoding/json"
	"io"

	"filippo.io/age"
)

// writer encrypts each line as it comes, so plain text is only ever in memory.
type writer struct {
	encrypted io.WriteCloser
	budget    budget
}

func newWriter(out io.Writer, recipients []age.Recipient, header Header) (*writer, error) {
	encrypted, err := age.Encrypt(out, recipients...)
	if err != nil {
		return nil, err
	}
	w := &writer{encrypted: encrypted}
	header.Kind = kindHeader
	header.Format = Format
	return w, w.write(header)
}

func (w *writer) write(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := w.budget.spend(line); err != nil {
		return err
	}
	_, err = w.encrypted.Write(append(line, '\n'))
	return err
}

// finish is not called after a failure. Neither age nor a restore then accepts what has been written.
func (w *writer) finish() error {
	if err := w.write(entry{Kind: kindEnd, Entries: w.budget.lines - 1}); err != nil {
		return err
	}
	return w.encrypted.Close()
}
