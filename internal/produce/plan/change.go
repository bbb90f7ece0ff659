package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
)

// ChangeValues makes every change of value that is due, or none of them. If none can be made now,
// that is an error only when the ledger lacks a value. Otherwise the Secret can still be repaired.
func (d *Draft) ChangeValues() error {
	err := d.held.cause
	changed := d.clone()
	if !d.held.generated {
		err = changed.changeEachValue()
	}
	switch {
	case err == nil:
		*d = *changed
		// One decision answers one request, and leaves the values of an adopted Secret as they are.
		d.again = d.again || len(d.answerableRequests()) > 0 && !d.homes.isWaiting || d.Ownership == Adopting
		return nil
	case d.lacksAValue():
		return err
	}
	d.failure = problem.From(err)
	d.replaceDueCredentials()
	return nil
}

func (d *Draft) lacksAValue() bool {
	if len(d.outdated) > 0 {
		return true
	}
	isMissing := func(v *Generated) bool { return d.Ledger.Entries[v.Name()] == nil }
	return d.Ledger.Verbatim == nil && slices.ContainsFunc(d.Recipe.Generated(), isMissing)
}

// changeSet is the state of one call of changeEachValue.
type changeSet struct {
	order order
	// lastIsUnpublished says that the Secret has yet to get the ledger's last change.
	lastIsUnpublished bool
	// firstMade names the values that were made for the first time.
	firstMade []string
}

func (d *Draft) changeEachValue() error {
	d.revision = d.nextRevision()
	changes := &changeSet{lastIsUnpublished: d.SecretIsBehind()}
	changes.order = d.answerNextRequest()
	inSpec := sets.New[string]()
	for _, v := range d.Recipe.Generated() {
		inSpec.Insert(v.Name())
		if d.outdated.Has(v.Name()) && (changes.order.rotate.Has(v.Name()) || d.sync.rotates) {
			// The outdated version must not become the previous one, nor go into the history.
			d.Ledger.Forget(v.Name(), ledger.Discarded)
		}
		hadVersion := d.Ledger.Entries[v.Name()] != nil
		if err := d.changeValue(v, changes); err != nil {
			return err
		}
		d.noteOrigin(v, d.originOfChange(v, changes.order, hadVersion))
		d.rememberBundle(v)
	}
	if len(changes.firstMade) > 0 {
		d.Announce(event.Normal("Generated", "Generated %s", strings.Join(changes.firstMade, ", ")))
	}
	if d.purged {
		d.Ledger.PurgedEdition = d.Ledger.Edition
	}
	if changes.order.purge && changes.order.all {
		for _, name := range sets.List(sets.KeySet(d.Ledger.Entries).Difference(inSpec)) {
			d.Ledger.Forget(name, ledger.WasPurged)
		}
	}
	d.Ledger.Retire(inSpec, d.Now)
	d.sawEveryValue = true
	d.outdated = nil // Each has been replaced or accepted, or changeValue would have failed.
	return nil
}

// changeValue has every reason for which a value gets a new version. The first that applies decides.
func (d *Draft) changeValue(v *Generated, changes *changeSet) error {
	name := v.Name()
	entry := d.Ledger.Entries[name]
	former, rollsBack := changes.order.rollback[name]
	switch {
	case d.Ownership == Foreign:
		return nil
	case v.Shared != nil:
		return d.followShared(v, entry, changes.lastIsUnpublished)
	case d.changesInStages(v, entry, changes.order):
		return d.changeInStages(v, entry, changes)
	case rollsBack:
		return d.rollBack(v, former)
	case d.sync.rotates && (entry != nil || d.isUnread(v)) && !changes.order.rotate.Has(name):
		return d.generate(v, event.Normal("Rotated", "Rotated %s, to revision %d, as its policy asks", name, d.revision))
	case entry == nil && (d.sync.makesNoFirstVersion || d.isUnread(v)) && !changes.order.rotate.Has(name):
		return nil // The content of the last sync stays as it is.
	case d.needsFirstVersion(v, entry):
		changes.firstMade = append(changes.firstMade, name)
		return d.generateFirst(v, entry)
	case changes.order.rotate.Has(name):
		return d.rotateOnRequest(v, changes.order.purge)
	case d.awaitsRequestedLogin(v):
		return d.accounts.byName[name].pendingError()
	case entry != nil && d.outdated.Has(name):
		return d.onlyOlderVersion(name)
	case entry == nil && d.Ledger.Verbatim != nil:
		return nil // The ledger keeps the Secret's data as a whole.
	case entry == nil && d.mayRegenerate(v):
		return d.generate(v, event.Warning("Regenerated", "Generated a new %s, as the Secret and its ledger were both gone", name))
	case entry == nil:
		return d.lostValue(name)
	case d.Ownership == Adopting:
		return nil // The Secret first becomes ours, with the values that it has.
	case v.isAccount():
		d.takeScheduledLogin(v)
		return nil
	case v.isIssued():
		d.replaceIfDue(v, entry, changes.lastIsUnpublished)
		return nil
	default:
		return d.changeIfDue(v, entry, changes.lastIsUnpublished)
	}
}

// needsFirstVersion reports whether making a value replaces nothing that someone could depend on.
func (d *Draft) needsFirstVersion(v *Generated, entry *ledger.Entry) bool {
	if entry != nil {
		// A token would expire if it were kept as a value of another kind.
		parameters := entry.Current.Parameters
		return isToken(parameters) && !v.isToken() || isIssued(parameters) && !v.isIssued()
	}
	return d.Ledger.Verbatim == nil && (!d.wasPublished(v.Name()) || v.isToken())
}

// generateFirst is for a value that needsFirstVersion. It has an entry if it used to be a token.
func (d *Draft) generateFirst(v *Generated, entry *ledger.Entry) error {
	err := d.generate(v)
	if entry != nil {
		d.noteOrigin(v, ledger.Origin{Cause: ledger.ByEdit, Detail: "it is now a value of another kind"})
	}
	return err
}

func (d *Draft) rollBack(v *Generated, former ledger.Version) error {
	notice := event.Normal("RolledBack", "Rolled %s back to its value of revision %d, as revision %d", v.Name(), former.Revision, d.revision)
	if v.isAccount() {
		return d.takeLogin(v, notice)
	}
	if err := d.checkMayChange(v); err != nil {
		return err
	}
	d.putVersion(v, former.Parts, former.Parameters)
	d.Announce(notice)
	d.again = true // The former version may be due for renewal.
	return nil
}

func (d *Draft) rotateOnRequest(v *Generated, purge bool) error {
	if err := d.generate(v, event.Normal("Rotated", "Rotated %s on request, to revision %d", v.Name(), d.revision)); err != nil {
		return err
	}
	if purge {
		d.Ledger.CutHistory(v.Name(), 0, ledger.WasPurged)
		d.Ledger.Entries[v.Name()].Current.Purged = true
		d.purged = true
	}
	return nil
}
