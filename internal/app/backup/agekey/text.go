// Package agekey reads recipients and identities in the forms that the age program takes.
// Its errors quote no part of a file or of a key, because people mix up the public and the private one.
package agekey

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"filippo.io/age/plugin"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileSize leaves room for hundreds of the longest keys.
const maxFileSize = 1 << 20

// Loader reads keys.
type Loader struct {
	// Stdin stands for the file "-".
	Stdin io.Reader
	// Notify shows a warning, or a plugin's message.
	Notify func(format string, args ...any)
	// Passphrase asks for a passphrase. If it is nil, the terminal is asked.
	Passphrase func(prompt string) (string, error)
}

func (l Loader) terminal() *plugin.ClientUI { return plugin.NewTerminalUI(l.Notify, l.Notify) }

func (l Loader) askPassphrase(path string) (string, error) {
	prompt := fmt.Sprintf("Enter the passphrase of %q:", path)
	if l.Passphrase != nil {
		return l.Passphrase(prompt)
	}
	silent := func(string, ...any) {}
	passphrase, err := plugin.NewTerminalUI(silent, silent).RequestValue("", prompt, true)
	if err != nil {
		return "", fmt.Errorf("%s needs a passphrase, and there is no terminal to ask: %w", path, err)
	}
	return passphrase, nil
}

func (l Loader) readFile(path string) ([]byte, error) {
	if looksPrivate(path) {
		return nil, errKeyAsPath
	}
	source := l.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB, so it is not a file of keys", path, maxFileSize>>20)
	}
	return content, nil
}

var errKeyAsPath = errors.New("a private key was given in place of a file's name; put it in a file, or give - and send it to standard input")

func looksPrivate(text string) bool {
	upper := strings.ToUpper(text)
	return strings.Contains(upper, "AGE-SECRET-KEY-1") || strings.Contains(upper, "AGE-SECRET-KEY-PQ-1") ||
		strings.HasPrefix(text, "AGE-PLUGIN-") || strings.Contains(text, "PRIVATE KEY-----")
}

// textOf takes off a byte order mark, and decodes the UTF-16 that PowerShell writes.
func textOf(content []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content) // What cannot be decoded is replaced.
	return string(bytes.ReplaceAll(bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n")))
}

// keyLines yields each line that is neither empty nor a comment, with its number.
func keyLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSpace(line)
			if line != "" && !strings.HasPrefix(line, "#") && !yield(i+1, line) {
				return
			}
		}
	}
}
