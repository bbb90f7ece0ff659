package owned

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

// Content is what an owner wants an object to hold.
type Content struct {
	Type corev1.SecretType
	// KeepType leaves an existing object the type that it has, until Type changes.
	KeepType bool
	// Immutable is for a Secret. Each change to its data then replaces it.
	Immutable bool
	Data      sensitive.Data
	// Whole says that Data is all there may be, so other keys are drift.
	Whole               bool
	Binary              sets.Set[string]
	Labels, Annotations map[string]string
	Controller          *metav1.OwnerReference
	// Owners are more ownerReferences, for an object that is ours.
	Owners []metav1.OwnerReference
	// Finalizers are added to a Secret, and never removed.
	Finalizers []string
	// FieldManager, unless empty, is the name under which it is written.
	FieldManager string
}

// Goal is the state that one object should reach.
type Goal struct {
	Ref     kube.Ref
	Slot    Slot
	Content *Content
	// Mark is recorded on the object, with the lists of entries filled in.
	Mark Mark
	// Reserved, unless nil, is the mark of the other engine on the object. Not
	// even a guest writes the keys that it lists.
	Reserved *Mark
}

// keepsType reports whether an existing object keeps the type that it has.
func (g Goal) keepsType(previous Mark) bool {
	sourceTypeChanged := previous.Type != "" && previous.Type != g.Content.Type
	return g.Mark.Guest() || g.Content.KeepType && !sourceTypeChanged
}

// isReserved reports whether a key belongs to the other engine.
func (g Goal) isReserved(key string) bool {
	return g.Reserved != nil && (g.Reserved.Whole || slices.Contains(g.Reserved.Keys, key))
}

// Action is how a plan changes an object.
type Action int

// The actions.
const (
	None Action = iota
	Create
	Patch
	Replace
	Delete
)

// Plan is the one change that takes an object to its goal.
type Plan struct {
	Action Action
	Ref    kube.Ref
	// Current is what the plan was made from. It is nil for Create.
	Current *kube.Digest
	Type    corev1.SecretType
	Edit    kube.Edit
	// Shortfall says what will still be wrong afterwards, if anything.
	Shortfall *problem.Problem

	// mark is what the object will have in slot, unless that is Unmarked. Apply brings its times up to date.
	slot Slot
	mark Mark
}

// Converge plans how to reach goal from current, which is nil if the object is
// absent. The entries that previous lists are ours to change and remove. A
// guest may also overwrite keys, having been invited to; otherwise a key that
// someone else wrote is left alone and is the plan's Shortfall.
func Converge(goal Goal, current *kube.Digest, previous Mark) (Plan, error) {
	plan := Plan{Action: Patch, Ref: goal.Ref, Current: current, Type: goal.Content.Type}
	switch {
	case current == nil:
		plan.Action = Create
		current = &kube.Digest{Meta: &kube.Meta{}, Type: plan.Type}
	case current.Terminating:
		return Plan{}, kube.Held(goal.Ref)
	case goal.keepsType(previous):
		plan.Type = current.Type
	}
	if goal.Content.Whole {
		previous.Keys = slices.Collect(maps.Keys(current.Data))
	}

	want, mark := goal.Content, goal.Mark
	mark.Keys = plan.convergeData(goal, current, previous.Keys)
	mark.Whole = want.Whole
	if mark.Whole {
		mark.Keys = nil
	}
	if key, bad := kube.MalformedKey(plan.Type, plan.Edit.Set); bad {
		return Plan{}, problem.Stall(problem.InvalidSpec, "key %s of %s must hold a JSON object, as its type is %s", key, goal.Ref, plan.Type)
	}
	mark.Labels = slices.Sorted(maps.Keys(want.Labels))
	mark.Annotations = slices.Sorted(maps.Keys(want.Annotations))
	if mark.Whole && plan.Type != want.Type {
		plan.Shortfall = problem.Stall(problem.TypeMismatch, "%s has type %s, and its source has type %s; re-create it if they should agree", goal.Ref, plan.Type, want.Type)
	}
	if goal.Content.KeepType {
		mark.Type = want.Type
	}
	mark.Immutable = want.Immutable
	// An object that someone else has made immutable stays so.
	if current.Immutable != want.Immutable && (want.Immutable || previous.Immutable) {
		plan.Edit.Immutable = &want.Immutable
	}
	mark.Owners = plan.convergeOwners(current, goal, previous.Owners)
	plan.addFinalizers(current, want.Finalizers)
	plan.Edit.FieldManager = want.FieldManager
	// The times alone are never a reason to write.
	mark.Changed = cmp.Or(goal.Slot.Read(current.Meta), &Mark{}).Changed
	plan.slot, plan.mark = goal.Slot, mark
	text, err := mark.Encode(goal.Ref)
	if err != nil {
		return Plan{}, err
	}
	annotations := map[string]string{string(goal.Slot): text}
	delete(annotations, string(Unmarked))
	maps.Copy(annotations, want.Annotations)
	plan.convergeMetadata(current, want.Labels, annotations, previous)

	if plan.Action == Create {
		return plan, nil
	}
	return plan.withAction(mark.Guest())
}

