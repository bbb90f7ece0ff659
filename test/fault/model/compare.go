package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Observation is what the cluster holds.
type Observation struct {
	Secrets map[Path]Observed
	// Ready has each object whose status is of its present generation.
	Ready map[Object]bool
	// Stored has the names of the values in each generator's ledger.
	Stored map[Path][]string
	// Finalizing names the deleted objects that a finalizer still keeps.
	Finalizing []string
}

// Observed is a Secret, with each generated value replaced by its name.
type Observed struct {
	Type string
	Data Data
	// Touched is set if the last write to it was not a step's.
	Touched bool
}

func (o Observed) String() string {
	switch {
	case o.Type == "":
		return "absent"
	case o.Touched:
		return fmt.Sprint(o.Type, " ", o.Data, " as Keyward wrote it")
	}
	return fmt.Sprint(o.Type, " ", o.Data)
}

func describe(states set[Secret]) string {
	var texts []string
	for _, s := range states.sorted() {
		text := Observed{Type: s.Type, Data: s.Data}.String()
		if s.pristine {
			text += " untouched"
		} else if s.mark.owner != (Object{}) {
			text += fmt.Sprintf(" of %s %s", s.mark.owner.Kind, s.mark.owner.Path)
		}
		texts = append(texts, text)
	}
	return strings.Join(slices.Compact(texts), ", or ")
}

func (o Observed) fits(s Secret) bool {
	return o.Type == s.Type && maps.Equal(o.Data, s.Data) && (!s.pristine || !o.Touched)
}

// LedgerType is the type of a ledger. Its data is only what it has pulled from the store.
const LedgerType = "keyward.dev/ledger"

// outcome is a settled cluster.
type outcome struct {
	secrets map[Path]set[Secret]
	claims  map[Path][]claim
	// open counts the Secrets for which more than one content would have done.
	open int
}

// Check says how seen differs from every cluster that may have settled.
func (w *World) Check(seen Observation) error {
	_, err := w.explain(seen)
	return err
}

// Accept carries on from seen, which has settled and passed Check. It returns
// the number of Secrets whose content the model had left open.
func (w *World) Accept(seen Observation) (open int) {
	end, _ := w.explain(seen)
	for _, p := range paths {
		// A cluster that waits for a missing source looks settled, and may not be.
		if slices.ContainsFunc(end.claims[p], func(c claim) bool { return c.delayed }) {
			delayed := slices.DeleteFunc(slices.Clone(end.claims[p]), func(c claim) bool { return !c.delayed })
			prompt := slices.DeleteFunc(slices.Clone(end.claims[p]), func(c claim) bool { return c.delayed })
			waiting := settled(w.secrets[p], prompt).where(seen.Secrets[p].fits)
			end.secrets[p] = reachable(waiting, append(prompt, delayed...))
		}
	}
	w.carryOn(end)
	return end.open
}

func (w *World) carryOn(end outcome) {
	for _, p := range Generators {
		w.stored[p] = w.hasLedger(p, end)
	}
	w.secrets = end.secrets
	w.forgetVersions()
	w.beginPeriod()
}

// settle works out the end of each Secret, from the states of its sources that choose lets stand.
func (w *World) settle(choose func(Path, set[Secret]) set[Secret]) outcome {
	end := outcome{secrets: map[Path]set[Secret]{}, claims: map[Path][]claim{}}
	for _, p := range paths {
		end.claims[p] = w.objects.claimsOn(p, end.secrets)
		allowed := settled(w.secrets[p], end.claims[p])
		if len(contents(allowed)) > 1 {
			end.open++
		}
		end.secrets[p] = choose(p, allowed)
	}
	return end
}

func (w *World) explain(seen Observation) (outcome, error) {
	var differences []error
	end := w.settle(func(p Path, allowed set[Secret]) set[Secret] {
		if fitting := allowed.where(seen.Secrets[p].fits); len(fitting) > 0 {
			return fitting
		}
		differences = append(differences, fmt.Errorf("the Secret %s is %s, want %s", p, seen.Secrets[p], describe(allowed)))
		return allowed
	})
	rest := maps.Clone(seen.Secrets)
	maps.DeleteFunc(rest, func(p Path, _ Observed) bool { return slices.Contains(paths, p) })
	for _, p := range Generators {
		if got, want := rest[Ledger(p)].Type == LedgerType, w.hasLedger(p, end); got != want {
			differences = append(differences, fmt.Errorf("the ledger %s exists: %t, want %t", Ledger(p), got, want))
		}
		delete(rest, Ledger(p))
	}
	for p := range rest {
		differences = append(differences, fmt.Errorf("the Secret %s should not exist", p))
	}
	for _, name := range seen.Finalizing {
		differences = append(differences, fmt.Errorf("%s has been deleted, and is still there", name))
	}
	for object, allowed := range w.readiness(end) {
		if ready, reported := seen.Ready[object]; !reported {
			differences = append(differences, fmt.Errorf("%v has no status of its generation", object))
		} else if !allowed.permits(ready) {
			differences = append(differences, fmt.Errorf("%v is ready: %t, want %t", object, ready, !ready))
		}
	}
	return end, errors.Join(w.checkNoneLost(seen, end), w.checkNoneStale(seen, end), errors.Join(differences...))
}

func (w *World) hasLedger(generator Path, end outcome) bool {
	return w.stored[generator] || end.met(GeneratorAt(generator), generator).ready
}

func contents(states set[Secret]) set[Secret] {
	return states.mapped(func(s Secret) Secret { return Secret{Type: s.Type, Data: s.Data} })
}
