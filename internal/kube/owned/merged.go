package owned

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"keyward.dev/keyward/internal/kube"
)

// mergedPrefix begins the slots of the owners that merge their keys into a Secret. There can be several on one.
const mergedPrefix = string(Produced) + "-"

// Merged is the slot of an owner that merges its keys into a Secret.
func Merged(owner Owner) Slot {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", owner.Dialect, owner.Kind, owner.Name))
	return Slot(fmt.Sprintf("%s%x", mergedPrefix, sum[:8]))
}

// IsMergedSlot reports whether an annotation has the name of such a slot.
func IsMergedSlot(annotation string) bool { return strings.HasPrefix(annotation, mergedPrefix) }

// mergedSlots returns those that the object has, in order.
func mergedSlots(meta *kube.Meta) (slots []Slot) {
	for name := range meta.Annotations {
		if IsMergedSlot(name) {
			slots = append(slots, Slot(name))
		}
	}
	slices.Sort(slots)
	return slots
}

// Producers returns the mark of the owner that makes a Secret, and then those of the owners that merge into it. meta may be nil.
func Producers(meta *kube.Meta) (marks []*Mark) {
	if meta == nil {
		return nil
	}
	if mark := Produced.Read(meta); mark != nil {
		marks = append(marks, mark)
	}
	for _, slot := range mergedSlots(meta) {
		if mark := slot.Read(meta); mark != nil && Merged(mark.Owner) == slot {
			marks = append(marks, mark)
		}
	}
	return marks
}

// ProducedBy returns the mark that an owner has among the Producers, or nil, and its slot.
func ProducedBy(owner Owner, meta *kube.Meta) (*Mark, Slot) {
	for _, slot := range []Slot{Produced, Merged(owner)} {
		if mark := slot.Read(meta); mark != nil && mark.Owner == owner {
			return mark, slot
		}
	}
	return nil, Unmarked
}

// Release plans how to leave current as it is to its user: only the mark in slot goes, and the ownerReferences that it lists.
func Release(slot Slot, current *kube.Digest, mark Mark) Plan {
	plan := Plan{Action: Patch, Ref: current.Ref, Current: current, Type: current.Type}
	plan.Edit.Annotations = map[string]*string{string(slot): nil}
	plan.convergeOwners(current, Goal{Content: &Content{}}, mark.Owners)
	return plan
}
