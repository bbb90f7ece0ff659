package pushsecret

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
)

// finalizer is the operator's. Keyward only ever takes it off.
const finalizer = "pushsecret.externalsecrets.io/finalizer"

// RecordRoute implements deliver.RouteRecorder. It is the one place where a record is written.
func (p *pushSecrets) RecordRoute(ctx context.Context, route *deliver.Route) error {
	n, mem := route.Note.(*note), p.memoryOf(route.Owner)
	if !n.wake.IsZero() {
		p.timers.AddAt(n.wake, route.Owner)
	}
	if !n.hasRecord {
		return nil
	}
	mem.Lock()
	defer mem.Unlock()
	if mem.record == nil {
		return nil
	}
	isWritten, err := p.records.save(ctx, route.Owner, mem)
	if err != nil {
		if !errors.Is(err, kube.ErrStale) {
			mem.unstorable = problem.Retry(problem.APIError, "nothing is pushed until Keyward can store its record of it: %v", err)
			p.host.Deliver.RefreshStatus(route.Owner)
		}
		return fmt.Errorf("recording the pushes of %s: %w", route.Owner, err)
	}
	mem.unstorable = nil
	for _, notice := range mem.notices {
		p.host.Events.Record(ctx, route.Reference(), notice)
	}
	mem.notices = nil
	isHeld := slices.ContainsFunc(route.Publications, func(one deliver.Publication) bool { return one.Unrecorded })
	if isWritten || isHeld {
		p.host.Deliver.Refresh(route.Owner)
	}
	return nil
}

// Report implements deliver.Dialect.
func (p *pushSecrets) Report(ctx context.Context, s deliver.Status) (changed bool, err error) {
	n, mem := s.Route.Note.(*note), p.knownMemoryOf(s.Route.Owner)
	if mem == nil {
		return false, nil
	}
	mem.Lock()
	defer mem.Unlock()
	isOutdated := n.hasRecord && mem.record != nil && p.settleRecord(ctx, s, mem)
	// A gone object has no status, so only Events can tell of its problems.
	changed = n.isGone
	isRefreshed := false
	if !n.isGone {
		changed, err = dialect.UpdateStatus(ctx, p.host, s.Route.Instance, func(object *push.PushSecret) {
			isRefreshed = p.setStatus(object, s, mem)
			isOutdated = isOutdated || refreshOf(object.Status) != n.seen
		})
	}
	if isRefreshed && err == nil {
		mem.reportedRound = n.round
		mem.hasChanged = false
	}
	if isOutdated {
		p.host.Deliver.Refresh(s.Route.Owner)
	}
	if n.isGone {
		for _, cause := range n.undeletable {
			p.host.Events.RecordOnce(ctx, s.Route.Reference(), event.Warning(string(cause.Reason), "%s: %v", messageDeleteFailed, cause))
		}
	}
	if err != nil || n.isGone {
		return changed, err
	}
	return changed, p.releaseFinalizer(ctx, s, mem, changed)
}

