package secretgen

import (
	"strings"

	"keyward.dev/keyward/internal/produce/render"
)

// expand reads a stringData entry: $(variable) is a part of the value, $$ is a
// dollar sign, and all else, unknown variables too, is literal.
func expand(text, valueName string, variables map[string]string) render.Splice {
	var splice render.Splice
	var literal strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		literal.WriteString(before)
		if !found {
			return append(splice, render.Piece{Literal: literal.String()})
		}
		reference, rest, closed := "", "", false
		if strings.HasPrefix(after, "(") {
			reference, rest, closed = strings.Cut(after[1:], ")")
		}
		switch part, known := variables[reference]; {
		case closed && known:
			splice = append(splice, render.Piece{Literal: literal.String()}, render.Piece{Name: valueName, Part: part})
			literal.Reset()
			text = rest
		case closed:
			literal.WriteString("$(" + reference + ")")
			text = rest
		default:
			literal.WriteString("$")
			text = strings.TrimPrefix(after, "$")
		}
	}
}
