package produce

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/event"
	"keyward.dev/keyward/internal/ledger"
	"keyward.dev/keyward/internal/problem"
	"keyward.dev/keyward/internal/remote"
	"keyward.dev/keyward/internal/render"
	"keyward.dev/keyward/internal/sensitive"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/value"
)

// Pull is a secret in a store. For a value with a Generator it is the value's
// home: what is there is the value, and if nothing is, the value is put there.
type Pull struct {
	Place    remote.Place
	Version  string
	Interval time.Duration
	// Property takes one property of a JSON object, and All takes each.
	Property string
	All      bool
	// Spread gives each property a key of the Secret.
	Spread bool
}

// errUnanswered says that a store has yet to answer, and that the owner will be woken when it has.
var errUnanswered = problem.Wait(problem.Progressing, "a store has yet to answer")

// id names what is pulled, so that the ledger never passes one secret off as another.
func (p *Pull) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", p.Place.String(), p.Version, p.Property, p.All))
	return fmt.Sprintf("%x", sum[:12])
}

// ask returns what is known of a value's secret, and has the owner woken when that may have changed.
func (p *pass) ask(v Value) remote.Reading {
	p.addSource(v.Pull.Place.Ref())
	if v.Pull.Place.Refusal != nil {
		return remote.Reading{Problem: v.Pull.Place.Refusal}
	}
	reading := p.Reader.Get(v.Pull.Place, v.Pull.Version, v.Pull.Interval, p.recipe.String(), p.refresh)
	p.wakeAt(reading.Again)
	return reading
}

// takePulled adds the pulled values to the inputs. The ledger keeps the last good
// one of each, so an outage holds up neither a repair nor another value.
func (d *draft) takePulled() error {
	pulled := sensitive.Data{}
	for _, v := range d.recipe.Values {
		if v.Pull == nil || v.Generator != nil {
			continue
		}
		reading := d.needs[v.Name].reading
		content, kept := d.book.Pulled[v.Pull.id()]
		trouble := reading.Problem
		if trouble == nil && !reading.Pending {
			var fresh sensitive.Value
			if fresh, trouble = v.Pull.extract(reading.Version); trouble == nil {
				content, kept = fresh, true
			}
		}
		switch {
		case !kept && reading.Pending:
			return errUnanswered
		case !kept:
			return problem.Wait(trouble.Reason, "value %s: %v", v.Name, trouble)
		case reading.Pending:
			d.undecided = true
		case trouble != nil:
			d.stale(v, trouble)
		}
		pulled[v.Pull.id()] = content
		if err := d.addPulled(v, content); err != nil {
			return err
		}
	}
	d.book.Pulled = pulled
	return nil
}

// stale is not transient: the reader does the retrying.
func (d *draft) stale(v Value, cause *problem.Problem) {
	if d.setback == nil {
		d.setback = problem.Wait(problem.Stale, "value %s is stale, and its last good content is kept: %v", v.Name, cause)
	}
}

func (p *Pull) extract(version store.Version) (sensitive.Value, *problem.Problem) {
	if p.Property == "" && !p.All {
		return version.Payload.Bytes, nil
	}
	properties, err := version.Properties()
	if err != nil {
		return sensitive.Value{}, problem.Stall(problem.InvalidSource, "%s is not a JSON object, so it has no properties", p.Place)
	}
	if p.All {
		// The name is not quoted: it is the store's content.
		if p.Spread && slices.ContainsFunc(slices.Collect(maps.Keys(properties)), func(key string) bool { return len(validation.IsConfigMapKey(key)) > 0 }) {
			return sensitive.Value{}, problem.Stall(problem.InvalidSource, "%s has a property whose name cannot be a key of a Secret; name the keys in template.data", p.Place)
		}
		return store.ObjectOf(properties).Bytes, nil
	}
	content, present := properties[p.Property]
	if !present {
		return content, problem.Wait(problem.InputMissing, "%s has no property %q; add it", p.Place, p.Property)
	}
	return content, nil
}

