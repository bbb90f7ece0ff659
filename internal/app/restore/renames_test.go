package restore

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/produce/ledger"
)

// renamed returns a copy in which pw is called db, and its hint is recorded.
func renamed(former *ledger.Ledger, unmatched bool) *ledger.Ledger {
	l := former.Clone()
	l.Rename("pw", "db")
	l.Hints = append(l.Hints, ledger.Hint{Value: "db", From: "pw", Unmatched: unmatched})
	l.Serial++
	return l
}

// describeWrite gives the action, and each value that is written with its versions.
func describeWrite(d decision) string {
	words := []string{string(d.action)}
	if d.content == nil {
		return words[0]
	}
	for _, name := range slices.Sorted(maps.Keys(d.content.Entries)) {
		words = append(words, name+":")
		for _, version := range versionsOf(d.content.Entries[name]) {
			words = append(words, string(version.Parts["value"].Reveal()))
		}
	}
	return strings.Join(words, " ")
}

func TestAValueIsComparedAcrossARename(t *testing.T) {
	w := newWorld()
	first := w.fresh("a")
	pair := first.Clone()
	pair.Entries["other"] = w.fresh("o").Entries["pw"]
	pair.Entries["other"].Current.Since = first.Entries["pw"].Current.Since
	swapped := pair.Clone()
	swapped.Entries["pw"], swapped.Entries["other"] = swapped.Entries["other"], swapped.Entries["pw"]
	swapped.Serial++

	for name, test := range map[string]struct {
		saved, live    *ledger.Ledger
		want, withFlag string
	}{
		"renamed since":                 {first, renamed(first, false), "unchanged", "unchanged"},
		"renamed and purged since":      {first, renamed(w.next(first, "b!"), false), "keep", "keep"},
		"swapped since":                 {pair, swapped, "keep", "keep"},
		"regenerated under a new name":  {first, renamed(w.fresh("x"), true), "regenerated", "replace db: a x"},
		"and then rotated":              {first, renamed(w.fresh("x", "y"), true), "keep", "keep"},
		"set back to before the rename": {renamed(w.next(first, "b!"), false), first, "update db: b!", "update db: b!"},
		"rotated, with no rename":       {renamed(first, false), w.next(first, "b"), "keep", "keep"},
	} {
		t.Run(name, func(t *testing.T) {
			for replace, want := range map[bool]string{false: test.want, true: test.withFlag} {
				s := snapshot{saved: backup.Ledger{Content: test.saved}, live: test.live}
				d := decide(s, replace)
				if got := describeWrite(d); got != want {
					t.Errorf("with replace=%v: got %q, want %q", replace, got, want)
				}
				if s.live = d.content; s.live == nil {
					continue
				}
				if hint, isRecorded := s.live.Hint("db", "pw"); !isRecorded || hint.Unmatched {
					t.Error("the hint is not spent")
				}
				if decide(s, true).content != nil {
					t.Error("a second restore writes again")
				}
			}
		})
	}
}
