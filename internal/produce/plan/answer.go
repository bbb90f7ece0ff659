package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/rotation"
)

// This file answers users' requests for a rotation or a rollback. Each is honoured once.

// order is the changes that one such request asks for.
type order struct {
	request  rotation.Request
	rotate   sets.Set[string]
	rollback map[string]ledger.Version
	purge    bool
	// all says that the request named no values, and so concerns those that have left the spec too.
	all bool
}

func (d *Draft) isAnswered(token string) bool {
	_, answered := d.Ledger.Answered(token)
	return answered
}

// openRequests returns the recipe's requests to which the ledger has no answer.
func (d *Draft) openRequests() []rotation.Request {
	return slices.DeleteFunc(slices.Clone(d.Recipe.Requests), func(request rotation.Request) bool { return d.isAnswered(request.Token) })
}

// answerableRequests leaves out the open requests that wait for the login of an account.
func (d *Draft) answerableRequests() []rotation.Request {
	return slices.DeleteFunc(d.openRequests(), func(request rotation.Request) bool { return d.accounts.heldRequests.Has(request.Token) })
}

// answers returns the ledger's answers to the recipe's requests.
func (d *Draft) answers() (answers []ledger.Answer) {
	for _, request := range d.Recipe.Requests {
		if answer, answered := d.Ledger.Answered(request.Token); answered {
			answers = append(answers, answer)
		}
	}
	return answers
}

// recallAnswers keeps a request from being honoured again when the ledger that answered it is gone or has been set back.
func (d *Draft) recallAnswers() {
	past := d.Recipe.Past
	hasNoRecord := d.Ledger.Empty() && d.Mark == nil && !past.KnowsAnswers
	// When nothing shows that a token in the manifest is new, it is taken to be old.
	manifestIsOld := hasNoRecord || d.Ownership == Adopting
	for _, request := range d.Recipe.Requests {
		isInMark := d.Mark != nil && slices.Contains(d.Mark.Answered, request.Token)
		wasAnswered := isInMark || slices.Contains(past.Answered, request.Token)
		isOld := wasAnswered || request.FromManifest && manifestIsOld
		if isOld && !d.isAnswered(request.Token) {
			d.recordAnswer(request, nil)
		}
	}
}

func (d *Draft) recordAnswer(request rotation.Request, refusal error) {
	answer := ledger.Answer{Token: request.Token}
	if refusal != nil {
		answer.Refusal = problem.Printable(refusal.Error())
	}
	d.Ledger.Answer(answer, d.Recipe.hasRequest)
}

// answerNextRequest answers one open request, and returns what it orders. A refused request
// is answered too, so that it cannot take effect later, when things have changed.
func (d *Draft) answerNextRequest() order {
	open := d.answerableRequests()
	if len(open) == 0 || d.Ownership == Adopting {
		return order{}
	}
	next := open[0]
	// A purge follows a leak, so it must not wait behind a rotation that cannot be made.
	if i := slices.IndexFunc(open, func(request rotation.Request) bool { return request.Purge }); i >= 0 {
		next = open[i]
	}
	ordered, refusal := d.orderOf(next)
	refusal = d.askHomes(next, ordered, refusal)
	if d.homes.isWaiting {
		return order{}
	}
	d.recordAnswer(next, refusal)
	if refusal != nil {
		return order{}
	}
	for _, request := range d.openRequests() {
		if request.Token != next.Token && next.Supersedes(request, d.Recipe.protected()) {
			d.recordAnswer(request, nil)
		}
	}
	d.announceProtected(next)
	ordered.request = next
	return ordered
}

