package produce

import (
	"cmp"
	"crypto"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// minTokenAge keeps a clock that disagrees with the API server's from renewing without end.
const minTokenAge = time.Minute

// changeValues is the one place where a value gets another version. Every reason for it is here.
func (d *draft) changeValues() error {
	unpublished := d.mark != nil && d.mark.Ledger == d.book.ID && d.mark.Edition < d.book.Edition
	order := d.takeRequest()
	var made []string
	inSpec := sets.New[string]()
	for _, v := range d.recipe.generated() {
		inSpec.Insert(v.Name)
		if d.outdated.Has(v.Name) && order.rotate.Has(v.Name) {
			// The older version must not become the previous one, nor go into the history.
			delete(d.book.Entries, v.Name)
		}
		entry := d.book.Entries[v.Name]
		var err error
		switch former, rollingBack := order.rollback[v.Name]; {
		case d.tenure == foreign:
		case v.Pull != nil:
			if entry != nil {
				d.keepOverlap(v, entry, unpublished)
			}
			err = d.followHome(v, entry)
		case rollingBack:
			d.put(v, former.Parts, former.Parameters)
			d.news = append(d.news, event.Normal("RolledBack", "Rolled %s back to its value of revision %d, as revision %d", v.Name, former.Revision, d.revision))
			d.more = true // it may be due for renewal
		case entry == nil && d.book.Verbatim == nil && (!d.published(v.Name) || v.isToken()),
			entry != nil && value.IsToken(entry.Current.Parameters) && !v.isToken():
			made, err = append(made, v.Name), d.generate(v)
		case order.rotate.Has(v.Name):
			if err = d.generate(v, event.Normal("Rotated", "Rotated %s on request, to revision %d", v.Name, d.revision)); err == nil && order.purge {
				entry = d.book.Entries[v.Name]
				entry.History, entry.Current.Purged, d.purged = nil, true, true
			}
		case d.outdated.Has(v.Name):
			err = d.onlyOlder(v.Name)
		case entry == nil && d.book.Verbatim != nil: // the Secret is kept as a whole
		case entry == nil && d.output == nil && d.recipe.Policy.RegenerateLost:
			err = d.generate(v, event.Warning("Regenerated", "Generated a new %s, as the Secret and its ledger were both gone", v.Name))
		case entry == nil:
			err = d.lost(v.Name)
		case d.tenure == adopted: // first the Secret becomes ours, with the values that it has
		default:
			err = d.maintain(v, entry, unpublished)
		}
		if err != nil {
			return err
		}
		d.rememberBundle(v)
	}
	if len(made) > 0 {
		d.news = append(d.news, event.Normal("Generated", "Generated %s", strings.Join(made, ", ")))
	}
	if d.purged {
		d.book.PurgedEdition = d.book.Edition
	}
	if order.purge && order.all {
		for name := range sets.KeySet(d.book.Entries).Difference(inSpec) {
			delete(d.book.Entries, name)
		}
	}
	d.book.Retire(inSpec, d.now)
	return nil
}

// maintain makes the change that has fallen due, if any. A failure stays with
// this value. While the last change is unpublished there is no other, or the
// value in use would get no overlap, and in the end leave the history.
func (d *draft) maintain(v Value, entry *ledger.Entry, unpublished bool) error {
	d.keepOverlap(v, entry, unpublished)
	notice, err := d.due(v, entry)
	if notice.Reason != "" && unpublished {
		d.more = true
	} else if notice.Reason != "" {
		err = d.generate(v, notice)
	}
	if err == nil || errors.Is(err, errKeyPending) {
		return err
	}
	d.setback = cmp.Or(d.setback, problem.From(err))
	return nil
}

// rememberBundle lets the Secret be rendered while an issuer's Secret is missing.
func (d *draft) rememberBundle(v Value) {
	if entry := d.book.Entries[v.Name]; entry != nil && d.needs[v.Name].authority != nil && !v.RenewOnRequest {
		entry.Current.Parts = d.withBundle(v, entry.Current.Parts)
	}
}

// due returns the notice of a change that the clock or the value's issuer calls
// for. Its reason is empty if there is none.
func (d *draft) due(v Value, entry *ledger.Entry) (event.Notice, error) {
	if at := nextScheduled(v, entry); !at.IsZero() && !d.now.Before(at) {
		return event.Normal("Rotated", "Rotated %s on schedule, to revision %d", v.Name, d.revision), nil
	}
	if v.RenewOnRequest {
		return event.Notice{}, nil
	}
	life, err := d.lifeOf(v, entry)
	if life.Unfit == "" && !life.RenewAt.IsZero() && !d.now.Before(life.RenewAt) {
		life.Unfit = "it was nearing its end"
	}
	if life.Unfit == "" {
		return event.Notice{}, err
	}
	return event.Normal("Renewed", "Renewed %s, to revision %d, as %s", v.Name, d.revision, life.Unfit), nil
}

// nextScheduled counts from the last change, so any number of missed times give
// one rotation. It waits for an overlap to end, which a rotation would cut short.
func nextScheduled(v Value, entry *ledger.Entry) time.Time {
	if v.Schedule == nil {
		return time.Time{}
	}
	at := v.Schedule.Next(entry.Current.Since)
	if end := overlapEnd(v, entry); !at.IsZero() && at.Before(end) {
		return end
	}
	return at
}

// lifeOf is zero for a value that does not expire.
func (d *draft) lifeOf(v Value, entry *ledger.Entry) (value.Life, error) {
	perishable, ok := v.Generator.(value.Perishable)
	// A value of a former kind is kept until it is rotated.
	if !ok || !hasParts(entry.Current.Parts, perishable.Parts()) || v.isToken() != value.IsToken(entry.Current.Parameters) {
		return value.Life{}, nil
	}
	env, err := d.envOf(v)
	life := perishable.Life(entry.Current.Parts, env)
	if err != nil {
		return value.Life{NotAfter: life.NotAfter}, err // the rest depends on the issuer
	}
	if life.Rejected != nil && isMisdated(entry.Current.Parts, env.Now) {
		life.Unfit = "a wrong clock has dated it in the future"
	}
	if earliest := entry.Current.Since.Add(minTokenAge); v.isToken() && life.RenewAt.Before(earliest) {
		life.RenewAt = earliest
	}
	return life, nil
}

func (d *draft) generate(v Value, news ...event.Notice) error {
	env, err := d.envOf(v)
	if err != nil {
		return err
	}
	parts, err := v.Generator.Generate(env)
	if _, explained := errors.AsType[*problem.Problem](err); explained {
		return err
	} else if err != nil {
		return problem.Stall(problem.GenerationFailed, "value %s cannot be made: %v", v.Name, err)
	}
	d.put(v, parts, v.Generator.Parameters())
	d.news = append(d.news, news...)
	return nil
}

func (d *draft) put(v Value, parts sensitive.Data, parameters string) {
	version := ledger.Version{Revision: d.revision, Since: d.now, Parameters: parameters, Parts: parts, Awaited: v.UntilRolledOut && d.book.Entries[v.Name] != nil}
	if v.KeepPrevious > 0 {
		version.OverlapFrom = d.now
	}
	d.book.Put(v.Name, version)
	entry := d.book.Entries[v.Name]
	entry.History = slices.DeleteFunc(entry.History, func(former ledger.Version) bool { return value.IsToken(former.Parameters) })
	d.fresh, d.stragglers = true, stragglers{}
}

func (d *draft) envOf(v Value) (env value.Env, err error) {
	env = value.Env{
		// A clock that is behind would find every certificate not valid yet, and issue expired ones.
		Now: d.now.Add(d.clockBehindBy), Account: d.needs[v.Name].account,
		NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return d.newKey(v.Name, spec) },
	}
	env.Issuer, err = d.issuerOf(v)
	return env, err
}