// Withdraw plans how to remove the entries that mark lists from current. The object is
// deleted if it is ours and holds nobody else's keys. If it is ours but has to stay, and
// mayReturn says that the owner may want it again, it keeps a mark that lists nothing.
func Withdraw(slot Slot, current *kube.Digest, mark Mark, mayReturn bool) (Plan, error) {
	plan := Plan{Action: Patch, Ref: current.Ref, Current: current, Type: current.Type}
	if mark.Whole || mark.Minted {
		mark.Keys = slices.Collect(maps.Keys(current.Data))
	}
	switch {
	case current.Terminating:
		plan.Action = None
		return plan, nil
	case !mark.Guest() && mark.Covers(current):
		plan.Action = Delete
		return plan, nil
	}
	plan.convergeData(Goal{Content: &Content{}}, current, mark.Keys)
	plan.Edit.Remove = slices.DeleteFunc(plan.Edit.Remove, func(key string) bool { return kube.Freezes(current.Kind, kube.Edit{Remove: []string{key}}) })
	annotations := map[string]string{}
	if mayReturn && !mark.Guest() || mark.Returned {
		text, err := Mark{
			Owner:    mark.Owner,
			Since:    mark.Since,
			Hub:      mark.Hub,
			Member:   mark.Member,
			Retain:   mark.Retain,
			Returned: mark.Returned,
			Seized:   mark.Seized,
		}.Encode(current.Ref)
		if err != nil {
			return Plan{}, err
		}
		annotations[string(slot)] = text
	}
	mark.Annotations = append(slices.Clone(mark.Annotations), string(slot))
	plan.convergeMetadata(current, nil, annotations, mark)
	return plan.withAction(mark.Guest())
}

// convergeData fills in the edit of the data, and returns the keys that are ours after it.
func (p *Plan) convergeData(goal Goal, current *kube.Digest, previous []string) (ours []string) {
	want, wrote := goal.Content, sets.New(previous...)
	p.Edit.Set = sensitive.Data{}
	p.Edit.Binary = want.Binary
	var blocked []string
	for _, key := range slices.Sorted(maps.Keys(want.Data)) {
		digest, present := current.Data[key]
		switch {
		case goal.isReserved(key):
			blocked = append(blocked, key)
			continue
		case present && digest == want.Data[key].Digest() && current.Binary.Has(key) == want.Binary.Has(key):
		case present && !wrote.Has(key) && !goal.Mark.Guest():
			blocked = append(blocked, key)
			continue
		default:
			p.Edit.Set[key] = want.Data[key]
		}
		ours = append(ours, key)
	}
	if len(blocked) > 0 {
		p.Shortfall = problem.Stall(problem.KeyConflict, "another writer has put %s in %s; remove that there to have it written",
			strings.Join(blocked, ", "), p.Ref)
	}

	stubs := kube.MissingKeys(p.Type, func(key string) bool {
		_, wanted := want.Data[key]
		_, present := current.Data[key]
		return wanted || present && !wrote.Has(key)
	})
	for key, stub := range stubs {
		if digest, present := current.Data[key]; !present || digest != stub.Digest() {
			p.Edit.Set[key] = stub
		}
	}
	for _, key := range sets.List(wrote) {
		_, wanted := want.Data[key]
		_, stubbed := stubs[key]
		if _, present := current.Data[key]; present && !wanted && !stubbed {
			p.Edit.Remove = append(p.Edit.Remove, key)
		}
	}
	return ours
}

