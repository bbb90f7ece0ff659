package pushsecret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// translation is the state of one call of Translate. It writes nothing, but does bring the record in memory up to date.
type translation struct {
	*pushSecrets
	view  kube.View
	owner owned.Owner
	now   time.Time
	// object is nil if the PushSecret is gone.
	object *push.PushSecret
	mem    *memory
	record *record
	// isTakeover says that the PushSecret has been served before, and has no record.
	isTakeover bool
	schedule   schedule

	route *deliver.Route
	note  *note

	choices []*storeChoice
	// stores has those that are chosen or recorded, by name.
	stores   map[string]*pushStore
	remotes  remotes
	warnings []string

	// These say what must bring the next translation.
	objects      map[kube.Ref]*kube.Object
	selected     []kube.Ref
	selector     labels.Selector
	computations []queue.Computation
	bytesRead    int
}

// Translate implements deliver.Dialect. A PushSecret that is gone keeps a route until what it has pushed is deleted or let go.
func (p *pushSecrets) Translate(ctx context.Context, view kube.View, owner owned.Owner) (*deliver.Route, error) {
	mem := p.memoryOf(owner)
	mem.Lock()
	defer mem.Unlock()
	object, err := kube.Find[push.PushSecret](ctx, view, owner.Namespace, owner.Name)
	if err != nil {
		return nil, err
	}
	if last := mem.lastPolicy.Load(); object == nil && last != nil && !last.isDeleted {
		// The event of the deletion, which has the last policy, is on its way.
		return nil, kube.ErrStale
	}
	t := &translation{
		pushSecrets: p, view: view, owner: owner, now: p.host.Clock.Now(), object: object, mem: mem,
		note: &note{isGone: object == nil}, stores: map[string]*pushStore{}, objects: map[kube.Ref]*kube.Object{},
	}
	t.remotes.input = func(ref kube.Ref) (*kube.Object, error) { return t.input(ctx, ref) }
	t.route = &deliver.Route{Preparation: &deliver.Preparation{}, Consent: deliver.Anyone, Note: t.note}
	if object != nil {
		t.route.Instance = operator.InstanceOf(p.host, object)
	}

	p.reads.Add(owner, p.records.refOf(owner))
	isServed, err := t.run(ctx)
	switch {
	case problem.IsTransient(err), errors.Is(err, context.Canceled):
		return nil, err
	case object == nil && !isServed:
		p.forget(owner)
		return nil, nil
	}
	t.follow()
	if !isServed {
		return nil, nil
	}
	t.finish(err)
	return t.route, nil
}

// run returns false for a PushSecret that needs no route. An error that is not transient is the route's fault.
func (t *translation) run(ctx context.Context) (isServed bool, _ error) {
	var fault error
	if t.object != nil {
		var err error
		if fault, err = t.chooseStores(ctx); err != nil {
			return false, err
		}
		chosen := t.chosenStores()
		others := slices.DeleteFunc(slices.Clone(chosen), func(s *pushStore) bool { return !s.IsOfOtherClass })
		if len(others) > 0 && len(others) == len(chosen) {
			return false, nil
		}
		for _, s := range others {
			t.note.othersStores = append(t.note.othersStores, s.name)
		}
	}
	if isOpen, err := t.openRecord(ctx); !isOpen {
		return t.object != nil, err
	}
	if t.object == nil || t.object.DeletionTimestamp != nil {
		return t.end(ctx)
	}
	if err := t.followRecordedStores(ctx); err != nil {
		return false, err
	}
	if fault != nil {
		return true, fault
	}
	err := t.serve(ctx)
	return !errors.Is(err, errOtherClass), err
}

