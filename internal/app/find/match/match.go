// Package match finds a value inside other content, also where that content is encoded.
//
// It decodes the content, and does not encode the value. So encodings can be nested in any order, as in a
// Helm release, which is base64 of gzip of JSON of a manifest, whose Secret has base64 of a docker config.
package match

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"keyward.dev/keyward/internal/base/sensitive"
)

// The limits on the value, in bytes. A shorter one would be found everywhere by chance, and no Secret holds a longer one.
const (
	MinLength = 4
	MaxLength = 1 << 20
)

// minDecoded is the least length of a form that is decoded from the value. Many a short word is also valid base64.
const minDecoded = 8

// Matcher looks for one value. It is not safe for concurrent use.
type Matcher struct {
	forms []form
	// shortest is the length of the shortest form. No encoding but gzip makes a form shorter.
	shortest int
	// words is the value without white space, if it has any. YAML folds and indents such a value.
	words []byte
	// unescapers has those that can matter for this value.
	unescapers []unescaper
	hashes     bcryptChecker
}

// form is bytes that give the value away. Its name is empty for the value itself.
type form struct {
	name    string
	content []byte
}

// New returns a Matcher for a value. It ignores white space at either end, as echo and editors leave it.
func New(value sensitive.Value) (*Matcher, error) {
	text := bytes.TrimSpace(value.Reveal())
	switch {
	case len(text) == 0:
		return nil, errors.New("the value is empty; type it at the prompt, or send it to standard input")
	case len(text) < MinLength:
		return nil, fmt.Errorf("the value is shorter than %d bytes, so it would be found everywhere by chance", MinLength)
	case value.Len() > MaxLength:
		return nil, fmt.Errorf("the value is longer than %d MiB, which no Secret can hold; give only the credential", MaxLength>>20)
	}
	// A hash is of the exact value, which may begin or end with a space.
	line := bytes.TrimRight(value.Reveal(), "\r\n")
	m := &Matcher{
		forms:      slices.Concat([]form{{"", text}}, decodedForms(text), wideForms(text), digestsOf(line)),
		shortest:   len(text),
		unescapers: unescapersFor(text),
		hashes:     bcryptChecker{password: line, known: map[string]bool{}},
	}
	if words := withoutSpace(text); len(words) < len(text) && len(words) >= minDecoded {
		m.words = words
		m.shortest = len(words)
	}
	for _, f := range m.forms {
		m.shortest = min(m.shortest, len(f.content))
	}
	return m, nil
}

// decodedForms covers a value that has leaked in an encoding, as in the output of kubectl get -o yaml.
func decodedForms(text []byte) (forms []form) {
	add := func(name string, content []byte) {
		if content = bytes.TrimSpace(content); len(content) >= minDecoded {
			forms = append(forms, form{name, content})
		}
	}
	if content, err := hex.DecodeString(string(text)); err == nil {
		add("your input is its hex", content)
	}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if content, err := encoding.DecodeString(strings.TrimRight(string(text), "=")); err == nil {
			add("your input is its base64", content)
			break
		}
	}
	for _, u := range commonEscapes {
		if content := u.unescape(text); !bytes.Equal(content, text) {
			add("your input is its "+u.name, content)
		}
	}
	if last := len(text) - 1; text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		add("your input without its quotes", text[1:last])
	}
	var blocks []*pem.Block
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	for _, block := range blocks {
		// The certificates beside a key are public, and may be in every trust bundle.
		if len(blocks) == 1 || strings.HasSuffix(block.Type, "PRIVATE KEY") {
			add("the content of its PEM block", block.Bytes)
		}
	}
	return forms
}

// wideForms covers a file that Windows PowerShell has written.
func wideForms(text []byte) []form {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().Bytes(text)
	if err != nil || !utf8.Valid(text) {
		return nil
	}
	return []form{{"UTF-16", wide}}
}

// digestsOf covers the template functions sha1sum, sha256sum and sha512sum, and the {SHA} of htpasswd.
func digestsOf(value []byte) []form {
	sum1, sum256, sum512 := sha1.Sum(value), sha256.Sum256(value), sha512.Sum512(value)
	return []form{{"SHA-1", sum1[:]}, {"SHA-256", sum256[:]}, {"SHA-512", sum512[:]}}
}

// Result is what a search of one piece of content has shown.
type Result struct {
	Found bool
	// Encodings is what has to be decoded to reach the value, from the outside in.
	Encodings []string
	// Gap, unless empty, says why a part of the content was not searched.
	Gap string
}

// Search looks for the value in content.
func (m *Matcher) Search(content []byte) Result {
	if len(content) < m.shortest && !bytes.HasPrefix(content, gzipMagic) {
		return Result{}
	}
	result := m.searchTo(content, maxDepth)
	// The first way to the value may have undone escapes that were only around it.
	for depth := 1; depth < len(result.Encodings); depth++ {
		if shorter := m.searchTo(content, depth); shorter.Found && len(shorter.Encodings) < len(result.Encodings) {
			return shorter
		}
	}
	return result
}

func (m *Matcher) searchTo(content []byte, depth int) Result {
	s := search{Matcher: m}
	if encodings, found := s.content(content, depth); found {
		return Result{Found: true, Encodings: encodings}
	}
	return Result{Gap: s.gap}
}
