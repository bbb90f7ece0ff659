package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

func printJSON(w io.Writer, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// JSON leaves some control characters as they are.
	var safe []byte
	for _, r := range string(text) {
		if r != '\n' && !unicode.IsPrint(r) && r <= 0xffff {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	_, err = w.Write(append(safe, '\n'))
	return err
}
