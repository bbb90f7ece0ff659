package value

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"keyward.dev/keyward/internal/base/sensitive"
)

// maxClass bounds how lopsided the classes can be, and so how many passwords
// are drawn before one has them all: some thousands at the very worst.
const maxClass = 64

// Class is a set of characters of which a password has at least one.
type Class struct{ Name, Characters string }

type classedPassword struct {
	Generator
	classes []string
}

// NewClassedPassword returns a generator for which each password of that length
// that has every class, and no character of exclude, is equally likely.
func NewClassedPassword(length int, exclude string, classes ...Class) (Generator, error) {
	var p classedPassword
	for _, class := range classes {
		if strings.ContainsFunc(class.Characters, func(r rune) bool { return !unicode.IsPrint(r) || unicode.IsMark(r) }) {
			return nil, fmt.Errorf("%s has a control or combining character", class.Name)
		}
		left := distinct(string(slices.DeleteFunc([]rune(class.Characters), func(r rune) bool { return strings.ContainsRune(exclude, r) })))
		switch count := utf8.RuneCountInString(left); {
		case count == 0:
			return nil, fmt.Errorf("none of %s is left after the exclusions", class.Name)
		case count > maxClass:
			return nil, fmt.Errorf("%s has more than %d characters", class.Name, maxClass)
		}
		p.classes = append(p.classes, left)
	}
	if length > 0 && length < len(classes) {
		return nil, errors.New("length is less than the number of classes")
	}
	slices.Sort(p.classes)
	var err error
	p.Generator, err = NewPassword(Draw{Name: "length", Count: length, From: strings.Join(p.classes, "")})
	return p, err
}

func (p classedPassword) Parameters() string {
	if len(p.classes) == 1 {
		return p.Generator.Parameters()
	}
	return fmt.Sprintf("%s with each of %q", p.Generator.Parameters(), p.classes)
}

// Generate draws again until every class is there. To place one of each and
// fill in the rest would favour some passwords over others.
func (p classedPassword) Generate(env Env) (sensitive.Data, error) {
	for {
		parts, err := p.Generator.Generate(env)
		text := string(parts[Whole].Reveal())
		if err != nil || !slices.ContainsFunc(p.classes, func(class string) bool { return !strings.ContainsAny(text, class) }) {
			return parts, err
		}
	}
}