// orderOf returns what a request orders, or why it is refused.
func (d *Draft) orderOf(request rotation.Request) (order, error) {
	generated := sets.New[string]()
	for _, v := range d.Recipe.Generated() {
		generated.Insert(v.Name())
	}
	named := sets.New(request.Values...)
	switch unknown := named.Difference(generated); {
	case request.Fault != nil:
		return order{}, request.Fault
	case d.Ownership == Foreign:
		return order{}, fmt.Errorf("%s was made by someone else; delete it to have it restored as Keyward's own, and ask again", d.Secret.Ref)
	case len(generated) == 0:
		return order{}, errors.New("there is no generated value")
	case len(unknown) > 0:
		return order{}, fmt.Errorf("%.200s is not a generated value; those are %s", strings.Join(sets.List(unknown), ", "), strings.Join(sets.List(generated), ", "))
	case len(named) == 0:
		named = generated.Difference(d.Recipe.protected())
	}
	if len(named) == 0 {
		return order{}, errAllProtected(generated)
	}
	if request.Rollback {
		return d.rollbackOrder(d.withoutReissued(named, request.Revision), request.Revision)
	}
	return order{rotate: named, purge: request.Purge, all: len(request.Values) == 0}, nil
}

// rollbackOrder returns the named values to a revision. Revision zero undoes the last change.
func (d *Draft) rollbackOrder(named sets.Set[string], revision int64) (order, error) {
	entries := map[string]*ledger.Entry{}
	var latest int64
	for name := range named {
		if entry := d.changedEntry(name); entry != nil {
			entries[name] = entry
			latest = max(latest, entry.Current.Revision)
		}
	}
	switch {
	case len(entries) == 0:
		return order{}, errors.New("the ledger has no former value to return to")
	case revision == 0:
		revision = latest - 1
	case revision >= latest:
		return order{}, fmt.Errorf("revision %d is not in the past; the latest change is revision %d", revision, latest)
	}
	versions := map[string]ledger.Version{}
	for _, name := range sets.List(sets.KeySet(entries)) {
		version, kept := entries[name].At(revision)
		if !kept && version.KnownUntil != 0 {
			return order{}, fmt.Errorf("the ledger was once set back, and does not know what %s was at revision %d; the last before that which it knows is revision %d", name, revision, version.KnownUntil)
		}
		if !kept {
			return order{}, fmt.Errorf("the ledger has no former value of %s as of revision %d", name, revision)
		}
		if version.Revision != entries[name].Current.Revision {
			versions[name] = version
		}
	}
	return order{rollback: versions}, d.checkStillUsable(versions)
}

// changedEntry returns the entry of a value that has changed at least once, or else nil.
func (d *Draft) changedEntry(name string) *ledger.Entry {
	entry := d.Ledger.Entries[name]
	switch {
	case entry == nil:
		return nil
	case isIssued(entry.Current.Parameters):
		return nil // A former credential has expired or been revoked, or soon will.
	case d.Ledger.IsOpaque() || d.outdated.Has(name):
		// The ledger lacks the last change, which was an edit by hand or came after its backup. So its current version is a former one.
		return &ledger.Entry{Current: ledger.Version{Revision: d.revision}, History: append([]ledger.Version{entry.Current}, entry.History...)}
	case len(entry.History) > 0 || entry.Current.Purged:
		return entry
	case wasRecovered(entry) && entry.Current.Revision > 1:
		return entry // It may have changed while the ledger did not see it.
	}
	return nil
}

// checkStillUsable refuses to bring back a certificate that would have to be replaced at once.
func (d *Draft) checkStillUsable(versions map[string]ledger.Version) error {
	trial := d.clone()
	for name, version := range versions {
		trial.Ledger.Put(name, version)
	}
	for _, v := range d.Recipe.Generated() {
		version, returns := versions[v.Name()]
		if !returns || v.isRenewedOnRequest() {
			continue
		}
		if err := checkSameAccount(v, version); err != nil {
			return err
		}
		if err := d.checkRollbackBetweenRoots(v, version); err != nil {
			return err
		}
		life, _ := trial.lifeOf(v, version) // Without its issuer, only its expiry can be checked.
		if d.hasPassed(life.NotAfter) {
			life.Unfit = "it has expired"
		}
		if life.Unfit != "" {
			return fmt.Errorf("the former %s is of no use, as %s", v.Name(), life.Unfit)
		}
	}
	return nil
}
