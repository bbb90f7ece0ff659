package deliver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// maxPolicyRecords bounds the ConfigMaps that one namespace's objects can cause in the system namespace.
const maxPolicyRecords = 1000

// policyRecords keeps a deletion policy until the mark of every copy has it. A mark
// on a member that is down cannot be changed, and its owner may be gone before it can.
type policyRecords struct {
	Config
	board *board
	queue *queue.Queue[owned.Owner]
	// writing lets one record be written at a time.
	writing sync.Mutex

	mu sync.Mutex
	// unstored has the records that have yet to be written.
	unstored map[owned.Owner]*policyRecord
	// owners has all who have a record, stored or not, by namespace.
	owners index.Index[string, owned.Owner]
}

func newPolicyRecords(config Config, board *board) *policyRecords {
	r := &policyRecords{Config: config, board: board, unstored: map[owned.Owner]*policyRecord{}, owners: index.Index[string, owned.Owner]{}}
	r.queue = queue.New(queue.Config[owned.Owner]{Name: "deletion-policies", Log: config.Log, Job: r.reconcile, Workers: 1, Tenant: owned.Owner.Tenant})
	r.Names.Reserve(func(ref kube.Ref) bool { return isPolicyRecordRef(r.SystemNamespace, ref) })
	return r
}

// find returns owner's record, or nil.
func (r *policyRecords) find(owner owned.Owner) *policyRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.owners[owner.Namespace].Has(owner) {
		return nil
	}
	if record := r.unstored[owner]; record != nil {
		return record
	}
	return policyRecordIn(r.Cluster.Meta(policyRecordRef(r.SystemNamespace, owner)))
}

// overrule gives a pass the last policy of its mark's owner, which is gone.
func (r *policyRecords) overrule(p *pass) {
	record := r.find(p.mark.Owner)
	if record == nil || !record.Since.IsZero() && p.mark.Since.After(record.Since) {
		return
	}
	p.retain = record.Retain
	p.mark.Retain = p.mark.Retain && record.Retain
}

// noteRoute records the policy of an owner's next route, if its copies may have another. next is nil if the owner is gone.
func (r *policyRecords) noteRoute(ctx context.Context, owner owned.Owner, next *Route) {
	last, record := r.board.routeOf(owner), r.find(owner)
	switch {
	case next == nil && record == nil && last.retains() && r.board.anyUnseen(membersOf(last)):
		// The policy may have changed while no controller was there to see it.
		r.set(owner, true, last)
	case next == nil || !next.hasPolicy():
	case record != nil && (record.Retain != next.retains() || !record.Since.Equal(next.Created)),
		record == nil && last.hasPolicy() && last.retains() != next.retains(),
		record == nil && last == nil && next.Unobserved && next.Generation > 1:
		r.set(owner, next.retains(), last, next)
	}
	if r.isUnstored(owner) && r.reconcile(ctx, owner) != nil {
		r.queue.Add(queue.Retry, owner)
	}
}

// noteDeletion records the policy that an owner had as it went, which no route may have shown.
func (r *policyRecords) noteDeletion(owner owned.Owner, retain bool) {
	last, record := r.board.routeOf(owner), r.find(owner)
	if record != nil && record.Retain != retain || record == nil && last.hasPolicy() && last.retains() != retain {
		r.set(owner, retain, last)
	}
}

// set makes a record for the members of routes, any of which may be nil, and for those that owner's record has already.
func (r *policyRecords) set(owner owned.Owner, retain bool, routes ...*Route) {
	record, members := &policyRecord{Owner: owner, Retain: retain}, sets.New[string]()
	if earlier := r.find(owner); earlier != nil {
		record.Since = earlier.Since
		members.Insert(earlier.Members...)
	}
	for _, route := range routes {
		if route != nil {
			record.Since = route.Created
			members.Insert(membersOf(route)...)
		}
	}
	if len(members) == 0 {
		return
	}
	record.Members = sets.List(members)

	r.mu.Lock()
	defer r.mu.Unlock()
	if others := r.owners[owner.Namespace]; len(others) >= maxPolicyRecords && !others.Has(owner) {
		r.Log.Error(nil, "A namespace has too many deletion policies that wait for a member, so this one would not outlast a restart", "owner", owner.String())
		return
	}
	r.unstored[owner] = record
	r.owners.Add(owner.Namespace, owner)
}

