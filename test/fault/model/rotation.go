package model

import (
	"cmp"
	"fmt"
)

// The rules here follow docs/concepts/rotation.md.

// value has the names that stand for a generator's versions.
type value struct {
	// former is empty if there is nothing to roll back to.
	current, former string
	overlaps        bool
}

// previous is what a template gets for the former value.
func (v value) previous() string {
	if v.overlaps {
		return cmp.Or(v.former, v.current)
	}
	return v.current
}

// change makes current the generator's value, because someone has asked for that.
func (w *World) change(generator Path, current, former string) {
	w.objects.values[generator] = value{current, former, w.objects.generators[generator].Overlap}
	w.period.ask(generator, current)
}

func (w *World) generate(generator Path) string {
	w.generated++
	return fmt.Sprintf("<%s %d>", generator.Name, w.generated)
}

// Rotate asks a generator for a new value.
type Rotate struct{ Path Path }

func (r Rotate) apply(w *World) { w.change(r.Path, w.generate(r.Path), w.Value(r.Path)) }

// Purge asks for a new value, with no overlap and nothing to roll back to.
type Purge struct{ Path Path }

func (p Purge) apply(w *World) { w.change(p.Path, w.generate(p.Path), "") }

// Rollback asks to undo the last change. If there is no former value, it must change nothing.
type Rollback struct{ Path Path }

func (r Rollback) apply(w *World) {
	if v := w.objects.values[r.Path]; v.former != "" {
		w.change(r.Path, v.former, v.current)
	}
}
