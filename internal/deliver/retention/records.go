// Package retention keeps an owner's deletion policy until the mark of every copy has it.
// A mark on a member that is down cannot be changed, and its owner may be gone before it can.
package retention

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	// maxRecords bounds the ConfigMaps that one namespace's objects can cause in the system namespace.
	maxRecords = 1000
	// recheckDelay lets a burst of changes on members become one check.
	recheckDelay = 25 * time.Millisecond
)

// Config is what Records work with.
type Config struct {
	Hub   *kube.Cluster
	Index *targets.Index
	Log   logr.Logger
	// SystemNamespace holds the records.
	SystemNamespace string
}

// Records is the deletion policies that some mark may not have yet.
type Records struct {
	Config
	queue *queue.Queue[owned.Owner]
	// writing lets one record be written at a time.
	writing sync.Mutex

	mu sync.Mutex
	// unstored has the records that have yet to be written.
	unstored map[owned.Owner]*record
	// owners has all who have a record, stored or not, by namespace.
	owners index.Index[string, owned.Owner]
}

// New returns records that ObjectChanged fills from the cluster.
func New(config Config) *Records {
	r := &Records{Config: config, unstored: map[owned.Owner]*record{}, owners: index.Index[string, owned.Owner]{}}
	r.queue = queue.New(queue.Config[owned.Owner]{Name: "deletion-policies", Log: config.Log, Job: r.reconcile, Workers: 1, Tenant: owned.Owner.Tenant})
	return r
}

// Run stores and deletes records until ctx ends.
func (r *Records) Run(ctx context.Context) { r.queue.Run(ctx) }

// IsRecord reports whether a name is one that a record may need.
func (r *Records) IsRecord(ref kube.Ref) bool { return isRecordRef(r.SystemNamespace, ref) }

// PolicyFor returns the recorded policy of the owner that wrote a mark, or nil.
func (r *Records) PolicyFor(mark *owned.Mark) *spec.Disposal {
	recorded := r.find(mark.Owner)
	switch {
	case recorded == nil, !recorded.Since.IsZero() && mark.Since.After(recorded.Since):
		return nil
	case recorded.Retain:
		return new(spec.Keep)
	}
	return new(spec.Remove)
}

// find returns owner's record, or nil.
func (r *Records) find(owner owned.Owner) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.owners[owner.Namespace].Has(owner) {
		return nil
	}
	if unstored := r.unstored[owner]; unstored != nil {
		return unstored
	}
	return recordIn(r.Hub.Meta(refOf(r.SystemNamespace, owner)))
}

// NoteRoute stores the policy of an owner's next route, if its copies may have another. next is nil if the owner is gone.
func (r *Records) NoteRoute(ctx context.Context, owner owned.Owner, next *spec.Route) {
	last := r.Index.Route(owner)
	recorded := r.find(owner)
	isGoneUnrecorded := next == nil && recorded == nil
	switch {
	case isGoneUnrecorded && last.Retains() && r.anyUnseen(membersOf(last)):
		// The policy may have changed while no controller was there to see it.
		r.set(owner, true, last)
	case next.HasDeletionPolicy() && mayHaveChanged(recorded, last, next):
		r.set(owner, next.Retains(), last, next)
	}
	if r.isUnstored(owner) && r.reconcile(ctx, owner) != nil {
		r.queue.Add(queue.Retry, owner)
	}
}

// mayHaveChanged reports whether next may have another policy than the marks, or than the record. Either of the first two may be nil.
func mayHaveChanged(recorded *record, last, next *spec.Route) bool {
	switch {
	case recorded != nil:
		return recorded.Retain != next.Retains() || !recorded.Since.Equal(next.Created)
	case last != nil:
		return last.HasDeletionPolicy() && last.Retains() != next.Retains()
	}
	// The spec was edited while no controller was running.
	return next.Unobserved && next.Generation > 1
}

// NoteDeletion records the policy that an owner had as it went, which no route may have shown.
func (r *Records) NoteDeletion(owner owned.Owner, retain bool) {
	last := r.Index.Route(owner)
	hasChanged := last.HasDeletionPolicy() && last.Retains() != retain
	if recorded := r.find(owner); recorded != nil {
		hasChanged = recorded.Retain != retain
	}
	if hasChanged {
		r.set(owner, retain, last)
	}
}

// set makes a record for the members of routes, any of which may be nil, and for those that owner's record has already.
func (r *Records) set(owner owned.Owner, retain bool, routes ...*spec.Route) {
	next := &record{Owner: owner, Retain: retain}
	members := sets.New[string]()
	if earlier := r.find(owner); earlier != nil {
		next.Since = earlier.Since
		members.Insert(earlier.Members...)
	}
	for _, route := range routes {
		if route != nil {
			next.Since = route.Created
			members.Insert(membersOf(route)...)
		}
	}
	if len(members) == 0 {
		return
	}
	next.Members = sets.List(members)

	r.mu.Lock()
	defer r.mu.Unlock()
	if others := r.owners[owner.Namespace]; len(others) >= maxRecords && !others.Has(owner) {
		r.Log.Error(nil, "A namespace has too many deletion policies that wait for a member, so this one would not outlast a restart", "owner", owner.String())
		return
	}
	r.unstored[owner] = next
	r.owners.Add(owner.Namespace, owner)
}

// membersOf returns the members that may hold a copy of a route.
func membersOf(route *spec.Route) (members []string) {
	for member, destination := range route.Members {
		refusal := destination.Refusal
		isUndecided := refusal != nil && refusal.Class == problem.Transient && refusal.Reason != problem.MemberMissing
		if refusal == nil || isUndecided {
			members = append(members, member)
		}
	}
	return members
}

func (r *Records) isUnstored(owner owned.Owner) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unstored[owner] != nil
}

// ObjectChanged learns of stored records, and looks at them all again when an object on a member changes.
func (r *Records) ObjectChanged(ref kube.Ref) {
	if ref.Member != "" {
		r.Recheck()
	}
	if !r.IsRecord(ref) {
		return
	}
	if stored := recordIn(r.Hub.Meta(ref)); stored != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.owners.Add(stored.Owner.Namespace, stored.Owner)
		r.queue.Add(queue.Bulk, stored.Owner)
	}
}

// Recheck looks for records that are no longer needed.
func (r *Records) Recheck() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, owners := range r.owners {
		for owner := range owners {
			r.queue.AddAfter(recheckDelay, owner)
		}
	}
}