func (r *policyRecords) isUnstored(owner owned.Owner) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unstored[owner] != nil
}

// objectChanged learns of stored records, and looks at them all again when a copy on a member changes.
func (r *policyRecords) objectChanged(ref kube.Ref) {
	if ref.Member != "" {
		r.recheck()
	}
	if !isPolicyRecordRef(r.SystemNamespace, ref) {
		return
	}
	if record := policyRecordIn(r.Cluster.Meta(ref)); record != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.owners.Add(record.Owner.Namespace, record.Owner)
		r.queue.Add(queue.Bulk, record.Owner)
	}
}

// recheck looks for records that are no longer needed, after a pause that gathers a burst of changes.
func (r *policyRecords) recheck() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, owners := range r.owners {
		for owner := range owners {
			r.queue.AddAfter(reportDebounce, owner)
		}
	}
}

// reconcile stores an owner's record for as long as it is needed, and then deletes it.
func (r *policyRecords) reconcile(ctx context.Context, owner owned.Owner) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	record := r.find(owner)
	needed := record != nil && !r.board.marksAgreeWith(record)
	var err error
	if needed {
		err = r.store(ctx, record)
	} else if stored := r.Cluster.Meta(policyRecordRef(r.SystemNamespace, owner)); policyRecordIn(stored) != nil {
		err = r.Cluster.Delete(ctx, stored)
	}
	if err != nil {
		if !errors.Is(err, kube.ErrStale) {
			r.Log.Error(err, "Could not keep the record of a deletion policy, which therefore would not outlast a restart", "owner", owner.String())
		}
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unstored[owner] == record {
		delete(r.unstored, owner)
	}
	if !needed && r.unstored[owner] == nil {
		r.owners.Remove(owner.Namespace, owner)
	}
	return nil
}

func (r *policyRecords) store(ctx context.Context, record *policyRecord) error {
	text, err := record.encode()
	if err != nil {
		return err
	}
	ref := policyRecordRef(r.SystemNamespace, record.Owner)
	switch stored := r.Cluster.Meta(ref); {
	case stored == nil:
		_, err = r.Cluster.Create(ctx, &kube.Object{Meta: kube.Meta{Ref: ref, Annotations: map[string]string{policyRecordAnnotation: text}}})
	case policyRecordIn(stored) == nil:
		err = fmt.Errorf("%s is damaged or from a later release, and is left as it is", ref)
	case stored.Annotations[policyRecordAnnotation] != text:
		_, err = r.Cluster.Patch(ctx, stored, kube.Edit{Annotations: map[string]*string{policyRecordAnnotation: &text}})
	}
	return err
}

// hasPolicy is false for a route that is nil, or too invalid to end a retention.
func (r *Route) hasPolicy() bool {
	return r.retains() || r != nil && r.Consent != nil && r.Invalid == nil
}

// membersOf returns the members that may hold a copy of a route.
func membersOf(route *Route) (members []string) {
	for member, leg := range route.Legs {
		if leg.Refusal == nil || leg.Refusal.Class == problem.Transient && leg.Refusal.Reason != problem.MemberMissing {
			members = append(members, member)
		}
	}
	return members
}

func (b *board) routeOf(owner owned.Owner) *Route {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p := b.routes[owner]; p != nil {
		return p.route
	}
	return nil
}

// anyUnseen reports whether one of members has objects that we cannot see now.
func (b *board) anyUnseen(members []string) bool {
	for _, member := range members {
		s := b.openedSite(member)
		if s == nil {
			return true
		}
		if _, noSecrets := s.cluster.Unlisted(); noSecrets {
			return true
		}
	}
	return false
}

// marksAgreeWith reports whether every copy on the record's members is known to have its policy.
func (b *board) marksAgreeWith(record *policyRecord) bool {
	if b.anyUnseen(record.Members) {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for ref := range b.copiesOf[record.Owner] {
		s := b.sites[ref.Member]
		if s == nil || !s.open {
			return false
		}
		if mark := s.ownMark(s.cluster.Meta(ref)); ref.Member != "" && mark != nil && mark.Retain != record.Retain {
			return false
		}
	}
	return true
}
