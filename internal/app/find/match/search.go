package match

import (
	"bytes"
	"hash/maphash"
	"iter"
	"unicode/utf8"
)

const (
	// maxDepth is how many encodings can be nested.
	maxDepth = 8
	// maxWork bounds the bytes that are looked at for one piece of content, in all its decodings together.
	maxWork = 1 << 30
	// Text from minRemembered bytes on is searched only once, for up to maxRemembered texts.
	minRemembered = 256
	maxRemembered = 1 << 16
)

var seed = maphash.MakeSeed()

// search is the state of one search. Its methods return the encodings that lead to the value, and whether they found it.
// Their depth is how many more encodings they may decode.
type search struct {
	*Matcher
	work, unpacked int
	gap            string
	// searched has the depth to which each long text has been searched. Escapes that are undone in another order give the same text.
	searched map[uint64]int
}

func (s *search) content(content []byte, depth int) ([]string, bool) {
	s.work += len(content)
	if s.work > maxWork {
		s.gap = "it has too many layers of encodings"
		return nil, false
	}
	for _, f := range s.forms {
		if !bytes.Contains(content, f.content) {
			continue
		}
		if f.name == "" {
			return nil, true
		}
		return []string{f.name}, true
	}
	if s.words != nil && bytes.Contains(withoutSpace(content), s.words) {
		return []string{"other white space"}, true
	}
	if depth == 0 {
		return nil, false
	}
	if encodings, found := s.gzipped(content, depth); found {
		return encodings, true
	}
	for text := range textsIn(content, s.shortest) {
		if encodings, found := s.text(text, depth); found {
			return encodings, true
		}
	}
	return nil, false
}

// decoded searches what one encoding has given.
func (s *search) decoded(encoding string, content []byte, depth int) ([]string, bool) {
	if encodings, found := s.content(content, depth-1); found {
		return append([]string{encoding}, encodings...), true
	}
	return nil, false
}

func (s *search) text(text []byte, depth int) ([]string, bool) {
	if s.wasSearched(text, depth) {
		return nil, false
	}
	for _, a := range alphabets {
		if encodings, found := s.runs(a, text, depth); found {
			return encodings, true
		}
	}
	for _, u := range s.unescapers {
		if !bytes.Contains(text, []byte(u.marker)) {
			continue
		}
		if plain := u.unescape(text); !bytes.Equal(plain, text) {
			if encodings, found := s.decoded(u.name, plain, depth); found {
				return encodings, true
			}
		}
	}
	found, gap := s.hashes.search(text)
	if gap != "" {
		s.gap = gap
	}
	return []string{"bcrypt"}, found
}

// wasSearched also notes that the text is now being searched.
func (s *search) wasSearched(text []byte, depth int) bool {
	if len(text) < minRemembered {
		return false
	}
	sum := maphash.Bytes(seed, text)
	if s.searched[sum] >= depth {
		return true
	}
	if s.searched == nil {
		s.searched = map[uint64]int{}
	}
	if len(s.searched) < maxRemembered {
		s.searched[sum] = depth
	}
	return false
}

// textsIn returns the stretches of printable text that have some least length. A wrong guess at an encoding gives noise,
// which has hardly any, and so the search ends there.
func textsIn(content []byte, least int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for i := 0; i < len(content); i++ {
			c := content[i]
			if c >= ' ' && c < utf8.RuneSelf || isSpace(c) {
				continue
			}
			if c >= utf8.RuneSelf {
				if _, size := utf8.DecodeRune(content[i:]); size > 1 {
					i += size - 1
					continue
				}
			}
			if i-start >= least && !yield(content[start:i]) {
				return
			}
			start = i + 1
		}
		if len(content)-start >= least {
			yield(content[start:])
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func withoutSpace(content []byte) []byte {
	kept := make([]byte, 0, len(content))
	for _, c := range content {
		if !isSpace(c) {
			kept = append(kept, c)
		}
	}
	return kept
}