// openRecord loads the record, and makes it that of the object as it is now.
func (t *translation) openRecord(ctx context.Context) (isOpen bool, _ error) {
	isFresh, refusal, err := t.records.load(ctx, t.owner, t.mem)
	switch {
	case err != nil:
		return false, err
	case refusal != nil:
		return false, refusal
	}
	r, object := t.mem.record, t.object
	if last := t.mem.lastPolicy.Load(); last != nil && last.uid == r.UID {
		r.Deletes = last.deletes
	}
	if object != nil && r.UID != object.UID {
		if err := t.succeed(ctx, r); err != nil {
			return false, err
		}
		isFresh = true
	}
	t.record = r
	t.note.hasRecord = true
	if object == nil {
		t.route.Instance = owned.Instance{Owner: t.owner, APIVersion: r.APIVersion, UID: r.UID, Created: r.Created}
		return true, nil
	}
	r.Deletes = deletes(object)
	// Later on, a cached status could list what has been deleted since.
	if isFresh {
		r.inherit(object.Status.SyncedPushSecrets)
	}
	if object.Spec.Selector.GeneratorRef == nil {
		r.Generated = nil
		t.mem.mayGenerate.Store(false)
	}
	return true, nil
}

// succeed passes a record, which may be new, to the present object. What a deleted one of that name has left stays under its policy.
func (t *translation) succeed(ctx context.Context, r *record) error {
	wasDeleted := false
	if r.Deletes {
		var err error
		if wasDeleted, err = t.Deleted(ctx, r.Created, t.mem.stored.meta.GetVersion()); err != nil {
			return err
		}
	}
	for _, left := range r.entries() {
		left.IsKept = left.IsKept || !wasDeleted
	}
	hasBeenServed := t.object.Status.SyncedResourceVersion != ""
	t.isTakeover = hasBeenServed && r.UID == ""
	r.APIVersion, r.UID, r.Created = t.route.APIVersion, t.object.UID, t.object.CreationTimestamp.UTC()
	r.Generated = nil
	if hasBeenServed {
		r.Generated = new(forceSyncOf(t.object))
	}
	t.mem.mayGenerate.Store(false)
	return nil
}

// end withdraws all that a PushSecret has pushed, if it has been deleted on purpose.
func (t *translation) end(ctx context.Context) (isServed bool, _ error) {
	if t.object == nil && t.mem.stored.meta == nil && len(t.record.entries()) == 0 {
		return false, nil
	}
	// Uninstalling deletes every PushSecret, and is no request to delete anything else.
	isDeleted, err := t.Deleted(ctx, t.record.Created, t.mem.stored.meta.GetVersion())
	if err != nil || !isDeleted {
		return t.object != nil, err
	}
	if t.object == nil {
		if live, err := kube.Find[push.PushSecret](ctx, t.host.Views.Live, t.owner.Namespace, t.owner.Name); live != nil || err != nil {
			// The cache is behind, and its event will bring another translation.
			return false, err
		}
	}
	if err := t.followRecordedStores(ctx); err != nil {
		return false, err
	}
	t.withdrawAll()
	return true, nil
}

func (t *translation) withdrawAll() {
	t.choices = nil
	for _, s := range t.stores {
		s.isChosen = false
	}
	t.publish("")
}

// serve works out the publications of a PushSecret that exists.
func (t *translation) serve(ctx context.Context) error {
	interval, err := intervalOf(t.object)
	if err != nil {
		return err
	}
	t.schedule = scheduleOf(t.object, interval, t.now)
	t.wakeAt(t.schedule.next)
	mapping, err := parseMapping(t.object.Spec, t.choices)
	if err != nil {
		return err
	}
	for _, s := range t.chosenStores() {
		if s.Refusal != nil && !s.IsOfOtherClass {
			t.note.refusals = append(t.note.refusals, s.Refusal)
		}
	}
	sources, err := t.readSources(ctx)
	if err != nil {
		t.note.isAboutSource = true
		return t.withoutSource(ctx, err)
	}
	if len(sources) == 0 {
		t.warnings = append(t.warnings, "the selector matches no Secret, so nothing is pushed or deleted")
		t.note.isIdle = true
		t.scheduleCheck()
		return nil
	}
	if err := t.applyTemplate(ctx, sources); err != nil {
		return err
	}
	var versions []string
	for _, from := range sources {
		versions = append(versions, from.version)
		if err := t.addWishes(mapping, from); err != nil {
			return err
		}
	}
	t.warnings = slices.Concat(t.warnings, mapping.warnings, t.remotes.warnings)
	t.publish(strings.Join(versions, " "))
	return nil
}

