package pushsecret

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube/event"
)

// This file compares what is wanted with the record, and gives the route its publications. It does no I/O.

// publish withdraws whatever is in the record and not in t.remotes. sourceVersion is empty if nothing is wanted any more.
func (t *translation) publish(sourceVersion string) {
	for _, name := range slices.Sorted(maps.Keys(t.record.Stores)) {
		t.placeEntries(t.stores[name], t.record.Stores[name])
	}
	t.recordNewEntries()
	t.record.drop(func(*entry) bool { return false })
	for _, s := range t.chosenStores() {
		if s.pusher != nil {
			t.note.stores = append(t.note.stores, s.name)
		}
	}

	ifAbsent := t.object != nil && t.object.Spec.UpdatePolicy == ifNotExists
	revisions := sha256.New()
	for _, r := range t.remotes.list {
		publication := r.publication(t.record.Deletes, ifAbsent)
		if !publication.Withdraw {
			publication.Prepared.SourceVersion = sourceVersion
			publication.Prepared.Revision = r.revisionOf(publication.Prepared, t.record.key, operator.SyncedVersion(t.object))
			_, _ = fmt.Fprint(revisions, publication.Prepared.Revision)
		}
		t.route.Publications = append(t.route.Publications, publication)
	}
	t.note.remotes = t.remotes.list
	t.note.digest = fmt.Sprintf("%x", revisions.Sum(nil)[:16])
	t.noteDigest()
	if sourceVersion == "" {
		return
	}
	dueAt := t.scheduleCheck()
	for _, publication := range t.route.Publications {
		publication.Prepared.DueAt = dueAt
		publication.Prepared.IsSettled = !t.schedule.isDue && t.record.Pushed == t.note.digest
	}
}

func (t *translation) noteDigest() {
	r := t.record
	if r.wanted != t.note.digest && (r.wanted != "" || r.Pushed != "" && r.Pushed != t.note.digest) {
		t.mem.hasChanged = true
	}
	r.wanted = t.note.digest
	switch {
	case t.isTakeover && len(r.salted) > 0 && !t.schedule.isDue:
		// A random function cannot give what it gave the operator, so the first push waits until the operator's next was due.
		r.Pushed = r.wanted
	case r.Pushed != r.wanted:
		r.Pushed = ""
	}
}

// placeEntries gives each of a store's recorded entries to its remote secret, as one that is still wanted or as a former one.
func (t *translation) placeEntries(s *pushStore, recorded *storeRecord) {
	through := s
	if s.former != nil {
		through = s.former
	}
	// A store that a selector would still choose has only been deleted, and that is no request to delete what it holds.
	wouldBeChosen := s.former != nil && slices.ContainsFunc(t.choices, func(c *storeChoice) bool { return c.matches(s.Ref(), recorded.Last.Labels) })
	if s.isChosen && s.pusher == nil || wouldBeChosen {
		for _, held := range recorded.Entries {
			held.formerSince = time.Time{}
		}
		return
	}
	recorded.Entries = slices.DeleteFunc(recorded.Entries, func(e *entry) bool {
		cause := t.place(through, e)
		if cause == nil {
			return false
		}
		t.markFormer(e)
		if !through.isMissing() && t.now.Before(e.formerSince.Add(deletionPatience)) {
			if t.record.Deletes && !e.IsKept && !slices.Contains(t.note.undeletable, cause) {
				t.note.undeletable = append(t.note.undeletable, cause)
			}
			return false
		}
		t.mem.noteAbandoned(s.name, e, t.record.Deletes, cause)
		return true
	})
}

// place returns why nothing can be done about an entry now, or nil.
func (t *translation) place(through *pushStore, e *entry) *problem.Problem {
	if through.pusher == nil {
		return through.Refusal
	}
	target, err := through.pusher.Target(e.Data)
	if err != nil {
		return problem.From(err)
	}
	r := t.remotes.at(through, target)
	if i := slices.IndexFunc(r.wanted, func(one *part) bool { return one.property == target.Property && one.entry == nil }); i >= 0 {
		*e = entry{Data: r.wanted[i].data, IsInherited: e.IsInherited}
		r.wanted[i].entry = e
		return nil
	}
	t.markFormer(e)
	r.former = append(r.former, &part{data: e.Data, property: target.Property, entry: e})
	return nil
}

func (t *translation) markFormer(e *entry) {
	if e.formerSince.IsZero() {
		e.formerSince = t.now
	}
	// A later change to Delete must not reach what was let go under None.
	e.IsKept = e.IsKept || !t.record.Deletes
	if end := e.formerSince.Add(deletionPatience); t.now.Before(end) {
		t.wakeAt(end)
	}
}

func (t *translation) recordNewEntries() {
	for _, r := range t.remotes.list {
		for _, wanted := range r.wanted {
			if wanted.entry == nil && r.Refusal == nil {
				wanted.entry = &entry{Data: wanted.data}
				recorded := t.record.storeNamed(r.storeName)
				recorded.Entries = append(recorded.Entries, wanted.entry)
			}
		}
	}
}

// maxAbandoned bounds the Events about one deletion.
const maxAbandoned = 20

// noteAbandoned has an Event say that an entry is given up.
func (m *memory) noteAbandoned(storeName string, e *entry, deletes bool, cause *problem.Problem) {
	notice := event.Normal("Abandoned", "%.200q in %s may still name this PushSecret as its owner, which keeps others from writing it: %v", statusKey(e.Data), storeName, cause)
	if deletes && !e.IsKept {
		notice = event.Warning("Abandoned", "%.200q in %s was not deleted, so delete it yourself: %v", statusKey(e.Data), storeName, cause)
	}
	if len(m.notices) < maxAbandoned {
		m.notices = append(m.notices, notice)
	}
}
