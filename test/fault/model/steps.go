package model

import (
	"maps"
)

// Step is one thing that happens to the cluster.
type Step interface{ apply(*World) }

// Namespace creates or edits a receiver: its label, and the glob of the namespaces that it accepts deliveries from.
type Namespace struct{ Name, Tier, AcceptFrom string }

func (n Namespace) apply(w *World) { w.objects.namespaces[n.Name] = n }

// DeleteNamespace deletes a receiver, and lasts until that has gone.
type DeleteNamespace struct{ Name string }

func (d DeleteNamespace) apply(w *World) {
	delete(w.objects.namespaces, d.Name)
	maps.DeleteFunc(w.objects.deliveries, func(p Path, _ Delivery) bool { return p.Namespace == d.Name })
	maps.DeleteFunc(w.objects.imports, func(p Path, _ bool) bool { return p.Namespace == d.Name })
	for _, p := range paths {
		if p.Site == Hub && p.Namespace == d.Name {
			w.orphan(Object{SecretImportKind, p})
			DeleteSecret{p}.apply(w)
			w.recentSecrets[p].add(Secret{})
		}
	}
}

// Delivery creates or edits a SecretDelivery.
type Delivery struct {
	Path   Path
	Source string
	// OfConfigMap says that the source is a ConfigMap.
	OfConfigMap bool
	// To chooses namespaces of the delivery's site.
	To Scope
	// Except is a namespace to leave out, and As the name of the copies or of the remote secret.
	Except, As string
	// Only is the one key to deliver, and RenameTo its name in the copies.
	Only, RenameTo string
	Retain         bool
}

func (d Delivery) apply(w *World) { w.objects.deliveries[d.Path] = d }

// Export creates or edits a SecretExport.
type Export struct {
	Path Path
	To   Scope
}

func (e Export) apply(w *World) { w.objects.exports[e.Path] = e }

// Import creates a SecretImport from Home.
type Import struct{ Path Path }

func (i Import) apply(w *World) { w.objects.imports[i.Path] = true }

// Generator creates or edits the object at Managed or Password.
type Generator struct {
	Path Path
	Type string
	// Template has Placeholder where the value goes.
	Template Data
	Retain   bool
	// Overlap keeps the former value for longer than any run, and adds PreviousKey to the template.
	Overlap bool
}

// PreviousKey has the former value during an overlap, and otherwise the current one.
const PreviousKey = "previous"

// Placeholder stands for a generator's value in its template.
const Placeholder = "$(value)"

func (g Generator) apply(w *World) {
	if _, exists := w.objects.generators[g.Path]; !exists && w.Value(g.Path) == "" {
		Rotate{g.Path}.apply(w)
	}
	if v := w.objects.values[g.Path]; v.overlaps && !g.Overlap {
		v.overlaps = false
		w.objects.values[g.Path] = v
	}
	w.objects.generators[g.Path] = g
}

// DeleteLedger deletes a generator's ledger, and perhaps its Secret too.
type DeleteLedger struct {
	Path      Path
	AndSecret bool
}

func (d DeleteLedger) apply(w *World) {
	if !d.AndSecret {
		return
	}
	DeleteSecret{d.Path}.apply(w)
	if w.down {
		w.forget(d.Path)
	}
}

// Delete deletes an object.
type Delete struct{ Object Object }

func (d Delete) apply(w *World) {
	p := d.Object.Path
	switch d.Object.Kind {
	case SecretDeliveryKind:
		delete(w.objects.deliveries, p)
	case SecretExportKind:
		delete(w.objects.exports, p)
	case SecretImportKind:
		delete(w.objects.imports, p)
	case ManagedSecretKind, PasswordKind:
		if !w.objects.generators[p].Retain {
			w.forget(p)
		}
		delete(w.objects.generators, p)
	}
	if d.Object.Kind == SecretImportKind || d.Object.Kind == PasswordKind {
		w.orphan(d.Object)
	}
}

// orphan leaves an owner's Secret to Kubernetes, which collects it even if the
// owner comes back before Keyward looks. It also collects one that is put back.
func (w *World) orphan(owner Object) {
	for _, secrets := range []map[Path]set[Secret]{w.secrets, w.saved.secrets} {
		secrets[owner.Path] = secrets[owner.Path].mapped(func(s Secret) Secret {
			if s.mark.owner == owner {
				s.mark.owner = garbageCollector
			}
			return s
		})
	}
}

// CreateSecret makes a Secret by hand.
type CreateSecret struct {
	Path   Path
	Secret Secret
}

func (c CreateSecret) apply(w *World) {
	c.Secret.byHand, c.Secret.pristine = true, true
	w.secrets[c.Path] = setOf(c.Secret)
}

// DeleteSecret deletes a Secret, whoever made it.
type DeleteSecret struct{ Path Path }

func (d DeleteSecret) apply(w *World) { w.secrets[d.Path] = setOf(Secret{}) }

// SetKey edits a Secret, whoever made it. An empty Value removes the key.
type SetKey struct {
	Path       Path
	Key, Value string
}

func (k SetKey) apply(w *World) {
	w.edit(k.Path, func(s *Secret) {
		data := Data{}
		maps.Copy(data, s.Data)
		if data[k.Key] = k.Value; k.Value == "" {
			delete(data, k.Key)
		}
		s.Data = data
	})
}

// SetOffer replaces a source's annotations.
type SetOffer struct {
	Path  Path
	Offer Offer
}

func (o SetOffer) apply(w *World) { w.edit(o.Path, func(s *Secret) { s.Offer = o.Offer }) }

// SetRequest replaces or removes the annotation of a Secret that was made by hand.
type SetRequest struct {
	Path    Path
	Request Request
}

func (r SetRequest) apply(w *World) {
	w.edit(r.Path, func(s *Secret) { s.Request, s.pristine = r.Request, s.pristine && r.Request == Request{} })
}

// Stop ends the controller, without waiting for it to settle.
type Stop struct{ Crash bool }

func (Stop) apply(w *World) { w.down = true }

// Start starts the controller, which knows nothing of earlier versions.
type Start struct{}

func (Start) apply(w *World) {
	w.down = false
	w.forgetVersions()
}

// Compare is where the cluster settles, and is given to [World.Accept].
type Compare struct{}

func (Compare) apply(*World) {}
