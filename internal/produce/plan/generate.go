package plan

import (
	"context"
	"crypto"
	"errors"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// generate gives a value a new version, and adds the Events to record once that is stored.
func (d *Draft) generate(v *Generated, notices ...event.Notice) error {
	if v.isIssued() {
		return d.issue(v, false, notices...)
	}
	if v.isAccount() {
		return d.takeLogin(v, notices...)
	}
	if err := d.checkMayChange(v); err != nil {
		return err
	}
	env, err := d.envOf(v)
	if err != nil {
		return err
	}
	parts, err := d.inputs.newParts(v.Name(), d.generatorOf(v), env)
	if err != nil {
		return explainGeneration(v, err)
	}
	d.putVersion(v, parts, v.Parameters())
	d.notices = append(d.notices, notices...)
	return nil
}

func explainGeneration(v *Generated, err error) error {
	if _, explained := errors.AsType[*problem.Problem](err); explained {
		return err
	}
	return problem.Stall(problem.GenerationFailed, "value %s cannot be made: %v", v.Name(), err)
}

// putVersion makes parts the current version of a value.
func (d *Draft) putVersion(v *Generated, parts sensitive.Data, parameters string) {
	replacesAnother := d.Ledger.Entries[v.Name()] != nil
	version := ledger.Version{Revision: d.revision, Since: d.Now, Parameters: parameters, Parts: parts, Awaited: v.UntilRolledOut && replacesAnother}
	if v.KeepPrevious > 0 {
		version.OverlapFrom = d.Now
	}
	d.Ledger.Put(v.Name(), version)
	if v.isIssued() && v.KeepPrevious > 0 {
		d.Ledger.CutHistory(v.Name(), 1, ledger.Discarded) // The overlap needs it.
	} else {
		d.Ledger.DiscardFormer(v.Name(), func(former ledger.Version) bool { return isToken(former.Parameters) })
	}
	d.ValuesChanged = true
	// The snapshot's progress is about the content that this version replaces.
	d.progress = Progress{}
}

func (d *Draft) generatorOf(v *Generated) value.Generator {
	if generator := d.resolved[v.Name()].Generator; generator != nil {
		return generator
	}
	return v.Generator
}

// envOf returns an error if no new version of the value can be made now.
// The Env that it returns beside an error is still good for checking the present version.
func (d *Draft) envOf(v *Generated) (value.Env, error) {
	issuer, err := d.issuerOf(v)
	return value.Env{
		// A clock that is behind would find every certificate not valid yet, and would issue expired ones.
		Now:    d.Now.Add(d.clockBehindBy),
		NewKey: func(spec value.KeySpec) (crypto.Signer, error) { return d.inputs.newKey(v.Name(), spec) },
		Issuer: issuer,
	}, err
}

// newKey makes a quick key at once, and asks for a slow one to be made in the background.
func (in *Inputs) newKey(valueName string, spec value.KeySpec) (crypto.Signer, error) {
	if !spec.Slow() {
		return spec.Generate()
	}
	result, finished := in.compute(queue.Computation{
		Key: "key " + spec.String() + " for " + valueName,
		Run: func(context.Context) any {
			key, err := spec.Generate()
			return Answer[crypto.Signer]{key, err}
		},
	})
	if !finished {
		return nil, ErrKeyPending
	}
	answer := result.(Answer[crypto.Signer])
	return answer.Value, answer.Err
}
