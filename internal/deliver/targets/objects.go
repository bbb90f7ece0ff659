package targets

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// observation is an object as the cache has it, with its marks parsed. meta is nil if it is absent.
type observation struct {
	meta              *kube.Meta
	mark, foreignMark *owned.Mark
}

// observe looks an object up, and parses its marks unless earlier has them. It is called first
// without the index's lock. It is called again with it, so that no older view replaces a newer one.
func (c *Cluster) observe(ref kube.Ref, earlier observation) observation {
	meta := c.cache.Meta(ref)
	if meta == earlier.meta {
		return earlier
	}
	return observation{meta, c.markOf(meta), c.ForeignMark(meta)}
}

// TargetChanged returns the work for a change to an object, as one that routes may want or have marked.
func (x *Index) TargetChanged(cluster *Cluster, change kube.Change) Work {
	seen := cluster.observe(change.Ref, observation{})
	x.mu.Lock()
	defer x.mu.Unlock()
	work := Work{IsOwnWrite: change.Own}
	if !x.isCurrent(cluster) {
		return work
	}
	x.noteMark(cluster, change.Ref, cluster.observe(change.Ref, seen))
	if target := x.targets.get(change.Ref); target != nil {
		x.touch(&work, target)
	}
	return work
}

// SourceChanged returns the work for a change to an object of the hub, as one that routes may copy.
func (x *Index) SourceChanged(source kube.Ref, now time.Time) Work {
	x.mu.Lock()
	defer x.mu.Unlock()
	work := Work{Tenant: source.Namespace}
	for _, record := range x.dependents(source) {
		owner := record.owner()
		work.Report = append(work.Report, owner)
		if x.hasOutdatedAccount(record) {
			work.Translate = append(work.Translate, owner)
		}
		for target := range record.targets {
			if target.linkTo(record).IsClaimed && x.touch(&work, target) && target.sourceChangedAt.IsZero() {
				target.sourceChangedAt = now
			}
		}
	}
	return work
}

// ForgetSourceChanges keeps the time that a standby has waited from counting as that of a delivery.
func (x *Index) ForgetSourceChanges() {
	x.mu.Lock()
	defer x.mu.Unlock()
	for target := range x.targets.all() {
		target.sourceChangedAt = time.Time{}
	}
}

// Touch returns the work for targets that something besides their own object has changed for.
func (x *Index) Touch(refs []kube.Ref, isOwnWrite bool) Work {
	work := Work{IsOwnWrite: isOwnWrite}
	if len(refs) == 0 {
		return work
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, ref := range refs {
		if x.openCluster(ref.Member) != nil {
			x.touch(&work, x.targets.getOrAdd(ref))
		}
	}
	return work
}

// noteMark brings the holder of a target up to date.
func (x *Index) noteMark(cluster *Cluster, ref kube.Ref, seen observation) {
	if seen.mark == nil {
		if target := x.targets.get(ref); target != nil && !target.hasWipedMark(seen) {
			x.dropHolder(target)
		}
		return
	}
	target := x.targets.getOrAdd(ref)
	if owner := seen.mark.Owner; target.holder == nil || target.holder.owner != owner {
		x.dropHolder(target)
		if x.holders[owner] == nil {
			x.holders[owner] = &holderRecord{owner, sets.New[*targetRecord]()}
		}
		target.holder = x.holders[owner]
		target.holder.copies.Insert(target)
	}
	target.markText = seen.meta.Annotations[string(cluster.Slot())]
	target.uid = seen.meta.UID
}

// hasWipedMark reports whether someone has taken our mark off the very object that had it. It is remembered, for the repair.
func (t *targetRecord) hasWipedMark(seen observation) bool {
	isSameObject := seen.meta != nil && seen.meta.UID == t.uid
	return isSameObject && t.markText != "" && seen.mark == nil && seen.foreignMark == nil
}

func (x *Index) dropHolder(target *targetRecord) {
	holder := target.holder
	if holder == nil {
		return
	}
	holder.copies.Delete(target)
	if len(holder.copies) == 0 {
		delete(x.holders, holder.owner)
		if mayHaveUnseenCopies := x.retaining[holder.owner]; !mayHaveUnseenCopies {
			delete(x.retaining, holder.owner)
		}
	}
	target.holder = nil
	target.markText = ""
	target.uid = ""
}

// Neighbour is a target in some namespace, as Find shows it to a test.
type Neighbour struct {
	kube.Ref
	// Routes has those that claim it, narrowed to its cluster.
	Routes    []*spec.Route
	IsFailing bool
}

// IsClaimedBy reports whether a route that passes a test claims the target.
func (n Neighbour) IsClaimedBy(passes func(*spec.Route) bool) bool {
	return slices.ContainsFunc(n.Routes, passes)
}

// Find returns the targets of a namespace that pass a test. The test runs under the lock, and must be quick.
func (x *Index) Find(member, namespace string, passes func(Neighbour) bool) (found []kube.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var routes []*spec.Route
	for _, target := range x.targets[member][namespace] {
		routes = routes[:0]
		for claim := range target.claims() {
			routes = append(routes, claim.narrowed[member])
		}
		if passes(Neighbour{target.ref, routes, target.isFailing}) {
			found = append(found, target.ref)
		}
	}
	return found
}
