package match

import (
	"bytes"
	"encoding/hex"
	"html"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// unescaper undoes one kind of escape wherever it occurs. The standard library's decoders for
// JSON and URLs refuse the whole text at the first mistake, and the text around a value can be anything.
type unescaper struct {
	name string
	// marker is in every text that has such an escape.
	marker   string
	unescape func([]byte) []byte
}

// commonEscapes can matter for any value.
var commonEscapes = []unescaper{
	{"JSON or YAML escapes", `\`, func(text []byte) []byte { return replaceEscapes(text, '\\', backslashEscape) }},
	{"percent-encoding", "%", func(text []byte) []byte { return replaceEscapes(text, '%', percentEscape) }},
	{"XML escapes", "&", func(text []byte) []byte { return []byte(html.UnescapeString(string(text))) }},
}

func unescapersFor(value []byte) []unescaper {
	all := slices.Clone(commonEscapes)
	if bytes.ContainsRune(value, ' ') {
		all = append(all, unescaper{"form encoding", "+", func(text []byte) []byte {
			return replaceEscapes(bytes.ReplaceAll(text, []byte("+"), []byte(" ")), '%', percentEscape)
		}})
	}
	if bytes.ContainsRune(value, '\'') {
		all = append(all, replacing("YAML quotes", `''`, `'`), replacing("shell quotes", `'\''`, `'`))
	}
	if bytes.ContainsRune(value, '$') {
		all = append(all, replacing("doubled $", "$$", "$")) // Kubernetes expands env and args.
	}
	return all
}

func replacing(name, escape, plain string) unescaper {
	return unescaper{name, escape, func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(escape), []byte(plain)) }}
}

// replaceEscapes calls decode at each marker. That appends what the escape stands for, and returns the escape's length, or zero if there is none.
func replaceEscapes(text []byte, marker byte, decode func(plain, escape []byte) ([]byte, int)) []byte {
	plain := make([]byte, 0, len(text))
	for {
		i := bytes.IndexByte(text, marker)
		if i < 0 {
			return append(plain, text...)
		}
		var length int
		plain, length = decode(append(plain, text[:i]...), text[i:])
		if length == 0 {
			plain, length = append(plain, marker), 1
		}
		text = text[i+length:]
	}
}

func percentEscape(plain, escape []byte) ([]byte, int) {
	if len(escape) >= 3 {
		if longer, err := hex.AppendDecode(plain, escape[1:3]); err == nil {
			return longer, 3
		}
	}
	return plain, 0
}

// yamlEscapes has those that Go lacks.
var yamlEscapes = map[byte]rune{'e': '\x1b', '0': 0, 'N': '\u0085', '_': '\u00a0', 'L': '\u2028', 'P': '\u2029'}

// backslashEscape takes the escapes of JSON, YAML, Go, JavaScript and shells.
func backslashEscape(plain, escape []byte) ([]byte, int) {
	const longest = len(`\ud83d\ude00`)
	if len(escape) < 2 {
		return plain, 0
	}
	head := string(escape[:min(len(escape), longest)])
	if r := surrogatePair(head); r != utf8.RuneError {
		return utf8.AppendRune(plain, r), longest
	}
	if r, _, rest, err := strconv.UnquoteChar(head, '"'); err == nil {
		return utf8.AppendRune(plain, r), len(head) - len(rest)
	}
	if r, isYAML := yamlEscapes[head[1]]; isYAML {
		return utf8.AppendRune(plain, r), 2
	}
	if head[1] == '\n' || head[1] == '\r' {
		// The line is continued, and the next one is indented.
		return plain, len(escape) - len(bytes.TrimLeft(escape[1:], " \t\r\n"))
	}
	return append(plain, head[1]), 2
}

// surrogatePair reads the two escapes with which JSON writes a character beyond U+FFFF. It returns utf8.RuneError for other text.
func surrogatePair(text string) rune {
	if len(text) < 12 || text[:2] != `\u` || text[6:8] != `\u` {
		return utf8.RuneError
	}
	// A number that cannot be read is zero, which is no surrogate.
	high, _ := strconv.ParseUint(text[2:6], 16, 16)
	low, _ := strconv.ParseUint(text[8:12], 16, 16)
	return utf16.DecodeRune(rune(high), rune(low))
}
