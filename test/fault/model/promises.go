package model

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// This file checks three promises by name: no value is lost or changes unasked, none is
// stale under Ready, and none reaches a namespace without consent.

// Unasked is the name of a generated value that the model did not expect.
const Unasked = "<unasked>"

var valueName = regexp.MustCompile(`<[^>]+>`)

// Write is one version of a Secret that Keyward has written.
type Write struct {
	Path Path
	// Before is the data of the version before it, whoever wrote that.
	Before, Data Data
}

// period is what may happen between two settled clusters. A watch can be behind,
// so a consent that is withdrawn counts until the end of its period, and no longer.
type period struct {
	// allowed has the values that each Secret had at the start, that a person put there, or that both sides agreed to.
	allowed map[Path]set[string]
	// asked has each generator's value at the start, and then those that were asked for, in order.
	asked map[Path][]string
}

func (w *World) beginPeriod() {
	w.period = period{map[Path]set[string]{}, map[Path][]string{}}
	w.period.allow(w.secrets)
	for p, v := range w.objects.values {
		w.period.ask(p, v.current)
	}
}

func (p period) ask(generator Path, name string) {
	p.asked[generator] = append(p.asked[generator], name)
}

func (p period) allow(secrets map[Path]set[Secret]) {
	for path, states := range secrets {
		if p.allowed[path] == nil {
			p.allowed[path] = set[string]{}
		}
		for _, s := range states {
			for _, text := range s.Data {
				p.allowed[path].add(text)
			}
		}
	}
}

// allows judges a name outside the cast, such as that of a replacement backup, by all that its namespace may have.
func (p period) allows(target Path, text string) bool {
	if values, isInCast := p.allowed[target]; isInCast {
		return values.has(text)
	}
	for path, values := range p.allowed {
		if path.Site == target.Site && path.Namespace == target.Namespace && values.has(text) {
			return true
		}
	}
	return false
}

// CheckWrites judges all that Keyward has written since the last Accept, in the order
// of each Secret's versions. So it also finds what was wrong for only a moment.
func (w *World) CheckWrites(writes []Write) error {
	var faults []error
	remaining := maps.Clone(w.period.asked)
	for _, write := range writes {
		for _, key := range slices.Sorted(maps.Keys(write.Data)) {
			if text := write.Data[key]; !w.period.allows(write.Path, text) {
				faults = append(faults, fmt.Errorf("without consent: key %s of %s was given %s", key, write.Path, text))
			}
		}
		name := currentIn(write.Data)
		if !slices.Contains(Generators, write.Path) || name == "" || name == currentIn(write.Before) {
			continue
		}
		if i := slices.Index(remaining[write.Path], name); i >= 0 {
			remaining[write.Path] = remaining[write.Path][i:]
		} else {
			faults = append(faults, fmt.Errorf("changed unasked: %s was given %s, want one of %s", write.Path, name, remaining[write.Path]))
		}
	}
	return errors.Join(faults...)
}

// currentIn returns the name of the value that a generator's Secret publishes, if any.
func currentIn(data Data) string {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if name := valueName.FindString(data[key]); name != "" && key != PreviousKey {
			return name
		}
	}
	return ""
}

// checkNoneLost looks in each ledger for the current value, and for the former one during an overlap.
func (w *World) checkNoneLost(seen Observation, end outcome) error {
	var faults []error
	for p, v := range w.objects.values {
		for _, name := range slices.Compact([]string{v.current, v.previous()}) {
			if w.hasLedger(p, end) && !slices.Contains(seen.Stored[p], name) {
				faults = append(faults, fmt.Errorf("lost: %s is not in the ledger %s, which has %s", name, Ledger(p), seen.Stored[p]))
			}
		}
	}
	return errors.Join(faults...)
}

// checkNoneStale takes each object that says Ready at its word, also about a member that is away.
func (w *World) checkNoneStale(seen Observation, end outcome) error {
	var faults []error
	reachable := w.objects
	reachable.memberIsAway = false
	for _, p := range paths {
		for _, c := range reachable.claimsOn(p, end.secrets) {
			if c.stance != serve || !seen.Ready[c.owner] || !c.admitted(end.content(p)) {
				continue
			}
			for key, want := range c.data {
				if got := seen.Secrets[p].Data[key]; got != want {
					faults = append(faults, fmt.Errorf("stale under Ready: %v is ready, but key %s of %s is %q, want %q", c.owner, key, p, got, want))
				}
			}
		}
	}
	return errors.Join(faults...)
}
