package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
)

// Pulled is a value that is read from a store. The ledger keeps its last good
// content, so that an outage holds up neither a repair nor another value.
type Pulled struct {
	Named
	Pull
	// AsKeys gives each property a key of the Secret. It needs Pull.All.
	AsKeys bool
}

// Parts implements Value. The parts of a value with all properties are known only once it has been read.
func (p *Pulled) Parts() []string {
	if p.All {
		return nil
	}
	return []string{value.Whole}
}

// Resolve implements Value.
func (p *Pulled) Resolve(inputs *Inputs) (Resolved, error) {
	return Resolved{reading: inputs.readPull(&p.Pull)}, nil
}

func isPulled(v Value) bool {
	_, pulled := v.(*Pulled)
	return pulled
}

// takePulledValues adds the pulled values to the copied ones, and records their content in the ledger.
func (d *Draft) takePulledValues() error {
	contents := sensitive.Data{}
	// Values that name the same remote content share its parts.
	parts := map[string]sensitive.Data{}
	for _, candidate := range d.Recipe.Values {
		v, pulled := candidate.(*Pulled)
		if !pulled {
			continue
		}
		id := v.id()
		if parts[id] == nil || v.AsKeys {
			content, err := d.pulledContent(v)
			if err != nil {
				return err
			}
			contents[id] = content
			if contents.Size() > corev1.MaxSecretSize {
				return problem.Stall(problem.TooLarge, "with value %s, the values from stores pass 1 MiB, which is the most that a ledger holds; read fewer or smaller ones", v.Name())
			}
			parts[id], err = v.partsOf(content)
			if err != nil {
				return err
			}
		}
		d.copied[v.Name()] = parts[id]
		if v.AsKeys {
			if err := d.addPropertyKeys(v, contents[id]); err != nil {
				return err
			}
		}
	}
	d.recordPulled(contents)
	return nil
}

func (d *Draft) recordPulled(contents sensitive.Data) {
	for id, content := range contents {
		before, kept := d.Ledger.Pulled[id]
		if kept && before.Equal(content) {
			continue
		}
		d.remoteChanged = true
		if kept {
			d.Ledger.PulledChanges++
		}
	}
	d.Ledger.Pulled = contents
	inSpec := sets.New[string]()
	for _, v := range d.Recipe.Values {
		if pull := pullOf(v); pull != nil {
			inSpec.Insert(pull.id())
		}
	}
	maps.DeleteFunc(d.Ledger.RemoteVersions, func(id string, _ ledger.RemoteVersion) bool { return !inSpec.Has(id) })
	maps.DeleteFunc(d.Ledger.Reads, func(id string, _ ledger.Read) bool { return !inSpec.Has(id) })
}

// pulledContent is what the store has for a value, or else the last good content.
func (d *Draft) pulledContent(v *Pulled) (sensitive.Value, error) {
	reading := d.resolved[v.Name()].reading
	lastGood, hasLastGood := d.Ledger.Pulled[v.id()]
	switch {
	case reading.Pending && (d.distrustsPulled || !hasLastGood):
		return sensitive.Value{}, ErrStorePending
	case hasLastGood && (d.held.pulled || reading.NotDue):
		return lastGood, nil
	case reading.Pending:
		d.awaitsStore = true
		return lastGood, nil
	}
	failure := reading.Problem
	var content sensitive.Value
	if failure == nil {
		content, failure = v.extract(reading)
	}
	switch {
	case failure == nil:
		d.take(&v.Pull, reading)
		return content, nil
	case hasLastGood:
		d.reportStale(v, failure)
		return lastGood, nil
	}
	return sensitive.Value{}, problem.Wait(failure.Reason, "value %s: %v", v.Name(), failure)
}

// reportStale reports a problem that is not retried, because the pool of stores retries the read itself.
func (d *Draft) reportStale(v Value, cause *problem.Problem) {
	d.fail(problem.Wait(problem.Stale, "value %s is stale, and its last good content is kept: %v", v.Name(), cause))
}

// partsOf is content as templates see it.
func (p *Pulled) partsOf(content sensitive.Value) (sensitive.Data, error) {
	if !p.All {
		return value.Of(content), nil
	}
	properties, err := propertiesOf(content)
	return render.Named(properties), err
}

func propertiesOf(object sensitive.Value) (sensitive.Data, error) {
	return store.Version{Payload: store.Payload{Bytes: object, Object: true}}.Properties()
}

// addPropertyKeys gives each property of a value a key of the Secret.
func (d *Draft) addPropertyKeys(v *Pulled, content sensitive.Value) error {
	properties, err := propertiesOf(content)
	if err != nil {
		return err
	}
	expanded := render.Template{}
	maps.Copy(expanded, d.template())
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if d.Recipe.Overrides.Has(key) {
			continue
		}
		if _, taken := expanded[key]; taken {
			return problem.Wait(problem.KeyConflict, "property %s of value %s has the key of another value; name the keys in template.data", key, v.Name())
		}
		expanded[key] = render.Part(v.Name(), key)
	}
	d.expandedTemplate = expanded
	return nil
}
