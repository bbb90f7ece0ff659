package secretgen

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/compat/secretgen/sharing"
	"keyward.dev/keyward/internal/base/tracker"
)

// exportReach remembers the namespaces that each export may permit, so that a change
// to an export refreshes only the placeholders that it can affect.
// Among the namespaces, everyNamespace stands for all.
type exportReach struct {
	namespaces tracker.Tracker[types.NamespacedName, string]
}

// update records a new or changed export, and returns the namespaces that it may have permitted before or may permit now.
func (r *exportReach) update(export *sharing.SecretExport) sets.Set[string] {
	offered, _ := offerOf(export)
	if len(offered.selector) > 0 {
		// Evaluating a selector for each namespace would take too long for an event handler.
		return r.replace(export, everyNamespace)
	}
	return r.replace(export, offered.names...)
}

// remove forgets a deleted export, and returns the namespaces that it may have permitted.
func (r *exportReach) remove(export *sharing.SecretExport) sets.Set[string] { return r.replace(export) }

func (r *exportReach) replace(export *sharing.SecretExport, namespaces ...string) sets.Set[string] {
	key := client.ObjectKeyFromObject(export)
	affected := sets.New(r.namespaces.Dependencies(key)...)
	affected.Insert(namespaces...)
	r.namespaces.Set(key, namespaces...)
	return affected
}
