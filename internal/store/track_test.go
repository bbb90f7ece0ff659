package store

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/sensitive"
)

// shelf is one secret, with a letter for each version and - for a destroyed one.
type shelf struct {
	Client
	versions string
	denial   error
}

func letterPayload(letter string) Payload { return Payload{Bytes: sensitive.FromString(letter)} }

func (*shelf) Accepts(string, *Payload) error { return nil }

func (s *shelf) Inspect(context.Context, string) (State, error) {
	return State{Current: strings.TrimPrefix(strconv.Itoa(len(s.versions)), "0")}, nil
}

func (s *shelf) Read(_ context.Context, _, version string) (Version, error) {
	switch n := cmp.Or(number(version), len(s.versions)); {
	case s.denial != nil:
		return Version{}, s.denial
	case n == 0 || n > len(s.versions):
		return Version{}, ErrNotFound
	case s.versions[n-1] == '-':
		return Version{}, ErrUnreadable
	default:
		return Version{ID: strconv.Itoa(n), Payload: letterPayload(s.versions[n-1 : n])}, nil
	}
}

func (s *shelf) Append(_ context.Context, _ string, _ State, p Payload) (string, error) {
	s.versions += string(p.Bytes.Reveal())
	return strconv.Itoa(len(s.versions)), nil
}

func TestTrack(t *testing.T) {
	refused := errors.New("refused")
	// The payload is A, and a is its equivalent.
	for name, c := range map[string]struct {
		before, recorded, taken string
		doubt                   bool
		read, intent            error
		after, version          string
	}{
		"first":                      {after: "A", version: "1"},
		"unchanged":                  {before: "A", recorded: "1", after: "A", version: "1"},
		"unchanged, behind another":  {before: "AB", recorded: "1", after: "AB", version: "1"},
		"changed back":               {before: "AB", recorded: "2", after: "ABA", version: "3"},
		"changed to another's value": {before: "BA", recorded: "1", after: "BAA", version: "3"},
		"destroyed":                  {before: "-", recorded: "1", after: "-A", version: "2"},
		"not found":                  {recorded: "4", after: "A", version: "1"},
		"equivalent":                 {before: "a", recorded: "1", after: "a", version: "1"},
		"equivalent, not recorded":   {before: "a", after: "aA", version: "2"},
		"no record":                  {before: "BA", after: "BA", version: "2"},
		"no record, a sibling's":     {before: "A", taken: "1", after: "AA", version: "2"},
		"doubt, written":             {before: "BA", recorded: "1", doubt: true, after: "BA", version: "2"},
		"doubt, not written":         {before: "B", recorded: "1", doubt: true, after: "BA", version: "2"},
		"doubt, written, reverted":   {before: "AB", recorded: "1", doubt: true, after: "ABA", version: "3"},
		"doubt, reverted":            {before: "A", recorded: "1", taken: "1", doubt: true, after: "A", version: "1"},
		"doubt, a sibling's":         {before: "BA", recorded: "1", taken: "2", doubt: true, after: "BAA", version: "3"},
		"denied":                     {before: "B", recorded: "1", read: refused, after: "B"},
		"denied, empty":              {read: refused},
		"intent not recorded":        {before: "B", recorded: "1", intent: refused, after: "B"},
	} {
		t.Run(name, func(t *testing.T) {
			s := &shelf{versions: c.before, denial: c.read}
			got, err := Track(t.Context(), s, Tracking{
				Payload: letterPayload("A"), Equivalent: []Payload{letterPayload("a")}, Recorded: c.recorded, Doubt: c.doubt,
				Taken:  func(version string) (bool, error) { return version == c.taken, nil },
				Intend: func() error { return c.intent },
			})
			want := Published{Version: c.version, Added: c.after != c.before}
			if got != want || s.versions != c.after || !errors.Is(err, cmp.Or(c.read, c.intent)) {
				t.Fatalf("got %+v, %q and %v; want %+v and %q", got, s.versions, err, want, c.after)
			}
		})
	}
}
