package produce

import (
	"crypto"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/event"
	"keyward.dev/keyward/internal/ledger"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/value"
)

// minTokenAge keeps a clock that disagrees with the API server's from renewing without end.
const minTokenAge = time.Minute

// changeValues is the one place where a value gets another version. Every reason for it is here.
func (d *draft) changeValues() error {
	order := d.takeRequest()
	var made []string
	inSpec := sets.New[string]()
	for _, v := range d.recipe.generated() {
		inSpec.Insert(v.Name)
		entry := d.book.Entries[v.Name]
		var notice event.Notice
		switch former, rollingBack := order.rollback[v.Name]; {
		case d.tenure == foreign:
			continue
		case rollingBack:
			d.put(v, former.Parts, former.Parameters)
			d.rolledBack = true
			d.news = append(d.news, event.Normal("RolledBack", "Rolled %s back to its value of revision %d, as revision %d", v.Name, former.Revision, d.revision))
			continue
		case entry == nil && d.book.Verbatim == nil && (!d.published(v.Name) || v.isToken()):
			made = append(made, v.Name)
		case order.rotate.Has(v.Name):
			notice = event.Normal("Rotated", "Rotated %s on request, to revision %d", v.Name, d.revision)
		case entry == nil && d.book.Verbatim != nil:
			continue // the Secret is kept as a whole
		case entry == nil && d.output == nil && d.recipe.Policy.RegenerateLost:
			notice = event.Warning("Regenerated", "Generated a new %s, as the Secret and its ledger were both gone", v.Name)
		case entry == nil:
			return d.lost(v.Name)
		case d.tenure == adopted:
			continue // first the Secret becomes ours, with the values that it has
		default:
			due, err := d.due(v, entry)
			if err != nil {
				return err
			}
			if notice = due; notice.Reason == "" {
				continue
			}
		}

		if err := d.generate(v); err != nil {
			return err
		}
		if order.purge && order.rotate.Has(v.Name) || v.isToken() {
			d.book.Entries[v.Name].History = nil
		}
		if notice.Reason != "" {
			d.news = append(d.news, notice)
		}
	}
	if len(made) > 0 {
		d.news = append(d.news, event.Normal("Generated", "Generated %s", strings.Join(made, ", ")))
	}
	if order.purge && order.all {
		for name := range sets.KeySet(d.book.Entries).Difference(inSpec) {
			delete(d.book.Entries, name)
		}
	}
	d.book.Retire(inSpec, d.now)
	return nil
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
	if !ok || !hasParts(entry.Current.Parts, perishable.Parts()) {
		return value.Life{}, nil
	}
	env, err := d.envOf(v)
	life := perishable.Life(entry.Current.Parts, env)
	if err != nil {
		return value.Life{NotAfter: life.NotAfter}, err // the rest depends on the issuer
	}
	if earliest := entry.Current.Since.Add(minTokenAge); v.isToken() && life.RenewAt.Before(earliest) {
		life.RenewAt = earliest
	}
	return life, nil
}

func (d *draft) generate(v Value) error {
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
	return nil
}

func (d *draft) put(v Value, parts sensitive.Data, parameters string) {
	d.book.Put(v.Name, ledger.Version{Revision: d.revision, Since: d.now, Parameters: parameters, Parts: parts})
	d.fresh = true
}

func (d *draft) envOf(v Value) (env value.Env, err error) {
	env = value.Env{
		Now: d.now, Account: d.accounts[v.Name],
		NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return d.newKey(v.Name, spec) },
	}
	env.Issuer, err = d.issuerOf(v)
	return env, err
}
