package produce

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

// order is what a request comes to.
type order struct {
	rotate     sets.Set[string]
	rollback   map[string]ledger.Version
	purge, all bool
}

// recallAnswers keeps a request from being honoured again because the ledger
// that answered it is gone, or is an older one.
func (d *draft) recallAnswers() {
	past := d.recipe.Past
	for _, request := range d.recipe.Requests {
		answered := slices.Contains(past.Answered, request.Token) || d.mark != nil && slices.Contains(d.mark.Answered, request.Token)
		// With nothing to show that a token in the manifest is new, it is taken to be old.
		inherited := d.tenure == adopted || d.book.Empty() && d.mark == nil && !past.KnowsAnswers
		if _, known := d.book.Answered(request.Token); !known && (answered || request.Standing && inherited) {
			d.answer(request, nil)
		}
	}
}

func (d *draft) answer(request rotation.Request, refusal error) {
	answer := ledger.Answer{Token: request.Token}
	if refusal != nil {
		answer.Refusal = problem.Printable(refusal.Error())
	}
	d.book.Answer(answer, func(token string) bool {
		return slices.ContainsFunc(d.recipe.Requests, func(r rotation.Request) bool { return r.Token == token })
	})
}

// takeRequest answers the first open request, and returns what it orders. A
// refused one is spent too: it must not take effect later, when things have changed.
func (d *draft) takeRequest() order {
	open := slices.DeleteFunc(slices.Clone(d.recipe.Requests), func(request rotation.Request) bool {
		_, answered := d.book.Answered(request.Token)
		return answered
	})
	if len(open) == 0 || d.tenure == adopted {
		return order{}
	}
	// A purge answers a leak, so it goes first and must not wait behind a rotation that cannot be made.
	taken := open[max(slices.IndexFunc(open, func(request rotation.Request) bool { return request.Purge }), 0)]
	o, refusal := d.orderOf(taken)
	d.answer(taken, refusal)
	if refusal != nil {
		return order{}
	}
	for _, request := range open {
		if request.Token != taken.Token && taken.Supersedes(request) {
			d.answer(request, nil)
		}
	}
	return o
}

func (d *draft) orderOf(request rotation.Request) (order, error) {
	generated := sets.New[string]()
	for _, v := range d.recipe.generated() {
		generated.Insert(v.Name)
	}
	named := sets.New(request.Values...)
	switch unknown := named.Difference(generated); {
	case request.Fault != nil:
		return order{}, request.Fault
	case d.tenure == foreign:
		return order{}, fmt.Errorf("%s was made by someone else; delete it to have it restored as Keyward's own, and ask again", d.output.Ref)
	case len(generated) == 0:
		return order{}, errors.New("there is no generated value")
	case len(unknown) > 0:
		return order{}, fmt.Errorf("%.200s is not a generated value; those are %s", strings.Join(sets.List(unknown), ", "), strings.Join(sets.List(generated), ", "))
	case len(named) == 0:
		named = generated
	}
	for _, v := range d.recipe.generated() {
		if v.Pull != nil && named.Has(v.Name) {
			return order{}, fmt.Errorf("value %s follows its home; change it at %s, or name the other values", v.Name, v.Pull.Remote)
		}
	}
	if request.Rollback {
		return d.rollbackOf(named, request.Revision)
	}
	return order{rotate: named, purge: request.Purge, all: len(request.Values) == 0}, nil
}

func (d *draft) rollbackOf(named sets.Set[string], revision int64) (order, error) {
	entries, latest := map[string]*ledger.Entry{}, int64(0)
	for name := range named {
		entry := d.book.Entries[name]
		if entry != nil && (d.opaque() || d.outdated.Has(name)) {
			// The last change is one that the ledger lacks: an edit by hand, or what came after its backup.
			entry = &ledger.Entry{Current: ledger.Version{Revision: d.revision}, History: append([]ledger.Version{entry.Current}, entry.History...)}
		}
		if entry != nil && (len(entry.History) > 0 || entry.Current.Purged) {
			entries[name], latest = entry, max(latest, entry.Current.Revision)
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
	o := order{rollback: map[string]ledger.Version{}}
	for _, name := range sets.List(sets.KeySet(entries)) {
		version, kept := entries[name].At(revision)
		if !kept {
			return order{}, fmt.Errorf("the ledger has no former value of %s as of revision %d", name, revision)
		}
		if version.Revision != entries[name].Current.Revision {
			o.rollback[name] = version
		}
	}
	return o, d.checkFit(o.rollback)
}

// checkFit refuses to bring back a certificate that would have to be replaced at once.
func (d *draft) checkFit(versions map[string]ledger.Version) error {
	trial := *d
	trial.book = d.book.Clone()
	for name, version := range versions {
		trial.book.Put(name, version)
	}
	for _, v := range d.recipe.generated() {
		if _, returning := versions[v.Name]; returning && !v.RenewOnRequest {
			life, _ := trial.lifeOf(v, trial.book.Entries[v.Name])
			if !life.NotAfter.IsZero() && !d.now.Before(life.NotAfter) {
				life.Unfit = "it has expired"
			}
			if life.Unfit != "" {
				return fmt.Errorf("the former %s is of no use, as %s", v.Name, life.Unfit)
			}
		}
	}
	return nil
}

// answers returns those to the recipe's requests, and whether any is still open.
func (d *draft) answers() (answers []ledger.Answer, open bool) {
	for _, request := range d.recipe.Requests {
		answer, answered := d.book.Answered(request.Token)
		if open = open || !answered; answered {
			answers = append(answers, answer)
		}
	}
	return answers, open
}
