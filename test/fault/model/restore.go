package model

import "maps"

// The rules here follow docs/guides/backup.md.

// snapshot is an earlier state of the hub.
type snapshot struct {
	namespaces map[string]Namespace
	secrets    map[Path]set[Secret]
}

// Save keeps the hub's namespaces, Secrets and ConfigMaps, as a backup tool does. It must follow a Compare.
type Save struct{}

func (Save) apply(w *World) {
	w.saved = snapshot{maps.Clone(w.objects.namespaces), maps.Clone(w.secrets)}
}

// PutSecretBack overwrites a generator's Secret with the saved one. Its ledger still has the current value.
type PutSecretBack struct{ Path Path }

func (p PutSecretBack) apply(w *World) { w.secrets[p.Path] = w.saved.secrets[p.Path] }

// PutLedgerBack overwrites a generator's ledger with the saved one. That changes nothing while the newer Secret is there.
type PutLedgerBack struct {
	Path Path
	// AndSecret puts that back too, while the controller is down. Only the owner's status then knows of the later value.
	AndSecret bool
}

func (p PutLedgerBack) apply(w *World) {
	if p.AndSecret {
		PutSecretBack{p.Path}.apply(w)
		delete(w.objects.values, p.Path)
	}
}

// PutNamespaceBack gives a receiver its saved label, consent, Secrets and ConfigMaps, while the controller is down.
type PutNamespaceBack struct{ Name string }

func (n PutNamespaceBack) apply(w *World) {
	w.saved.namespaces[n.Name].apply(w)
	for _, p := range copies {
		if p.Site == Hub && p.Namespace == n.Name {
			w.secrets[p] = w.saved.secrets[p]
		}
	}
}

// Backup runs `keyward backup`. It must follow a Compare.
type Backup struct{}

func (Backup) apply(w *World) { w.backedUp = maps.Clone(w.objects.values) }

// Restore runs `keyward restore`. It brings back a value that was lost since the Backup, and leaves any other as it is.
type Restore struct{}

func (Restore) apply(w *World) {
	for p := range w.objects.generators {
		if saved, has := w.backedUp[p]; has && w.Value(p) == "" {
			w.objects.values[p] = saved
			w.period.ask(p, saved.current)
		}
	}
}