func (d *draft) addPulled(v Value, content sensitive.Value) error {
	if !v.Pull.All {
		d.inputs[v.Name] = value.Of(content)
		return nil
	}
	properties, err := store.Version{Payload: store.Payload{Bytes: content, Object: true}}.Properties()
	if err != nil {
		return err
	}
	if d.inputs[v.Name] = render.Named(properties); !v.Pull.Spread {
		return nil
	}
	d.spread = maps.Clone(d.template())
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if _, taken := d.spread[key]; taken {
			return problem.Wait(problem.KeyConflict, "property %s of value %s has the key of another value; name the keys in template.data", key, v.Name)
		}
		d.spread[key] = render.Part(v.Name, key)
	}
	return nil
}

// template is the recipe's, with the keys that pulled properties add.
func (d *draft) template() render.Template {
	if d.spread != nil {
		return d.spread
	}
	return d.recipe.Template
}

// followHome keeps a value the same as its home. Nothing is published that the
// home has not agreed to, so clusters that race never show different values.
func (d *draft) followHome(v Value, entry *ledger.Entry) error {
	reading := d.needs[v.Name].reading
	trouble := reading.Problem
	switch {
	case reading.Pending:
		return d.awaitHome(entry)
	case reading.Absent:
		if err := d.offerToHome(v, entry); err != nil {
			return err
		}
		return d.awaitHome(entry)
	case trouble == nil:
		parts := partsIn(v, reading.Version)
		if parts != nil && (entry == nil || !entry.Current.Parts.Equal(parts)) {
			d.put(v, parts, v.Generator.Parameters())
			d.news = append(d.news, event.Normal("Followed", "Took %s from its home, version %s of %s", v.Name, reading.Version.ID, v.Pull.Place))
		}
		if parts != nil {
			return nil
		}
		trouble = problem.Stall(problem.InvalidSource, "%s does not hold a value of this kind", v.Pull.Place)
	}
	if entry == nil {
		return problem.Wait(trouble.Reason, "value %s: %v", v.Name, trouble)
	}
	d.stale(v, trouble)
	return nil
}

func (d *draft) awaitHome(entry *ledger.Entry) error {
	if entry == nil {
		return errUnanswered
	}
	d.undecided = true
	return nil
}

func (d *draft) offerToHome(v Value, entry *ledger.Entry) error {
	var parts sensitive.Data
	switch {
	case entry != nil:
		parts = entry.Current.Parts
	case d.published(v.Name) && (d.output != nil || !d.recipe.Policy.RegenerateLost):
		return problem.Stall(problem.ValueLost, "value %s is neither in its ledger nor at its home, %s; restore either, or put a new value at its home", v.Name, v.Pull.Place)
	default:
		env, err := d.envOf(v)
		if err == nil {
			parts, err = v.Generator.Generate(env)
		}
		if err != nil {
			return err
		}
	}
	candidate := store.Payload{Bytes: parts[value.Whole]}
	if _, whole := parts[value.Whole]; !whole {
		candidate = store.ObjectOf(parts)
	}
	d.offer(v.Pull.Place, candidate)
	return nil
}

// partsIn reads a value out of what its home holds, or returns nil.
func partsIn(v Value, version store.Version) sensitive.Data {
	if slices.Equal(v.Generator.Parts(), []string{value.Whole}) {
		if version.Payload.Bytes.Len() == 0 || version.Payload.Object && version.Fields.Len() == 0 && isObject(version) {
			return nil
		}
		return value.Of(version.Payload.Bytes)
	}
	properties, _ := version.Properties() // none is not enough either
	maps.DeleteFunc(properties, func(name string, _ sensitive.Value) bool { return !slices.Contains(v.Generator.Parts(), name) })
	return stored(v, properties)
}

func isObject(version store.Version) bool {
	_, err := version.Properties()
	return err == nil
}
