package plan

import (
	"errors"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Ownership says whose the Secret is.
type Ownership int

const (
	// Absent means that there is no Secret.
	Absent Ownership = iota
	// Ours means that the Secret was made for this owner.
	Ours
	// Adopting means that it is someone else's until this decision has been applied.
	Adopting
	// Foreign means that it is someone else's and stays so. Only an EditPolicy allows that.
	Foreign
)

// restoreGrace is how long a restored owner waits for the rest of its backup.
// Creating a missing object at once would fail the apply that is about to bring it.
const restoreGrace = 3 * time.Second

var errRestoring = errors.New("the rest of its backup may still arrive")

// checkFormats leaves alone what a later release has marked.
func (d *decider) checkFormats() error {
	for _, object := range []*kube.Object{d.Secret, d.snapshot.Ledger.object()} {
		if object == nil {
			continue
		}
		if later := owned.CheckFormat(&object.Meta); later != nil {
			return later
		}
	}
	return nil
}

// readMark ignores the mark of any other owner.
func (d *decider) readMark() error {
	if d.Secret == nil {
		return nil
	}
	d.Mark, d.slot = owned.ProducedBy(d.Recipe.Owner, &d.Secret.Meta)
	return nil
}

// waitForRestore gives a backup that is being applied the time to bring the Secret and the ledger.
func (d *decider) waitForRestore() error {
	deadline := d.snapshot.Memory.FirstSeen.Add(restoreGrace)
	if !d.Recipe.Past.Restored || !d.Now.Before(deadline) || !d.lacksPartOfBackup() {
		return nil
	}
	d.WakeAt(deadline)
	d.decision.Quiet = true
	return errRestoring
}

func (d *decider) lacksPartOfBackup() bool {
	if d.Recipe.Unpublished {
		return d.snapshot.Ledger == nil
	}
	if d.Secret == nil {
		return true
	}
	lacksLedger := d.snapshot.Ledger == nil && d.Mark != nil && d.Mark.Ledger != ""
	// A Secret with an ownerReference cannot wait, because the garbage collector is about to delete it.
	return lacksLedger && d.Secret.Controller() == nil
}

func (d *decider) evictCopyAtLedgerName() error { return d.evictCopy(d.snapshot.Ledger.object()) }

// evictCopyAtSecretName does nothing if the owner has never had a Secret. The copy was then first, and keeps the name.
func (d *decider) evictCopyAtSecretName() error {
	if !d.hadSecretOfThisName() {
		return nil
	}
	return d.evictCopy(d.Secret)
}

func (d *decider) hadSecretOfThisName() bool {
	if d.Recipe.Sync != nil {
		synced := d.Ledger.Synced
		return synced != nil && synced.Content != nil && synced.Secret == d.Recipe.Ref().Name && !d.Recipe.Policy.Merge
	}
	// The owner's past may be of a Secret with another name.
	return d.hadOwnSecret() && d.Recipe.SecretName == "" && len(d.snapshot.Former) == 0
}

// evictCopy deletes a copy that has taken one of the owner's names, if nothing is lost by that.
func (d *decider) evictCopy(object *kube.Object) error {
	if object == nil || object.Terminating || !isOnlyACopy(object, d.snapshot.Copies[object.Ref]) {
		return nil
	}
	d.decision.Action = Evict
	d.decision.Intruder = &object.Meta
	return fmt.Errorf("%s is a copy that has taken this object's name, and would be deleted", object.Ref)
}

// isOnlyACopy reports whether a delivery created the object, and wrote all of its keys.
func isOnlyACopy(object *kube.Object, delivery *owned.Mark) bool {
	if delivery == nil || owned.Produced.Read(&object.Meta) != nil {
		return false
	}
	belongedToSomeone := delivery.Guest() || delivery.Returned || delivery.Seized
	return !belongedToSomeone && delivery.Covers(object.Digest())
}

func (d *decider) hadOwnSecret() bool {
	if edits := d.Recipe.Policy.Edits; edits != nil {
		// The owner's past does not tell, since it also counts a foreign Secret as published.
		return edits.HadOwnSecret(d.Ledger)
	}
	return d.Recipe.Past.HasPublished()
}

// checkOwnership finds out whose the Secret is, and refuses one that the owner may not have.
func (d *decider) checkOwnership() error {
	recipe, secret := d.Recipe, d.Secret
	switch {
	case recipe.Unpublished:
		d.Ownership = Absent
	case secret == nil && d.snapshot.NameIsReserved && (recipe.SecretName != "" || !d.hadOwnSecret()):
		return problem.Stall(problem.Conflict, "the name of %s is kept for a ledger; choose another name", recipe.Ref())
	case secret == nil:
		d.Ownership = Absent
	case secret.Terminating:
		return kube.Held(secret.Ref)
	case secret.Type == kube.LedgerType:
		return problem.Stall(problem.Conflict, "%s is a ledger; choose another name", secret.Ref)
	case d.Mark != nil, d.dialectMetadataShowsOwner():
		d.Ownership = Ours
	case secret.UID == recipe.Past.Secret, secret.UID == d.snapshot.Memory.SecretUID:
		d.Ownership = Ours
		d.MetadataWiped = true
	case recipe.Policy.Edits != nil:
		d.Ownership = Foreign
	case d.snapshot.OtherOwner != nil:
		// This is retried, because that owner can go without any event for the Secret.
		return problem.Retry(problem.Conflict, "%s is already kept by a %s; choose another name", secret.Ref, d.snapshot.OtherOwner.Kind)
	case recipe.Policy.Adopt:
		d.Ownership = Adopting
	default:
		return problem.Stall(problem.Conflict, "%s already exists and was not made for %s, so it is left alone; delete it or choose another name%s",
			secret.Ref, recipe.Owner, recipe.Policy.ConflictHint)
	}
	return nil
}

func (d *decider) dialectMetadataShowsOwner() bool {
	metadata := d.Recipe.Policy.Metadata
	return metadata != nil && metadata.ShowsOwner(d.Recipe.Instance, &d.Secret.Meta)
}
