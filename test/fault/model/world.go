package model

import (
	"maps"
	"slices"
)

// World is all that the cluster may hold after the steps so far.
type World struct {
	objects objects
	secrets map[Path]set[Secret]
	// stored says which generators have a ledger.
	stored    map[Path]bool
	generated int
	down      bool
	// saved is what the last Save found, and backedUp the values in the file of the last Backup.
	saved    snapshot
	backedUp map[Path]value
	period   period

	// These are the versions that the controller may still act on.
	recentObjects set[objects]
	recentSecrets map[Path]set[Secret]
}

// NewWorld has bare namespaces and a controller that has yet to start.
func NewWorld() *World {
	w := &World{
		objects: objects{
			namespaces: map[string]Namespace{}, deliveries: map[Path]Delivery{}, exports: map[Path]Export{}, imports: map[Path]bool{},
			generators: map[Path]Generator{}, values: map[Path]value{}, fetchers: map[Path]bool{},
		},
		secrets: map[Path]set[Secret]{},
		stored:  map[Path]bool{},
		down:    true,
		saved:   snapshot{secrets: map[Path]set[Secret]{}},
	}
	for _, name := range slices.Concat(Senders, Receivers) {
		w.objects.namespaces[name] = Namespace{Name: name}
	}
	for _, p := range paths {
		w.secrets[p] = setOf(Secret{})
	}
	w.forgetVersions()
	w.beginPeriod()
	return w
}

// Apply records steps that took effect, and all that the controller may do after each.
func (w *World) Apply(steps ...Step) {
	for _, step := range steps {
		step.apply(w)
		if !w.down {
			w.react()
		}
		w.period.allow(w.secrets)
	}
}

func (w *World) react() {
	w.recentObjects.add(w.objects.clone())
	views := mixes(w.recentObjects)
	for _, p := range paths {
		if !w.objects.hasRoomFor(p) {
			continue
		}
		claims := set[claim]{}
		for _, view := range views {
			for _, c := range view.claimsOn(p, w.recentSecrets) {
				claims.add(c)
			}
		}
		w.secrets[p] = reachable(w.secrets[p], claims.sorted())
		maps.Copy(w.recentSecrets[p], w.secrets[p])
	}
}

// Value returns the name that stands for a generator's present value in all data.
func (w *World) Value(generator Path) string { return w.objects.values[generator].current }

func (w *World) forget(generator Path) {
	delete(w.objects.values, generator)
	delete(w.stored, generator)
}

func (w *World) forgetVersions() {
	w.recentObjects, w.recentSecrets = setOf(w.objects.clone()), map[Path]set[Secret]{}
	for p, states := range w.secrets {
		w.recentSecrets[p] = maps.Clone(states)
	}
}

// edit changes a Secret, which the edit has shown to exist.
func (w *World) edit(p Path, change func(*Secret)) {
	w.secrets[p] = w.secrets[p].where(Secret.exists).mapped(func(s Secret) Secret {
		change(&s)
		return s
	})
}

// mixes returns the views of a controller whose watches of namespaces, exports, members and stores run ahead or behind.
func mixes(versions set[objects]) []objects {
	views := versions
	for _, borrow := range []func(view *objects, from objects){
		func(view *objects, from objects) { view.namespaces = from.namespaces },
		func(view *objects, from objects) { view.exports = from.exports },
		func(view *objects, from objects) {
			view.memberAccess, view.memberIsAway = from.memberAccess, from.memberIsAway
		},
		func(view *objects, from objects) { view.storeAccess = from.storeAccess },
	} {
		// Most versions agree on this part, and one of each is enough.
		parts := versions.mapped(func(version objects) (part objects) {
			borrow(&part, version)
			return part
		})
		mixed := set[objects]{}
		for _, view := range views {
			for _, part := range parts {
				borrow(&view, part)
				mixed.add(view)
			}
		}
		views = mixed
	}
	return views.sorted()
}

// reachable returns the states that claims can lead to, in any order and number.
func reachable(from set[Secret], claims []claim) set[Secret] {
	all := maps.Clone(from)
	for queue := from.sorted(); len(queue) > 0; queue = queue[1:] {
		for _, c := range claims {
			if next := c.actOn(queue[0]); all.add(next) {
				queue = append(queue, next)
			}
		}
	}
	return all
}

// settled returns the states that no claim would change.
func settled(states set[Secret], claims []claim) set[Secret] {
	return states.where(func(s Secret) bool {
		return !slices.ContainsFunc(claims, func(c claim) bool { return !c.optional && !same(c.actOn(s), s) })
	})
}
