package plan

import (
	"crypto/x509"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/value"
)

// A root that is rolled back is brought in by stages too. The certificates under it must
// not go back at once, before clients trust their root again, so they are reissued in their turn.

// checkRollbackBetweenRoots lets a rollback undo a staged rotation, and do nothing else while that lasts.
func (d *Draft) checkRollbackBetweenRoots(v *Generated, target ledger.Version) error {
	entry := d.Ledger.Entries[v.Name()]
	if !isBetweenRoots(v, entry) || d.outdated.Has(v.Name()) {
		return nil
	}
	if slices.ContainsFunc(formerRootsOf(entry.Current.Staging), func(root *x509.Certificate) bool { return isVersionOf(target, root) }) {
		return nil
	}
	return fmt.Errorf("%s is in a staged rotation, and revision %d is not a root that this replaces; undo the rotation first, or wait until it is done", v.Name(), target.Revision)
}

// withoutReissued leaves out the certificates that follow a named root back, because the versions to which they would
// return are under another root than now signs. So undoing the last change undoes a whole rotation, and not just its reissue.
func (d *Draft) withoutReissued(named sets.Set[string], revision int64) sets.Set[string] {
	rest := named.Clone()
	for _, v := range d.Recipe.Generated() {
		root := d.topOf(v)
		entry, rootEntry := d.Ledger.Entries[v.Name()], d.Ledger.Entries[root.Name()]
		if v == root || entry == nil || !named.Has(root.Name()) || !d.changesInStages(root, rootEntry, order{}) {
			continue
		}
		target := revision
		if target == 0 {
			target = entry.Current.Revision - 1
		}
		signer := value.CAID(rootOf(versionInUse(root, rootEntry)))
		if former, kept := entry.At(target); kept && !slices.Contains(value.IssuerIDs(former.Parts[value.PartCertificate]), signer) {
			rest.Delete(v.Name())
		}
	}
	return rest
}