// withoutSource deletes what has been pushed, if the policy says so and the one named source has been deleted.
func (t *translation) withoutSource(ctx context.Context, cause error) error {
	isDeleted := problem.Is(cause, problem.SourceMissing) && t.selector == nil
	if !isDeleted || !t.record.Deletes || len(t.record.entries()) == 0 {
		return cause
	}
	if err := t.awaitDeletedSources(ctx, t.route.Preparation.Sources); err != nil {
		return err
	}
	t.note.deletedSource = problem.From(cause)
	t.withdrawAll()
	return nil
}

func (t *translation) addWishes(mapping *mapping, from *source) error {
	wishes, err := mapping.wishesOf(from.Data)
	if err != nil {
		return err
	}
	for _, s := range t.chosenStores() {
		for _, w := range wishes {
			if s.pusher == nil || w.storeRef != nil && !w.storeRef.matches(s.Ref(), s.Labels) {
				continue
			}
			if err := t.remotes.add(s, from, w); err != nil {
				return err
			}
		}
	}
	return nil
}

// wakeAt asks for another translation. A zero time asks for none.
func (t *translation) wakeAt(due time.Time) {
	if !due.IsZero() && (t.note.wake.IsZero() || due.Before(t.note.wake)) {
		t.note.wake = due
	}
}

// follow stops following what the translation has not used.
func (t *translation) follow() {
	t.mem.objects = t.objects
	used := slices.Concat(slices.Collect(maps.Keys(t.objects)), t.route.Preparation.Sources, t.selected)
	t.reads.Set(t.owner, append(used, t.records.refOf(t.owner))...)
	t.followSelector(t.owner, t.selector)
	t.renderings.Want(t.owner, t.computations...)
}

// finish completes the route. fault may be nil.
func (t *translation) finish(fault error) {
	route := t.route
	route.Invalid = problem.From(fault)
	t.note.isOnlyInStores = errors.Is(fault, errOnlyInStores)
	if t.object != nil {
		t.note.syncedVersion = operator.SyncedVersion(t.object)
		t.note.seen = refreshOf(t.object.Status)
	}
	for _, warning := range slices.Compact(slices.Sorted(slices.Values(t.warnings))) {
		route.Warnings = append(route.Warnings, problem.Stall(problem.Doubtful, "%s", warning))
	}
	if t.record == nil {
		return
	}
	t.keepSnapshots()
	// No crash may leave a value in a store that the record does not know of.
	isStored := t.record.encode().Equal(t.mem.stored.data)
	for i := range route.Publications {
		route.Publications[i].Unrecorded = !isStored && !route.Publications[i].Withdraw
	}
}

// scheduleCheck notes whether the next success is to be written to status, and returns since when a check is due.
func (t *translation) scheduleCheck() (dueAt time.Time) {
	mem := t.mem
	dueFor := fmt.Sprint(t.object.Status.RefreshTime.Unix(), " ", t.schedule.overdue)
	if mem.dueFor != dueFor {
		mem.dueFor = dueFor
		mem.dueSince = t.now
	}
	if t.schedule.isDue || mem.hasChanged {
		t.note.round = fmt.Sprint(dueFor, " ", operator.SyncedVersion(t.object), " ", t.record.wanted)
	} else {
		mem.reportedRound = ""
	}
	if t.schedule.overdue == 0 {
		return time.Time{}
	}
	return mem.dueSince
}
