package model

import (
	"maps"
	"slices"
)

// mark is what Keyward remembers on a Secret that it has written.
type mark struct {
	owner Object
	// keys are the owner's. Any others are another writer's.
	keys   []string
	retain bool
	// request is what a person's own Secret asked for, when it was filled.
	request Request
	// released says that the owner has let go of a Secret that had to stay.
	released bool
}

// stance is what an owner wants of one Secret.
type stance int

const (
	// withdraw takes the owner's keys away.
	withdraw stance = iota
	// hold leaves them as they are.
	hold
	// serve makes them current.
	serve
	// gone is withdraw, unless the deleted owner's policy was Retain.
	gone
	// remember only notes the deletion policy, for a Secret that cannot be reached.
	remember
)

// claim is one owner's stance on one Secret, and the rules of its dialect.
type claim struct {
	owner      Object
	stance     stance
	secretType string
	data       Data
	retain     bool

	// creates lets it take a free name. Otherwise it needs one of invitations.
	creates     bool
	invitations []Request
	// asked, unless zero, is the annotation that the claim comes from. It has no say over a Secret without it.
	asked Request
	// exclusive leaves no room for other writers' keys.
	exclusive bool
	// records is set for replicator, whose own list of keys outlasts our mark.
	records bool
	// recognizes lets it take back what is left of a pushed copy. That depends on the age of the source.
	recognizes bool
	// optional is set for a write that the controller may make, and that a settled cluster need not show.
	optional bool
	// onlyCreates leaves a Secret that exists as it is.
	onlyCreates bool
	// delayed is set if it waits a while for a missing source.
	delayed bool
}

// admitted reports whether the receiver's side lets the claim have s, were it free.
func (c claim) admitted(s Secret) bool {
	if s.byHand {
		return c.asked != Request{} && c.asked == s.Request || slices.Contains(c.invitations, s.Request)
	}
	return c.creates
}

// mayTake reports whether s is free for a claim that does not have it.
func (c claim) mayTake(s Secret) bool {
	switch {
	case c.stance != serve || !c.admitted(s):
		return false
	case s.byHand:
		return s.mark.owner == Object{} || s.mark.released
	case c.recognizes:
		return s.stamped && s.mark.owner == Object{}
	default:
		// What is left of a copy is other writers' keys, which nobody has agreed to lose.
		return !s.exists() || s.mark.released && !c.exclusive
	}
}

// actOn returns s after the controller has served the claim.
func (c claim) actOn(s Secret) Secret {
	switch ours := s.mark.owner == c.owner; {
	case c.onlyCreates && s.exists():
	case c.stance == remember:
		if ours {
			s.mark.retain = c.retain
		}
	case ours && s.byHand && s.Request == Request{}:
		// It is handed back with whatever it holds, but for the list of a push.
		if s.mark = (mark{}); c.records && c.asked == (Request{}) {
			s.recorded = nil
		}
	case c.asked != Request{} && c.asked != s.Request:
	case !ours && c.mayTake(s):
		if s.mark = (mark{}); c.records {
			s.mark.keys = s.recorded
		}
		return c.write(s)
	case !ours:
	case c.stance == gone && s.mark.retain:
		s.mark.released = s.byHand // its owner may invite another
	case c.stance == withdraw && c.asked != Request{} && c.asked != s.mark.request:
		// Naming a source that is missing takes nothing away.
	case c.stance == gone, c.stance == withdraw, !c.admitted(s):
		return c.remove(s)
	case c.stance == serve:
		return c.write(s)
	default:
		s.mark.retain, s.mark.released = c.retain, false
	}
	return s
}

func (c claim) write(s Secret) Secret {
	data, keys := c.othersKeys(s), []string{}
	for _, key := range slices.Sorted(maps.Keys(c.data)) {
		if value, taken := data[key]; !taken || s.byHand || value == c.data[key] {
			data[key], keys = c.data[key], append(keys, key)
		}
	}
	if !s.byHand {
		s.Type, s.stamped = c.secretType, s.stamped || c.records
	} else if c.records {
		s.recorded = keys
	}
	s.Data, s.pristine, s.mark = data, false, mark{owner: c.owner, keys: keys, retain: c.retain, request: s.Request}
	return s
}

// remove releases a copy before it unmarks it, since a rival may take it in between.
func (c claim) remove(s Secret) Secret {
	if s.Data, s.mark.keys = c.othersKeys(s), nil; len(s.Data) == 0 && !s.byHand {
		return Secret{}
	}
	if c.records {
		s.recorded = nil
	}
	if s.byHand || c.stance == gone && s.mark.released {
		s.mark = mark{}
	} else {
		s.mark.released = true
	}
	return s
}

func (c claim) othersKeys(s Secret) Data {
	others := Data{}
	for key, value := range s.Data {
		if !c.exclusive && !slices.Contains(s.mark.keys, key) {
			others[key] = value
		}
	}
	return others
}

// metBy reports whether s is the owner's, and holds all that it should.
func (c claim) metBy(s Secret) bool {
	return s.mark.owner == c.owner && len(s.mark.keys) == len(c.data) && same(c.write(s).Data, s.Data)
}
