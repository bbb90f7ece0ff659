package inspect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// RetainedLedger is a ledger whose owner is gone.
type RetainedLedger struct {
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	Owner     owned.Owner `json:"owner"`
	Created   time.Time   `json:"created"`
	// Secret names the Secret that was retained with it, if that is still there.
	Secret string `json:"secret,omitempty"`
	// MovedTo is the object that has taken its values, as namespace/name.
	MovedTo string `json:"movedTo,omitempty"`
}

// RetainedLedgers returns the ledgers in a namespace, or in the cluster if that is empty, that none of entries owns.
// entries must be what Status returned. A ledger is left out if its owner may only be hidden from the caller.
func (v *Inventory) RetainedLedgers(namespace string, entries []Entry) (retained []RetainedLedger) {
	existing := sets.New[owned.Owner]()
	for _, entry := range entries {
		existing.Insert(entry.Owner)
	}
	for meta := range v.Host.Cluster.InNamespace(namespace) {
		mark := owned.Produced.Read(meta)
		if mark == nil || ledger.Ref(mark.Owner) != meta.Ref || existing.Has(mark.Owner) || !v.HasListed(mark.Owner) {
			continue
		}
		movedTo, _, _ := strings.Cut(meta.Annotations[ledger.MovedToAnnotation], " ")
		item := RetainedLedger{Namespace: meta.Namespace, Name: meta.Name, Owner: mark.Owner, Created: meta.Created.UTC(), MovedTo: problem.Printable(movedTo)}
		secret := kube.SecretRef(meta.Namespace, mark.Owner.Name)
		if secretMark, _ := owned.ProducedBy(mark.Owner, v.Host.Cluster.Meta(secret)); secretMark != nil {
			item.Secret = secret.Name
		}
		retained = append(retained, item)
	}
	slices.SortFunc(retained, func(a, b RetainedLedger) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return retained
}

// HasListed reports whether Status or Declarations would have found the owner, if it existed.
func (v *Inventory) HasListed(owner owned.Owner) bool {
	if !slices.ContainsFunc(v.Dialects, func(d dialect.Dialect) bool { return d.Name == owner.Dialect }) {
		return false
	}
	for where, kinds := range v.unlisted {
		// Where the whole cluster is refused, the namespaces of the scope are listed one by one.
		wasListedAlone := where == wholeCluster && slices.Contains(v.Scope, owner.Namespace)
		if kinds.Has(owner.Kind) && !wasListedAlone {
			return false
		}
	}
	return true
}
