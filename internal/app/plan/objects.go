package plan

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/app/controller"
	"keyward.dev/keyward/internal/app/plan/overlay"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// comparison is the controller at rest before and after the edits, and all that was written in between.
type comparison struct {
	edits         []edit
	options       controller.Options
	before, after *controller.Simulation
	// due is what the controller would write without the edits.
	due []overlay.Change
	// collected has the edits and what Kubernetes would delete with them, written what the controller then writes, and net both together.
	collected, written, net []overlay.Change
	events                  []corev1.Event
	// members has their names by their servers.
	members map[string]string
	denied  []string
	// isNarrowed says that the caller sees fewer namespaces than the controller.
	isNarrowed bool
	// hasHidden says that objects which seem to be missing may exist.
	hasHidden bool
}

func (c *comparison) describe(plan *Plan) {
	c.describeObjects(plan)
	c.describeValues(plan)
	uncertain := c.describeOutside(plan)
	c.describeWorkloads(plan, uncertain)
	c.describeProblems(plan)
	c.describeLimits(plan)
	plan.sort()
}

func (c *comparison) describeObjects(plan *Plan) {
	for _, e := range c.edits {
		plan.add(changeOf(Manifests, e.ref, e.before, e.after))
	}
	edited := c.edited()
	for _, change := range c.collected {
		if !edited.Has(c.refOf(change)) && c.isShown(change) {
			described := changeOf(Objects, c.refOf(change), change.Before, change.After)
			described.Detail = "Kubernetes deletes it with its namespace or its owner"
			plan.add(described)
		}
	}
	for _, change := range c.written {
		if c.isShown(change) {
			plan.add(changeOf(Objects, c.refOf(change), change.Before, change.After))
		}
	}
}

func (c *comparison) edited() sets.Set[kube.Ref] {
	edited := sets.New[kube.Ref]()
	for _, e := range c.edits {
		edited.Insert(e.ref)
	}
	return edited
}

// withOtherData returns the objects that would come or go, or end up with other keys or content.
func (c *comparison) withOtherData() sets.Set[kube.Ref] {
	changed := sets.New[kube.Ref]()
	for _, change := range c.net {
		if (change.Before == nil) != (change.After == nil) || !maps.Equal(overlay.Data(change.Before), overlay.Data(change.After)) {
			changed.Insert(c.refOf(change))
		}
	}
	return changed
}

func (c *comparison) refOf(change overlay.Change) kube.Ref {
	return kube.Ref{Kind: kube.Kind(cmp.Or(change.After, change.Before).GetKind()), Namespace: change.Namespace, Name: change.Name, Member: c.members[change.Server]}
}

// isShown is false for Keyward's own records, and for a write that changes only its notes on an object.
func (c *comparison) isShown(change overlay.Change) bool {
	object := cmp.Or(change.After, change.Before)
	isRecord := change.Namespace == c.options.SystemNamespace && c.members[change.Server] == "" &&
		cmp.Or(markOn(change.Before), markOn(change.After)) == nil && change.Group == ""
	switch {
	case isLedger(object), isRecord, object.GetKind() == "Pod":
		return false
	case change.Before == nil || change.After == nil:
		return true
	case change.Group != "" && object.Object["spec"] != nil:
		return change.Before.GetGeneration() != change.After.GetGeneration()
	}
	return changesHands(change.Before, change.After) || !isSame(withoutNotes(change.Before), withoutNotes(change.After))
}

func changesHands(before, after *unstructured.Unstructured) bool {
	return ownerOf(before) != ownerOf(after)
}

func withoutNotes(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	annotations := object.GetAnnotations()
	for _, slot := range slots {
		delete(annotations, string(slot))
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	return object
}

var slots = []owned.Slot{owned.Delivered, owned.Sent, owned.Produced}

// markOn returns nil if the object is nil, or is none of Keyward's.
func markOn(object *unstructured.Unstructured) *owned.Mark {
	if object == nil {
		return nil
	}
	meta := &kube.Meta{Ref: refOf(object), Annotations: object.GetAnnotations()}
	for _, slot := range slots {
		if mark := slot.Read(meta); mark != nil {
			return mark
		}
	}
	return nil
}

func ownerOf(object *unstructured.Unstructured) kube.Ref {
	if mark := markOn(object); mark != nil {
		return mark.Owner.Self()
	}
	return kube.Ref{}
}

func changeOf(step Step, ref kube.Ref, before, after *unstructured.Unstructured) Change {
	change := Change{Step: step, Action: Update, Object: ref, Keys: keysOf(before, after)}
	if step != Manifests {
		change.Owner = cmp.Or(ownerOf(after), ownerOf(before))
	}
	switch {
	case before == nil:
		change.Action = Create
	case after == nil:
		change.Action = Delete
	case step == Manifests:
	case before.GetUID() != after.GetUID():
		change.Detail = "it is deleted and created again"
	case changesHands(before, after) && markOn(after) == nil:
		change.Detail = "Keyward lets go of it"
	case changesHands(before, after):
		change.Detail = "Keyward takes it over"
	case change.Keys.isEmpty() && (ref.Kind == kube.Secret || ref.Kind == kube.ConfigMap):
		change.Detail = "only its metadata changes"
	}
	change.Destructive = after == nil || len(change.Keys.Removed) > 0
	return change
}

func keysOf(before, after *unstructured.Unstructured) (keys Keys) {
	former, present := overlay.Data(before), overlay.Data(after)
	for _, key := range slices.Sorted(slices.Values(overlay.ChangedKeys(before, after))) {
		if _, wasThere := former[key]; wasThere {
			keys.Changed = append(keys.Changed, key)
		} else {
			keys.Added = append(keys.Added, key)
		}
	}
	if removed := sets.KeySet(former).Difference(sets.KeySet(present)); removed.Len() > 0 {
		keys.Removed = sets.List(removed)
	}
	return keys
}

func (k Keys) isEmpty() bool { return len(k.Added)+len(k.Changed)+len(k.Removed) == 0 }
