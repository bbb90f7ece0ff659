package targets

import (
	"cmp"
	"slices"
	"time"

	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
)

// Memory is what one job leaves for the target's next.
type Memory struct {
	plan.Memory
	Pace owned.Pace
	// Announced is what Events on the target itself have told.
	Announced event.Announced
}

// Job is one run of a target's job: what the index knew when it began.
type Job struct {
	// Snapshot has all that the index knows. The rest of it is for the job to gather.
	Snapshot plan.Snapshot
	// Memory is for the job to change. Finish stores it.
	Memory          Memory
	WasFailing      bool
	SourceChangedAt time.Time

	cluster           *Cluster
	events, ownWrites uint32
}

// Begin starts a job. It returns nil if the connection to the cluster has ended.
func (x *Index) Begin(cluster *Cluster, ref kube.Ref) *Job {
	seen := cluster.observe(ref, observation{})
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.isCurrent(cluster) {
		return nil
	}
	seen = cluster.observe(ref, seen)
	x.noteMark(cluster, ref, seen)
	return x.jobFor(cluster, x.targets.getOrAdd(ref), seen)
}

// Peek is Begin for a job that will not be finished. It also works for a target that has
// no job because its namespace is missing.
func (x *Index) Peek(cluster *Cluster, ref kube.Ref) *Job {
	seen := cluster.observe(ref, observation{})
	x.mu.Lock()
	defer x.mu.Unlock()
	x.noteMark(cluster, ref, seen)
	target := cmp.Or(x.targets.get(ref), &targetRecord{ref: ref})
	job := x.jobFor(cluster, target, seen)
	if job.Snapshot.Namespace != nil {
		return job
	}
	for _, record := range x.dependents(namespaceRef(ref.Member, ref.Namespace), anyNamespaceRef(ref.Member)) {
		if route := record.narrowed[ref.Member]; !target.linkTo(record).IsClaimed && route.Names(ref) {
			job.Snapshot.Claims = append(job.Snapshot.Claims, plan.Claim{Route: route, IsNamed: true})
		}
	}
	return job
}

func (x *Index) jobFor(cluster *Cluster, target *targetRecord, seen observation) *Job {
	ref := target.ref
	memory := target.memory()
	snapshot := plan.Snapshot{
		Cluster: cluster.Cluster, Target: ref, Namespace: cluster.namespaces[ref.Namespace], Object: seen.meta,
		OutOfReach: cluster.outOfReach(ref.Namespace), Memory: memory.Memory,
	}
	for claim := range target.claims() {
		snapshot.Claims = append(snapshot.Claims, plan.Claim{Route: claim.narrowed[ref.Member], IsNamed: claim.IsNamed})
	}
	slices.SortFunc(snapshot.Claims, func(a, b plan.Claim) int { return spec.BySeniority(a.Route, b.Route) })

	switch {
	case seen.foreignMark != nil:
		snapshot.ForeignMark = seen.foreignMark
		isOurs := !cluster.IsHub() && seen.foreignMark.Hub == cluster.HubID
		snapshot.ForeignMarkIsAbandoned = isOurs && x.clusters[seen.foreignMark.Member] == nil
	case target.hasWipedMark(seen):
		snapshot.Mark = owned.Parse(ref, target.markText)
		snapshot.MarkIsWiped = true
	default:
		snapshot.Mark = seen.mark
	}
	if snapshot.Mark != nil {
		snapshot.Holder = x.holderOf(snapshot.Mark.Owner, ref.Member)
	}
	return &Job{
		Snapshot: snapshot, Memory: memory, WasFailing: target.isFailing, SourceChangedAt: target.sourceChangedAt,
		cluster: cluster, events: target.events, ownWrites: target.ownWrites,
	}
}

func (x *Index) holderOf(owner owned.Owner, member string) (holder plan.Holder) {
	if _, keepsCopies := x.retaining[owner]; keepsCopies {
		holder.LastPolicy = new(spec.Keep)
	}
	record := x.routes[owner]
	if record == nil {
		return holder
	}
	holder.Route = record.narrowed[member]
	if holder.Route == nil {
		// The route no longer chooses that member, and so has no destination there.
		holder.Route = record.route().On(member, "")
	}
	return holder
}

// Ending is how a job has ended.
type Ending struct {
	Outcomes plan.Outcomes
	// IsFailing says that the job will be retried with back-off.
	IsFailing bool
	// Disowns says that a mark which has been wiped off the object is to be forgotten.
	Disowns bool
}

// HasChanged reports whether something has happened to a job's target that brings it another job.
func (x *Index) HasChanged(job *Job) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	target := x.targets.get(job.Snapshot.Target)
	return target != nil && (target.events != job.events || target.ownWrites != job.ownWrites)
}

// Finish stores a job's results. Its work reports on the routes that have nothing pending any more.
func (x *Index) Finish(job *Job, ending Ending) (work Work) {
	ref := job.Snapshot.Target
	var seen observation
	if ending.Disowns {
		seen = job.cluster.observe(ref, seen)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.isCurrent(job.cluster) {
		return work
	}
	target := x.targets.getOrAdd(ref)
	target.setMemory(job.Memory)
	target.isFailing = ending.IsFailing
	if !ending.IsFailing && target.sourceChangedAt.Equal(job.SourceChangedAt) {
		target.sourceChangedAt = time.Time{}
	}
	if ending.Disowns && job.cluster.observe(ref, seen).mark == nil {
		x.dropHolder(target)
	}
	// Another job is queued then, and will know better. After a failure, our own write queues none.
	isOutdated := target.events != job.events || target.ownWrites != job.ownWrites && !ending.IsFailing
	if isOutdated {
		return work
	}
	work.Report = x.storeOutcomes(job, target, ending.Outcomes)
	if target.isUnused() {
		x.targets.remove(ref)
	}
	return work
}

// storeOutcomes returns the owners that are concerned, and have no target pending.
func (x *Index) storeOutcomes(job *Job, target *targetRecord, outcomes plan.Outcomes) (settled []owned.Owner) {
	concerned := target.linkedRoutes()
	for owner := range outcomes {
		if record := x.routes[owner]; record != nil && !slices.Contains(concerned, record) {
			concerned = append(concerned, record)
		}
	}
	for _, record := range concerned {
		target.updateLink(record, func(link *Link) {
			link.IsPending = false
			link.Outcome, link.HasOutcome = outcomes[record.owner()]
			link.Outcome.WasAbsent = link.HasOutcome && job.Snapshot.Object == nil
		})
		if record.pending == 0 {
			settled = append(settled, record.owner())
		}
	}
	return settled
}
