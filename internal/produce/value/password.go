package value

import (
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/sensitive"
)

// MaxPasswordLength is the most characters that a password may have.
const MaxPasswordLength = 4096

const maxCharacterSet = 4096

// The usual character sets.
const (
	Lowercase    = "abcdefghijklmnopqrstuvwxyz"
	Uppercase    = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	Digits       = "0123456789"
	Alphanumeric = Lowercase + Uppercase + Digits
)

// Draw is a number of characters, each chosen uniformly from a set.
type Draw struct {
	// Name is what the user calls this set, for errors.
	Name  string
	Count int
	From  string
}

type password []Draw

// NewPassword returns a generator that makes each draw and shuffles all the characters.
func NewPassword(draws ...Draw) (Generator, error) {
	var p password
	length := 0
	for _, draw := range draws {
		switch {
		case draw.Count < 0:
			return nil, fmt.Errorf("%s is %d; it cannot be negative", draw.Name, draw.Count)
		case draw.Count > MaxPasswordLength-length:
			return nil, fmt.Errorf("a password can have at most %d characters", MaxPasswordLength)
		case draw.Count > 0 && draw.From == "":
			return nil, fmt.Errorf("%s is %d, but there are no characters to draw from", draw.Name, draw.Count)
		case len(draw.From) > maxCharacterSet:
			return nil, fmt.Errorf("the characters for %s take more than %d bytes", draw.Name, maxCharacterSet)
		case draw.Count > 0:
			draw.From = distinct(draw.From)
			p = append(p, draw)
			length += draw.Count
		}
	}
	if length == 0 {
		return nil, errors.New("a password needs at least one character")
	}
	return p, nil
}

func (password) Parts() []string { return []string{Whole} }

func (p password) Parameters() string {
	var text strings.Builder
	text.WriteString("password")
	for _, draw := range p {
		fmt.Fprintf(&text, " %d of %q", draw.Count, draw.From)
	}
	return text.String()
}

func (p password) Generate(Env) (sensitive.Data, error) {
	var characters []rune
	for _, draw := range p {
		from := []rune(draw.From)
		for range draw.Count {
			characters = append(characters, from[uniform(len(from))])
		}
	}
	for i := len(characters) - 1; i > 0; i-- {
		j := uniform(i + 1)
		characters[i], characters[j] = characters[j], characters[i]
	}
	return Of(sensitive.FromString(string(characters))), nil
}

// distinct drops repeats, which would be drawn more often than the rest.
func distinct(characters string) string {
	return string(slices.Compact(slices.Sorted(slices.Values([]rune(characters)))))
}

// uniform returns a number in [0, n), without bias.
func uniform(n int) int {
	// rand.Reader never fails: the runtime ends the process instead.
	i, _ := rand.Int(rand.Reader, big.NewInt(int64(n)))
	return int(i.Int64())
}
