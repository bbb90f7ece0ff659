package model

import "slices"

func (s *sequence) generator(p Path) Generator {
	return Generator{p, s.typeOf(p), pick(s,
		Data{"password": Placeholder},
		Data{"password": Placeholder, "url": "db://" + Placeholder + "@host"},
		Data{"url": "db://app:" + Placeholder + "@host"},
	), p == Managed && s.oneIn(2), p == Managed && s.overlap}
}

// switchOverlap ends an overlap, or allows one at the next change.
func (s *sequence) switchOverlap(p Path) Generator {
	g := s.world.objects.generators[p]
	g.Overlap = !g.Overlap
	return g
}

// rollback is a rotation instead, unless it is certain what a rollback would return to.
func (s *sequence) rollback(p Path) Step {
	if s.hasHistory[p] {
		return Rollback{p}
	}
	return Rotate{p}
}

// noteFor keeps track of what a step means for the later steps on a generator.
func (s *sequence) noteFor(step Step) {
	switch step := step.(type) {
	case Generator:
		if step.Path == Managed {
			s.overlap = step.Overlap
		}
	case Rotate:
		s.hasHistory[step.Path] = true
	case Purge:
		s.hasHistory[step.Path] = true
	case DeleteLedger:
		s.hasHistory[step.Path] = false
	case PutLedgerBack:
		s.hasHistory[step.Path] = false
	}
}

// changeGenerator keeps the fate of each value certain. A step that makes, ends
// or endangers one is the only step on its generator in that burst: two requests
// may rightly be answered as one, and a policy counts once it has been seen.
func (s *sequence) changeGenerator() {
	p := pick(s, Managed, Managed, Password)
	if s.reserved[p] {
		return
	}
	_, exists := s.world.objects.generators[p]
	secret := s.state(p)
	kept := exists && secret.mark.owner == GeneratorAt(p)
	var alone, shared []Step
	switch {
	case kept:
		alone = []Step{Rotate{p}, Rotate{p}, Purge{p}, s.rollback(p), Delete{GeneratorAt(p)}}
		// Another writer's key may be in the value's place, which leaves nothing to read back.
		if s.world.objects.generate(p).metBy(secret) {
			alone = append(alone, DeleteLedger{Path: p})
		}
		shared = []Step{s.generator(p), s.generator(p), DeleteSecret{p}, SetKey{p, s.key(), ""}}
		if p == Managed {
			alone = append(alone, SetKey{p, s.key(), s.value()}, SetKey{p, s.key(), s.value()}, s.switchOverlap(p))
		}
	case !exists:
		alone = []Step{s.generator(p), s.generator(p)}
		if p == Managed {
			alone = append(alone, pick[Step](s, DeleteSecret{p}, s.generator(p)))
		}
		if p == Managed && !secret.exists() {
			alone = append(alone, CreateSecret{p, Secret{Type: s.typeOf(p), Data: Data{"password": s.value()}}})
		}
	case secret.exists(): // in the way
		alone = []Step{DeleteSecret{p}}
	default: // lost
		alone = []Step{Rotate{p}}
	}
	if kept && !s.changing[p] && s.oneIn(8) {
		s.loseBoth(p)
		return
	}
	if s.changing[p] {
		alone = nil
	}
	choices := slices.Concat(shared, alone)
	if len(choices) == 0 {
		return
	}
	choice := s.random.IntN(len(choices))
	_, deletes := choices[choice].(DeleteSecret)
	s.changing[p], s.reserved[p] = true, choice >= len(shared) || deletes
	s.add(choices[choice])
}

// loseBoth deletes a Secret and its ledger. Only a controller that was running,
// and goes on running, has the value in memory.
func (s *sequence) loseBoth(p Path) {
	if s.world.down {
		s.add(DeleteLedger{p, true})
		s.reserved[p] = true
		return
	}
	s.compare()
	s.add(DeleteLedger{p, true})
	s.compare()
}
