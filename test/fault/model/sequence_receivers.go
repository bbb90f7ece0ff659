package model

import "slices"

func (s *sequence) copyPath() Path { return s.copyAmong(copies) }

// copyAmong mostly returns a name that something is delivered to.
func (s *sequence) copyAmong(all []Path) Path {
	candidates := []Path{pick(s, all...)}
	for _, p := range all {
		if s.state(p).exists() {
			candidates = append(candidates, p)
		}
	}
	return pick(s, candidates...)
}

// changeOwnSecret makes or annotates a receiver's own Secret, which may be in a copy's way.
func (s *sequence) changeOwnSecret() {
	p := pick(s, s.copyPath(), s.copyPath(), at(pick(s, Receivers...), pick(s, pulled, mirror)))
	for _, step := range slices.Backward(s.steps) {
		if made, ok := step.(CreateSecret); ok && slices.Contains(copies, made.Path) && s.oneIn(8) {
			s.steps = append(s.steps, SetRequest{made.Path, s.request(made.Path)})
			return
		}
	}
	s.steps = append(s.steps, DeleteSecret{p}, CreateSecret{p, Secret{Type: s.typeOf(p), Data: Data{s.key(): s.value()}, Request: s.request(p)}})
}

func (s *sequence) request(p Path) Request {
	switch {
	case s.oneIn(4):
		return Request{}
	case p.Name == pulled:
		return Request{ReplicateFrom, pick(s, handMade...)}
	case p.Name == mirror:
		return Request{Reflects, pick(s, handMade...)}
	case p.Name == relayed:
		return Request{FillFrom, relay}
	}
	return Request{FillFrom, pick(s, at(Home, p.Name), at(Rival, "db"), pick(s, deliveriesTo[p.Site][:2]...))}
}

func (s *sequence) damageCopy() {
	p := s.copyPath()
	for _, step := range slices.Backward(s.steps) {
		if made, ok := step.(CreateSecret); ok && slices.Contains(copies, made.Path) && s.oneIn(12) {
			p = made.Path
			break
		}
	}
	s.damage(p)
}

func (s *sequence) damage(p Path) {
	s.steps = append(s.steps, pick[Step](s, DeleteSecret{p}, SetKey{p, s.key(), ""}, SetKey{p, s.key(), s.value()}, SetKey{p, s.key(), s.value()}))
}
