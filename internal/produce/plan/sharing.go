package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// Several owners can write to one Secret, each with a mark of its own. A key, label or
// annotation stays with the owner whose mark lists it, so no two of them undo each other's writes.

// claimSecret is checkOwnership for a recipe with a Sync. It also works out which parts of the Secret are the owner's to change.
func (d *decider) claimSecret() error {
	recipe, secret := d.Recipe, d.Secret
	d.storedChanges = d.Ledger.PulledChanges
	switch {
	case recipe.Unpublished:
		return nil
	case d.snapshot.NameIsReserved || secret != nil && secret.Type == kube.LedgerType:
		return problem.Stall(problem.Conflict, "the name of %s is kept for a ledger; choose another name", recipe.Ref())
	case secret == nil:
		return nil
	case secret.Terminating:
		return kube.Held(secret.Ref)
	}
	if err := recipe.checkType(secret.Type, d.snapshot.Trusted); err != nil {
		return err
	}
	d.sync.claim = recipe.Sync.Syncer.Claim(secret)
	if !recipe.Policy.Merge {
		d.inherited = d.inheritedMark()
	}
	d.previous = d.partsWrittenBefore()
	if err := d.checkClaim(); err != nil {
		return err
	}
	d.Ownership = Ours
	return nil
}

func (d *decider) partsWrittenBefore() owned.Mark {
	switch {
	case d.Mark != nil:
		return *d.Mark
	case d.inherited != nil:
		return *d.inherited
	case d.sync.claim.Served:
		return d.sync.claim.Wrote
	}
	return owned.Mark{}
}

func (d *decider) checkClaim() error {
	recipe, claim, ref := d.Recipe, d.sync.claim, d.Secret.Ref
	if i := slices.IndexFunc(d.snapshot.Rivals, func(rival *owned.Mark) bool { return rival.Whole }); i >= 0 && recipe.Policy.Merge {
		// These conflicts are retried, because the other owner can go without any event for the Secret.
		return problem.Retry(problem.Conflict, "%s keeps all keys of %s, and would remove any other; choose another name", d.snapshot.Rivals[i].Owner, ref)
	}
	wasMadeForOwner := d.slot == owned.Produced || d.inherited != nil || claim.Created
	// An owner that merges into the Secret may have been the first to create it.
	hasOnlyRivalsKeys := len(d.snapshot.Rivals) > 0 && !d.hasStrangersKeys(nil)
	isKnown := d.Mark != nil || claim.Served || hasOnlyRivalsKeys || d.Secret.UID == d.snapshot.Memory.SecretUID
	switch other := d.snapshot.OtherOwner; {
	case claim.Refusal != nil:
		return claim.Refusal
	case recipe.Policy.Merge:
		return nil
	case other != nil:
		return problem.Retry(problem.Conflict, "%s is already kept by %s; choose another name%s", ref, other, recipe.Policy.ConflictHint)
	case wasMadeForOwner:
		return nil
	case !isKnown:
		return problem.Stall(problem.Conflict, "%s already exists and was not made for %s, so it is left alone; delete it or choose another name%s", ref, recipe.Owner, recipe.Policy.ConflictHint)
	case recipe.Policy.Collect && d.hasStrangersKeys(d.lastPublishedKeys()):
		return problem.Stall(problem.Conflict, "%s has other writers' keys, which would be deleted with %s; remove them or choose another name%s", ref, recipe.Owner, recipe.Policy.ConflictHint)
	}
	return nil
}

// hasStrangersKeys reports whether the Secret has a key that is in no owner's mark, and not among ours.
func (d *Draft) hasStrangersKeys(ours sensitive.Data) bool {
	for key := range d.withOthersKeys(nil) {
		if _, isOurs := ours[key]; !isOurs && !d.isRivalsKey(key) {
			return true
		}
	}
	return false
}

// lastPublishedKeys stands in for a mark that someone has removed.
func (d *Draft) lastPublishedKeys() sensitive.Data {
	if synced := d.Ledger.Synced; synced != nil && synced.Content != nil {
		return synced.Content.Data
	}
	return nil
}

// awaitsSecret reports whether the Secret is absent, and someone else must create it.
func (d *Draft) awaitsSecret() bool { return d.Secret == nil && d.Recipe.Policy.NeverCreate }

// withOthersKeys returns all the data that the Secret has once the owner's keys are these.
func (d *Draft) withOthersKeys(ours sensitive.Data) sensitive.Data {
	if d.Secret == nil {
		return ours
	}
	others := maps.Clone(d.Secret.Data)
	for _, key := range d.previous.Keys {
		if !d.isRivalsKey(key) {
			delete(others, key)
		}
	}
	return merged(others, ours)
}

func keysOf(mark *owned.Mark) []string        { return mark.Keys }
func labelsOf(mark *owned.Mark) []string      { return mark.Labels }
func annotationsOf(mark *owned.Mark) []string { return mark.Annotations }

func (d *Draft) isRivalsKey(key string) bool {
	return slices.ContainsFunc(d.inputs.snapshot.Rivals, func(rival *owned.Mark) bool { return slices.Contains(rival.Keys, key) })
}

// clash is the entries for which a rival has another value than the owner would write.
type clash struct {
	rival owned.Owner
	names []string
}

// yield takes the rivals' entries out of both wanted and previous, so that they are neither written nor removed.
func yield[M ~map[string]V, V any](rivals []*owned.Mark, listOf func(*owned.Mark) []string, wanted M, isPresent func(name string, content V) bool, previous []string) (left []string, found *clash) {
	taken := sets.New[string]()
	for _, rival := range rivals {
		var differing []string
		for _, name := range listOf(rival) {
			taken.Insert(name)
			if content, isWanted := wanted[name]; isWanted && !isPresent(name, content) {
				differing = append(differing, name)
			}
			delete(wanted, name)
		}
		if found == nil && len(differing) > 0 {
			found = &clash{rival.Owner, differing}
		}
	}
	return slices.DeleteFunc(slices.Clone(previous), taken.Has), found
}

// isIn returns the test for an entry that is there already.
func isIn(entries map[string]string) func(name, text string) bool {
	return func(name, text string) bool { return entries[name] == text }
}
