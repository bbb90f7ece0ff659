package produce

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/render"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// Pull is a secret in a store. For a value with a Generator it is the value's
// home: what is there is the value, and if nothing is, the value is put there.
type Pull struct {
	Remote   pool.RemoteSecret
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
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t", p.Remote.String(), p.Version, p.Property, p.All))
	return fmt.Sprintf("%x", sum[:12])
}

// takePulled adds the pulled values to the inputs. The ledger keeps the last good
// one of each, so an outage holds up neither a repair nor another value.
func (d *draft) takePulled() error {
	pulled := sensitive.Data{}
	// Values that name the same remote content share one reading of it.
	parts := map[string]sensitive.Data{}
	for _, v := range d.recipe.Values {
		if !v.isPulled() {
			continue
		}
		id := v.Pull.id()
		if parts[id] == nil || v.Pull.Spread {
			content, err := d.pulledContent(v)
			if err != nil {
				return err
			}
			pulled[id] = content
			if pulled.Size() > corev1.MaxSecretSize {
				return problem.Stall(problem.TooLarge, "with value %s, the values from stores pass 1 MiB, which is the most that a ledger holds; read fewer or smaller ones", v.Name)
			}
			if parts[id], err = v.Pull.partsOf(content); err != nil {
				return err
			}
		}
		d.inputs[v.Name] = parts[id]
		if v.Pull.Spread {
			if err := d.spreadProperties(v, pulled[id]); err != nil {
				return err
			}
		}
	}
	for id, content := range pulled {
		if before, kept := d.book.Pulled[id]; kept && !before.Equal(content) {
			d.book.PulledChanges++
		}
	}
	d.book.Pulled = pulled
	maps.DeleteFunc(d.book.RemoteVersions, func(id string, _ ledger.RemoteVersion) bool {
		return !slices.ContainsFunc(d.recipe.Values, func(v Value) bool { return v.Pull != nil && v.Pull.id() == id })
	})
	return nil
}

// pulledContent is what the store has for a value, or else the last good content.
func (d *draft) pulledContent(v Value) (sensitive.Value, error) {
	reading := d.needs[v.Name].reading
	lastGood, kept := d.book.Pulled[v.Pull.id()]
	if reading.Pending && d.awaitsStores {
		return lastGood, errUnanswered
	}
	if kept && d.held.pulled {
		return lastGood, nil
	}
	trouble := reading.Problem
	if trouble == nil && !reading.Pending {
		var content sensitive.Value
		if content, trouble = v.Pull.extract(reading.Version); trouble == nil {
			d.noteRemoteVersion(v)
			return content, nil
		}
	}
	switch {
	case !kept && reading.Pending:
		return lastGood, errUnanswered
	case !kept:
		return lastGood, problem.Wait(trouble.Reason, "value %s: %v", v.Name, trouble)
	case reading.Pending:
		d.undecided = true
	default:
		d.stale(v, trouble)
	}
	return lastGood, nil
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
	if problem.Is(err, problem.TooLarge) {
		return sensitive.Value{}, p.Remote.Explain(err)
	}
	if err != nil {
		return sensitive.Value{}, problem.Stall(problem.InvalidSource, "%s is not a JSON object, so it has no properties", p.Remote)
	}
	if p.All {
		// The name is not quoted: it is the store's content.
		if p.Spread && slices.ContainsFunc(slices.Collect(maps.Keys(properties)), func(key string) bool { return len(validation.IsConfigMapKey(key)) > 0 }) {
			return sensitive.Value{}, problem.Stall(problem.InvalidSource, "%s has a property whose name cannot be a key of a Secret; name the keys in template.data", p.Remote)
		}
		return store.ObjectOf(properties).Bytes, nil
	}
	content, present := properties[p.Property]
	if !present {
		return content, problem.Wait(problem.InputMissing, "%s has no property %q; add it", p.Remote, p.Property)
	}
	return content, nil
}

// partsOf is content as templates see it.
func (p *Pull) partsOf(content sensitive.Value) (sensitive.Data, error) {
	if !p.All {
		return value.Of(content), nil
	}
	properties, err := propertiesOf(content)
	return render.Named(properties), err
}

func propertiesOf(object sensitive.Value) (sensitive.Data, error) {
	return store.Version{Payload: store.Payload{Bytes: object, Object: true}}.Properties()
}

// spreadProperties gives each property of a value a key of the Secret.
func (d *draft) spreadProperties(v Value, content sensitive.Value) error {
	properties, err := propertiesOf(content)
	if err != nil {
		return err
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
