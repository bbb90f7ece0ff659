package model

import (
	"maps"
	"slices"
)

// verdict says which answers an object may give. Both are allowed only where
// rivals may have won a Secret, and its content does not show which.
type verdict struct{ ready, notReady bool }

func exactly(ready bool) verdict { return verdict{ready, !ready} }

func (v verdict) and(other verdict) verdict {
	return verdict{v.ready && other.ready, v.notReady || other.notReady}
}

func (v verdict) permits(ready bool) bool { return ready && v.ready || !ready && v.notReady }

// Objects returns those that have a status.
func (w *World) Objects() []Object { return slices.Collect(maps.Keys(w.readiness(outcome{}))) }

// readiness judges each object that has a status.
func (w *World) readiness(end outcome) map[Object]verdict {
	all := map[Object]verdict{}
	for p := range w.objects.generators {
		all[GeneratorAt(p)] = end.met(GeneratorAt(p), p)
	}
	for p := range w.objects.fetchers {
		owner := Object{ManagedSecretKind, p}
		all[owner] = end.met(owner, Ledger(p)).and(end.met(owner, p))
	}
	all[MemberCluster] = exactly(!w.objects.memberIsAway)
	for p := range w.objects.imports {
		all[Object{SecretImportKind, p}] = end.met(Object{SecretImportKind, p}, p)
	}
	for p := range w.objects.exports {
		all[Object{SecretExportKind, p}] = exactly(end.content(p).exists())
	}
	for p, d := range w.objects.deliveries {
		all[Object{SecretDeliveryKind, p}] = w.delivered(d, end)
	}
	return all
}

func (w *World) delivered(d Delivery, end outcome) verdict {
	owner, source := Object{SecretDeliveryKind, d.Path}, end.content(d.source())
	_, hasKey := source.Data[d.Only]
	all := exactly(source.exists() && (d.Only == "" || hasKey))
	if d.Site() == Member {
		// The member is named exactly, so it counts even if no namespace there is chosen.
		all = all.and(exactly(!w.objects.memberIsAway && slices.Contains(w.objects.memberAccess.Senders, d.Path.Namespace)))
	}
	for _, target := range paths {
		if !w.objects.chooses(d, target) {
			continue
		}
		c := w.objects.deliver(d, target, source)
		// A namespace that only matches a pattern is skipped, unless it consents.
		if c.creates || c.admitted(end.content(target)) || d.names(target) {
			all = all.and(end.met(owner, target))
		}
	}
	return all
}

// met judges whether target holds what owner wants there.
func (end outcome) met(owner Object, target Path) (v verdict) {
	for _, s := range end.secrets[target] {
		met := slices.ContainsFunc(end.claims[target], func(c claim) bool {
			return c.owner == owner && c.stance == serve && !c.optional && c.admitted(s) && c.metBy(s)
		})
		v = verdict{v.ready || met, v.notReady || !met}
	}
	return v
}

// content returns any state of a Secret, for what they all share.
func (end outcome) content(p Path) Secret {
	for _, s := range end.secrets[p] {
		return s
	}
	return Secret{}
}
