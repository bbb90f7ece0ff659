package owned

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/kube"
)

// managedFields tells when each writer last wrote to an object, but not which of its keys changed then. Pods that read
// only the other keys would seem out of date. So each of our writes notes, in the mark, since when the keys that it leaves alone have been as they are.

const (
	// otherKeys stands, in KeyTimes, for each of the mark's keys that is not listed.
	otherKeys = "*"
	// lastWrite is the time of a key that the mark's own write changed. managedFields has that, by the API server's clock.
	lastWrite = 0
	// maxKeyTimes keeps a mark small. With more keys to list, all count as changed by the last write.
	maxKeyTimes = 32
	// longestCreation is how long before an object's creationTimestamp its first entry of managedFields can be dated.
	// The API server makes that entry before it calls admission webhooks, and sets the timestamp after them.
	longestCreation = 3 * time.Second
)

// KeyTimes has, for keys, the Unix time since which each has not changed.
type KeyTimes map[string]int64

func (t KeyTimes) of(key string) int64 {
	if seconds, isListed := t[key]; isListed {
		return seconds
	}
	return t[otherKeys]
}

// Change is when a key last changed, at the latest.
type Change struct {
	// Time is in whole seconds. It is zero if there is no telling.
	Time time.Time
	// IsCreation says that the key has been as it is since the object was created.
	IsCreation bool
}

// Changes tells when the keys of one object last changed.
type Changes struct {
	object *kube.Digest
	// marked has the times of the keys that a mark lists.
	marked map[string]int64
}

// ChangesOf reads an object's marks and managedFields.
func ChangesOf(object *kube.Digest) Changes {
	changes := Changes{object: object, marked: map[string]int64{}}
	for _, mark := range append(Producers(object.Meta), Delivered.Read(object.Meta), Sent.Read(object.Meta)) {
		if mark == nil || mark.Changed == nil {
			continue
		}
		for _, key := range mark.keysIn(object) {
			changes.marked[key] = mark.Changed.of(key)
		}
	}
	return changes
}

// Of returns the last change of a key that the object has.
func (c Changes) Of(key string) Change {
	write := c.object.LastWriteOf(key)
	seconds, isMarked := c.marked[key]
	// The mark knows nothing of what another writer has done to the key.
	isMarked = isMarked && (write.ByKeyward || write.Time().IsZero())
	switch {
	case !isMarked:
		return c.at(write.Time())
	case seconds == lastWrite:
		return Change{Time: write.Time()}
	}
	return c.at(time.Unix(seconds, 0).UTC())
}

func (c Changes) at(t time.Time) Change {
	created := c.object.Created
	if t.IsZero() || t.After(created) || created.Sub(t) > longestCreation {
		return Change{Time: t}
	}
	return Change{Time: created, IsCreation: true}
}

func (m Mark) keysIn(object *kube.Digest) []string {
	if m.Whole {
		return slices.Collect(maps.Keys(object.Data))
	}
	return m.Keys
}

// keyTimesAfter returns Mark.Changed for an object that is about to be edited.
func keyTimesAfter(mark Mark, current *kube.Digest, edit kube.Edit, now time.Time) KeyTimes {
	var thisWrite int64 = lastWrite
	if mark.Guest() {
		// We leave no entry in the managedFields of someone else's object.
		thisWrite = now.Unix()
	}
	before := ChangesOf(current)
	byKey := map[string]int64{}
	for _, key := range mark.keysIn(current) {
		switch change := before.Of(key); {
		case change.Time.IsZero():
			byKey[key] = thisWrite
		case change.Time.Equal(current.Created) && !change.IsCreation:
			// It changed in the second of its creation, and must not be taken for that.
			byKey[key] = change.Time.Unix() + 1
		default:
			byKey[key] = change.Time.Unix()
		}
	}
	for key := range edit.Set {
		byKey[key] = thisWrite
	}
	for _, key := range edit.Remove {
		delete(byKey, key)
	}

	usual := commonest(byKey, thisWrite)
	maps.DeleteFunc(byKey, func(_ string, seconds int64) bool { return seconds == usual })
	if len(byKey) > maxKeyTimes {
		return KeyTimes{otherKeys: thisWrite}
	}
	byKey[otherKeys] = usual
	return byKey
}

// commonest returns the time that most keys have. In a tie it prefers fallback, and then the earliest.
func commonest(byKey map[string]int64, fallback int64) int64 {
	counts := map[int64]int{}
	for _, seconds := range byKey {
		counts[seconds]++
	}
	best := fallback
	for _, seconds := range slices.Sorted(maps.Keys(counts)) {
		if counts[seconds] > counts[best] {
			best = seconds
		}
	}
	return best
}

// withKeyTimes returns the plan's edit, with a mark that says which keys it changes.
func (p Plan) withKeyTimes(now time.Time) (kube.Edit, error) {
	if p.slot == Unmarked {
		return p.Edit, nil
	}
	mark := p.mark
	mark.Changed = keyTimesAfter(mark, p.Current, p.Edit, now)
	text, err := mark.Encode(p.Ref)
	edit := p.Edit
	edit.Annotations = maps.Clone(edit.Annotations)
	edit.Annotations[string(p.slot)] = &text
	if p.Current.AnnotationIs(string(p.slot), text) {
		// This is the usual case, and the API server has less to merge without it.
		delete(edit.Annotations, string(p.slot))
	}
	return edit, err
}
