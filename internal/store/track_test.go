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

// letters is one secret, with a letter for each version and - for a destroyed one.
type letters struct {
	Writer
	versions string
	denial   error
}

func letterPayload(letter string) Payload { return Payload{Bytes: sensitive.FromString(letter)} }

func (*letters) Accepts(string, *Payload) error { return nil }

func (s *letters) Inspect(context.Context, string) (State, error) {
	return State{Current: strings.TrimPrefix(strconv.Itoa(len(s.versions)), "0")}, nil
}

func (s *letters) Read(_ context.Context, _, version string) (Version, error) {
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

func (s *letters) Append(_ context.Context, _ string, _ State, p Payload) (string, error) {
	s.versions += string(p.Bytes.Reveal())
	return strconv.Itoa(len(s.versions)), nil
}

func TestTrack(t *testing.T) {
	refused := errors.New("refused")
	// The payload is A, and a is its equivalent.
	for name, c := range map[string]struct {
		before, recorded, taken string
		unrecorded              bool
		read                    error
		after, version          string
	}{
		"first":                         {after: "A", version: "1"},
		"unchanged":                     {before: "A", recorded: "1", after: "A", version: "1"},
		"unchanged, behind another":     {before: "AB", recorded: "1", after: "AB", version: "1"},
		"changed back":                  {before: "AB", recorded: "2", after: "ABA", version: "3"},
		"changed to another's value":    {before: "BA", recorded: "1", after: "BAA", version: "3"},
		"destroyed":                     {before: "-", recorded: "1", after: "-A", version: "2"},
		"not found":                     {recorded: "4", after: "A", version: "1"},
		"equivalent":                    {before: "a", recorded: "1", after: "a", version: "1"},
		"equivalent, not recorded":      {before: "a", after: "aA", version: "2"},
		"no record":                     {before: "BA", after: "BA", version: "2"},
		"no record, a sibling's":        {before: "A", taken: "1", after: "AA", version: "2"},
		"unrecorded, written":           {before: "BA", recorded: "1", unrecorded: true, after: "BA", version: "2"},
		"unrecorded, not written":       {before: "B", recorded: "1", unrecorded: true, after: "BA", version: "2"},
		"unrecorded, written, reverted": {before: "AB", recorded: "1", unrecorded: true, after: "ABA", version: "3"},
		"unrecorded, reverted":          {before: "A", recorded: "1", taken: "1", unrecorded: true, after: "A", version: "1"},
		"unrecorded, a sibling's":       {before: "BA", recorded: "1", taken: "2", unrecorded: true, after: "BAA", version: "3"},
		"denied":                        {before: "B", recorded: "1", read: refused, after: "B"},
		"denied, empty":                 {read: refused},
	} {
		t.Run(name, func(t *testing.T) {
			s := &letters{versions: c.before, denial: c.read}
			got, err := Track(t.Context(), s, Tracking{
				Payload: letterPayload("A"), Equivalent: []Payload{letterPayload("a")}, Recorded: c.recorded, Unrecorded: c.unrecorded,
				Taken: func(version string) (bool, error) { return version == c.taken, nil },
			})
			if err == nil && got.Version == "" {
				got.Version, err = s.Append(t.Context(), "", got.Seen, letterPayload("A"))
			}
			if got.Version != c.version || s.versions != c.after || !errors.Is(err, c.read) {
				t.Fatalf("got %q, %q and %v; want %q and %q", got.Version, s.versions, err, c.version, c.after)
			}
		})
	}
}