func (p *Plan) convergeMetadata(current *kube.Digest, labels, annotations map[string]string, previous Mark) {
	p.Edit.Labels = convergeEntries(labels, previous.Labels,
		func(name string) bool { _, ok := current.Labels[name]; return ok },
		func(name, text string) bool { have, ok := current.Labels[name]; return ok && have == text })
	p.Edit.Annotations = convergeEntries(annotations, previous.Annotations, current.HasAnnotation, current.AnnotationIs)
}

func convergeEntries(want map[string]string, previous []string, has func(string) bool, is func(name, text string) bool) map[string]*string {
	changes := map[string]*string{}
	for _, name := range previous {
		if _, wanted := want[name]; !wanted && has(name) {
			changes[name] = nil
		}
	}
	for name, text := range want {
		if !is(name, text) {
			changes[name] = &text
		}
	}
	return changes
}

func (p *Plan) addFinalizers(current *kube.Digest, want []string) {
	all := slices.Clone(current.Finalizers)
	for _, finalizer := range want {
		if !slices.Contains(all, finalizer) {
			all = append(all, finalizer)
			p.Edit.Finalizers = all
		}
	}
}

// convergeOwners puts the wanted controller in place of any earlier instance of
// it, and the other wanted owners in place of those that we put there before.
func (p *Plan) convergeOwners(current *kube.Digest, goal Goal, previous []types.UID) (ours []types.UID) {
	want, controller := goal.Content.Owners, goal.Content.Controller
	if goal.Mark.Guest() {
		want = nil // An ownerReference could get someone else's object deleted.
	}
	for _, ref := range want {
		ours = append(ours, ref.UID)
	}
	if controller != nil {
		want = append(slices.Clone(want), *controller)
	}
	owners := slices.DeleteFunc(slices.Clone(current.Owners), func(have metav1.OwnerReference) bool {
		replaced := controller != nil && have.APIVersion == controller.APIVersion && have.Kind == controller.Kind && have.Name == controller.Name
		wanted := slices.ContainsFunc(want, func(ref metav1.OwnerReference) bool { return ref.UID == have.UID && ref.APIVersion == have.APIVersion })
		return !wanted && (replaced || slices.Contains(previous, have.UID))
	})
	for _, ref := range want {
		if !slices.ContainsFunc(owners, func(have metav1.OwnerReference) bool { return have.UID == ref.UID }) {
			owners = append(owners, ref)
		}
	}
	if !slices.EqualFunc(owners, current.Owners, isSameReference) {
		p.Edit.Owners = &owners
	}
	return ours
}

func isSameReference(a, b metav1.OwnerReference) bool {
	isSameOwner := a.UID == b.UID && a.APIVersion == b.APIVersion && a.Kind == b.Kind && a.Name == b.Name
	return isSameOwner && ptr.Equal(a.Controller, b.Controller) && ptr.Equal(a.BlockOwnerDeletion, b.BlockOwnerDeletion)
}

// withAction picks the mildest action that can make the edit to an existing object.
func (p *Plan) withAction(guest bool) (Plan, error) {
	frozen := p.Current.Immutable && (p.Edit.ChangesData() || p.Edit.Immutable != nil) || kube.Freezes(p.Ref.Kind, p.Edit)
	switch {
	case frozen && guest:
		return Plan{}, problem.Stall(problem.Immutable, "%s is immutable and is not ours to replace; re-create it without immutable: true", p.Ref)
	case frozen, p.Type != p.Current.Type:
		p.Action = Replace
	case p.Edit.Empty():
		p.Action = None
	}
	return *p, nil
}