// settleRecord notes in memory what the stores now hold, and reports whether the record must be written again.
func (p *pushSecrets) settleRecord(ctx context.Context, s deliver.Status, mem *memory) bool {
	n, r := s.Route.Note.(*note), mem.record
	before := r.encode()
	recorded, finished := sets.New(r.entries()...), map[*entry]bool{}
	for i, remote := range n.remotes {
		state, isKnown := s.Published[remote.Ref()]
		for _, former := range remote.former {
			// The entry may be wanted again by now.
			if !isKnown || former.entry.formerSince.IsZero() || !recorded.Has(former.entry) {
				continue
			}
			isOverdue := len(remote.wanted) == 0 && p.host.Clock.Since(former.entry.formerSince) >= deletionPatience
			finished[former.entry] = state.Problem == nil || isOverdue
			if state.Problem != nil && isOverdue {
				mem.noteAbandoned(remote.storeName, former.entry, r.Deletes, state.Problem)
			}
		}
		if state.Version == "" {
			continue
		}
		isUnnoted := state.Unnoted > 0 && !s.Route.Publications[i].Prepared.IfAbsent
		for _, wanted := range remote.wanted {
			if wanted.entry != nil && (wanted.entry.IsInherited || isUnnoted) {
				wanted.entry.IsInherited = state.Unnoted > 0
			}
		}
		if isUnnoted && r.Pushed == "" {
			p.host.Events.RecordOnce(ctx, s.Route.Reference(), event.Warning(string(problem.TooLarge),
				"%s has no room to note the owner of %d properties, so another PushSecret could overwrite them; spread them over several secrets", remote, state.Unnoted))
		}
	}
	r.drop(func(e *entry) bool { return finished[e] })
	if t := tallyOf(s); t.wanted > 0 && t.current == t.wanted && r.wanted == n.digest {
		r.Pushed = n.digest
	}
	return !r.encode().Equal(before)
}

// setStatus reports whether it has set the time of a refresh.
func (p *pushSecrets) setStatus(object *push.PushSecret, s deliver.Status, mem *memory) bool {
	n, status, now := s.Route.Note.(*note), &object.Status, p.host.Clock.Now()
	judged := verdictOf(s, object, operator.ReadyIn(status.Conditions).Reason, mem.unstorable)
	isEnding := object.DeletionTimestamp != nil
	if judged.reason == "" || isEnding && judged.reason == reasonSynced {
		return false
	}
	status.Conditions = operator.WithReady(status.Conditions, judged.reason == reasonSynced, judged.reason, judged.message, now)
	if n.hasRecord && mem.record != nil {
		status.SyncedPushSecrets = syncedOf(s, mem.record, status.SyncedPushSecrets)
	}
	if judged.reason != reasonSynced {
		return false
	}
	status.SyncedResourceVersion = n.syncedVersion
	if n.round == "" || n.round == mem.reportedRound {
		return false
	}
	status.RefreshTime = metav1.NewTime(now).Rfc3339Copy()
	return true
}

// releaseFinalizer waits until the record has taken over the finalizer's duty or, on an object that is being deleted, until that is done.
func (p *pushSecrets) releaseFinalizer(ctx context.Context, s deliver.Status, mem *memory, hasWrittenStatus bool) error {
	n := s.Route.Note.(*note)
	// The event of a status write brings another report, which sees the object's new version.
	if hasWrittenStatus || len(n.othersStores) > 0 {
		return nil
	}
	object, err := kube.Find[push.PushSecret](ctx, p.host.Views.Cached, s.Route.Namespace, s.Route.Name)
	if object == nil || object.UID != s.Route.UID || object.Generation != s.Route.Generation || !controllerutil.ContainsFinalizer(object, finalizer) {
		return err
	}
	isRecorded := n.hasRecord && mem.record != nil && mem.record.encode().Equal(mem.stored.data)
	if object.DeletionTimestamp == nil {
		// A finalizer that has come back is that of an operator that still runs. Taking it off again would start a fight.
		if !isRecorded || mem.releasedFinalizerOf == object.UID {
			return nil
		}
	} else if t := tallyOf(s); !isRecorded || t.isPending || t.isRetried {
		// A deletion that a wrong clock has dated in the future must not wait until then. The record carries on afterwards.
		if waited := p.host.Clock.Since(object.DeletionTimestamp.Time); waited.Abs() < finalizerPatience {
			p.timers.AddAfter(finalizerPatience-waited.Abs(), s.Route.Owner)
			return nil
		}
	}
	if err := dialect.SetFinalizer(ctx, p.host.Client, object, finalizer, false); err != nil {
		return fmt.Errorf("releasing the finalizer %s: %w", finalizer, err)
	}
	mem.releasedFinalizerOf = object.UID
	return nil
}
