package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Splice is a Text of literals and parts of values, joined as they are.
type Splice []Piece

// Piece is a part of a value if Name is set, and otherwise a literal.
type Piece struct {
	Literal    string
	Name, Part string
}

// Part returns the Text that is one part of one value.
func Part(name, part string) Text { return Splice{{Name: name, Part: part}} }

// OptionalPart is Part for a key that exists only while the value does.
func OptionalPart(name, part string) Text { return optional{Splice{{Name: name, Part: part}}} }

type optional struct{ Splice }

// Uses implements Text.
func (s Splice) Uses(name string) bool {
	return slices.ContainsFunc(s, func(p Piece) bool { return p.Name == name })
}

func (s Splice) String() string {
	var text strings.Builder
	for _, piece := range s {
		fmt.Fprintf(&text, "%q%s.%s", piece.Literal, piece.Name, piece.Part)
	}
	return text.String()
}

func (s Splice) render(run *run) (string, error) {
	var content strings.Builder
	defer func() { run.written += content.Len() }()
	for _, piece := range s {
		content.WriteString(piece.Literal)
		if piece.Name != "" {
			part, ok := run.values[piece.Name][piece.Part]
			if !ok {
				return "", fmt.Errorf("value %s has no part %s", piece.Name, piece.Part)
			}
			content.Write(part.Reveal())
		}
		if content.Len() > corev1.MaxSecretSize {
			return "", errTooLarge
		}
	}
	return content.String(), nil
}
