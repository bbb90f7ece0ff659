package plan

import (
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// leaveFormerSecrets plans what becomes of the Secrets that the owner wrote under other names. One that
// would have gone with its owner goes now. Any other stays as it is, and is no longer the owner's.
func (d *decider) leaveFormerSecrets() (changes []owned.Plan) {
	for _, former := range d.snapshot.Former {
		mark, slot := owned.ProducedBy(d.Recipe.Owner, &former.Meta)
		if mark == nil || former.Terminating || owned.CheckFormat(&former.Meta) != nil {
			continue
		}
		change := owned.Release(slot, former.Digest(), *mark)
		if d.goesWithOwner(former, mark) {
			// An immutable Secret that others share cannot lose some keys, so it is only released.
			if withdrawal, err := owned.Withdraw(slot, former.Digest(), *mark, false); err == nil && withdrawal.Action != owned.Replace {
				withdrawal.Edit.Owners = change.Edit.Owners
				change = withdrawal
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func (d *decider) goesWithOwner(secret *kube.Object, mark *owned.Mark) bool {
	if mark.Collected {
		return d.Recipe.Policy.Collect && !wasOrphaned(secret, mark)
	}
	return !mark.Retain && !d.Recipe.Policy.Retain
}
