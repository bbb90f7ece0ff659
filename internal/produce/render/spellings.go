package render

import (
	"slices"
	"strings"
)

// prefixLength is short enough that all markers in one encoding start alike.
const prefixLength = 12

// spellings is the ways in which the markers of a recovery can appear in output.
// They have only a few prefixes between them, so finding them all takes a few
// passes over a text however many there are.
type spellings struct {
	parts    map[string]part
	prefixes []string
	// lengths has the longest first, since base64 without its padding is a spelling too.
	lengths []int
}

func (s *spellings) add(spelling string, p part) {
	if s.parts == nil {
		s.parts = map[string]part{}
	}
	s.parts[spelling] = p
	if prefix := spelling[:prefixLength]; !slices.Contains(s.prefixes, prefix) {
		s.prefixes = append(s.prefixes, prefix)
	}
	if !slices.Contains(s.lengths, len(spelling)) {
		s.lengths = append(s.lengths, len(spelling))
		slices.SortFunc(s.lengths, func(a, b int) int { return b - a })
	}
}

// cut returns the part of each marker in text, and the text before, between and after them.
func (s *spellings) cut(text string) (literals []string, holes []part) {
	done := 0
	for _, start := range s.starts(text) {
		spelling := s.leading(text[start:])
		if start < done || spelling == "" {
			continue
		}
		literals = append(literals, text[done:start])
		holes = append(holes, s.parts[spelling])
		done = start + len(spelling)
	}
	return append(literals, text[done:]), holes
}

// starts returns, in order, where text has one of the prefixes.
func (s *spellings) starts(text string) (starts []int) {
	for _, prefix := range s.prefixes {
		for from := 0; ; {
			offset := strings.Index(text[from:], prefix)
			if offset < 0 {
				break
			}
			starts = append(starts, from+offset)
			from += offset + 1
		}
	}
	slices.Sort(starts)
	return starts
}

// leading returns the spelling with which text starts, if any.
func (s *spellings) leading(text string) string {
	for _, length := range s.lengths {
		if length > len(text) {
			continue
		}
		if _, known := s.parts[text[:length]]; known {
			return text[:length]
		}
	}
	return ""
}
