package restore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/app/backup"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// snapshot is all that is known about one ledger.
type snapshot struct {
	now   time.Time
	saved backup.Ledger
	// live is nil if the cluster has no such ledger, or has one with that damage.
	live   *ledger.Ledger
	damage error
	// published is the mark of the owner's Secret, or nil.
	published *owned.Mark
	// purgedIn, unless empty, is a ledger that has taken the saved one's values since the backup, and has then had a purge.
	purgedIn string
	// olderAtStart names the certificates that were older than the file's when the restore began.
	olderAtStart []string
	owner        owner
}

// owner is what the object that a ledger is for says. It is zero if there is none.
type owner struct {
	requests []rotation.Request
	answers  []ledger.Answer
	// shared names the values that follow a remote secret.
	shared sets.Set[string]
	// protected names those that only a request which names them changes.
	protected sets.Set[string]
}

// decision is what to do about one ledger.
type decision struct {
	action Action
	// values names those that the action concerns.
	values []string
	detail string
	// content, unless nil, is to be written.
	content *ledger.Ledger
}

// restoredSeal is no Secret's UID. A ledger with such a seal waits for its owner, and is not cleaned up as a deleted owner's.
const restoredSeal = "restored"

// decide does no I/O. replace allows it to put saved values in place of regenerated ones.
func decide(s snapshot, replace bool) decision {
	saved := s.saved.Content
	switch {
	case s.damage != nil && !s.canMendDamage():
		return decision{action: Blocked, detail: fmt.Sprintf("the cluster's ledger cannot be read, as %v; save a copy of it, delete it, and restore again", s.damage)}
	case s.live == nil && s.purgedIn != "":
		return decision{action: Keep, detail: "its values have moved to " + s.purgedIn + ", which has had a purge since"}
	case s.secretIsAheadOfBoth() && s.published.Ledger == saved.ID:
		return decision{action: Keep, detail: "Secret " + s.published.On + " is newer than the backup"}
	case s.secretIsAheadOfBoth():
		return decision{action: Blocked, detail: "Secret " + s.published.On + " has other values, which are in no ledger; let the controller rebuild that, or delete the Secret, and restore again"}
	case s.live == nil:
		return s.create()
	}

	c := compare(saved, s.live)
	c.now = s.now
	states := c.states()
	for name := range states {
		switch {
		case states[name] == same:
		case c.isUnderEitherName(name, s.wasPurgedOnRequest):
			states[name] = purged
		case c.isUnderEitherName(name, s.owner.shared.Has):
			states[name] = same // Its remote secret says which version is current.
		case states[name] == regenerated && slices.Contains(s.olderAtStart, name):
			states[name] = older // It was issued again a moment ago, because the restore has brought its CA up to date.
		}
	}
	kept := describeKept(states)
	replaced, updated := namesIn(states, regenerated), namesIn(states, older)
	switch {
	case len(replaced) > 0 && !replace:
		return decision{action: Regenerated, values: replaced, detail: sentence(clause("generated in place of the backup's", replaced), kept)}
	case len(replaced) > 0:
		names := slices.Concat(replaced, updated)
		return decision{action: Replace, values: names, detail: sentence(clause("back to the backup's", names), kept), content: c.merge(names, states)}
	case len(updated) > 0:
		return decision{action: Update, values: updated, detail: sentence(clause("newer in the backup", updated), kept), content: c.merge(updated, states)}
	case kept != "":
		return decision{action: Keep, values: slices.Concat(namesIn(states, newer), namesIn(states, purged)), detail: kept}
	}
	return decision{action: Unchanged}
}

// canMendDamage reports whether the Secret shows that a damaged ledger has published nothing that the saved one lacks.
func (s snapshot) canMendDamage() bool {
	return !errors.Is(s.damage, ledger.ErrLaterFormat) && s.published != nil && covers(s.saved.Content, s.published)
}

// secretIsAheadOfBoth reports whether the Secret is the only place that has the current values.
func (s snapshot) secretIsAheadOfBoth() bool {
	if s.published == nil || s.live != nil && covers(s.live, s.published) {
		return false
	}
	liveIsOfAnotherLedger := s.live != nil && s.live.ID != s.saved.Content.ID
	return liveIsOfAnotherLedger || !covers(s.saved.Content, s.published)
}

func covers(content *ledger.Ledger, published *owned.Mark) bool {
	return content.ID == published.Ledger && content.Edition >= published.Edition
}

// create gives a cluster that has no ledger the saved one.
func (s snapshot) create() decision {
	content := s.saved.Content.Clone()
	if content.Seal == "" && s.saved.Mark != nil && !s.saved.Mark.Retain {
		content.Seal = restoredSeal
	}
	states := map[string]state{}
	for name := range content.Entries {
		if s.wasPurgedOnRequest(name) {
			states[name] = purged
			delete(content.Entries, name)
		}
	}
	kept := describeKept(states)
	// The content of a Secret would bring back the purged values that are in it.
	hasContent := content.Verbatim != nil || content.Synced != nil
	if hasContent && s.wasPurgedOnRequest(wholeContent) || kept != "" && len(content.Entries) == 0 {
		return decision{action: Keep, values: namesIn(states, purged), detail: cmp.Or(kept, "purged since the backup")}
	}
	names := slices.Sorted(maps.Keys(content.Entries))
	d := decision{action: Create, values: names, detail: sentence(strings.Join(names, ", "), kept), content: content}
	if s.damage != nil {
		d.action = Update
		d.detail = "the cluster's ledger is damaged"
	}
	return d
}

// wasPurgedOnRequest reports whether the owner asks for a purge that came after the backup, and that the controller will not repeat.
// A rebuilt cluster takes a request in a manifest to be answered, so its ledger shows no purge.
func (s snapshot) wasPurgedOnRequest(name string) bool {
	answers := s.owner.answers
	if s.live != nil {
		answers = slices.Concat(answers, s.live.Answers)
	}
	return slices.ContainsFunc(s.owner.requests, func(request rotation.Request) bool {
		_, isInBackup := s.saved.Content.Answered(request.Token)
		concernsValue := name == wholeContent || request.Concerns(name, s.owner.protected.Has(name))
		return request.Purge && concernsValue && !isInBackup && slices.Contains(answers, ledger.Answer{Token: request.Token})
	})
}

func namesIn(states map[string]state, wanted state) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if states[name] == wanted {
			names = append(names, name)
		}
	}
	return names
}

func describeKept(states map[string]state) string {
	return sentence(clause("newer in the cluster", namesIn(states, newer)), clause("purged since the backup", namesIn(states, purged)))
}

// clause is empty if there are no names.
func clause(text string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return text + ": " + strings.Join(names, ", ")
}

func sentence(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(c string) bool { return c == "" }), "; ")
}
