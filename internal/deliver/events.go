package deliver

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

// bulkSize is the number of targets from which a change yields to smaller ones.
const bulkSize = 32

// SetNamespace says that a namespace has come or changed, or gone if it is nil.
// The engine keeps the pointer, and does not change what it points to.
func (e *Engine) SetNamespace(name string, namespace *corev1.Namespace) {
	e.schedule(e.index.SetNamespace(e.index.Hub(), name, namespace))
}

func (e *Engine) hubObjectChanged(change kube.Change) {
	e.targetChanged(e.hub, change)

	work := e.index.SourceChanged(change.Ref, time.Now())
	for _, owner := range work.Report {
		e.noteChange(e.index.Route(owner))
	}
	e.schedule(work)

	if change.Kind == kube.ServiceAccount {
		attached := e.accounts.Observe(change.Ref)
		toAttach := e.index.Find("", change.Namespace, func(target targets.Neighbour) bool {
			return target.IsClaimedBy(func(route *Route) bool { return route.MayAttach(target.Ref) })
		})
		e.schedule(e.index.Touch(append(attached, toAttach...), change.Own))
	}
}

func (e *Engine) memberObjectChanged(member *cluster, change kube.Change) {
	e.targetChanged(member, change)

	// A token waits for its ServiceAccount to come, and a ServiceAccount for its tokens to go.
	var waitsForChange func(targets.Neighbour) bool
	switch {
	case change.Kind == kube.ServiceAccount:
		waitsForChange = func(target targets.Neighbour) bool {
			return target.Kind == kube.Secret && target.IsClaimedBy(func(route *Route) bool { return route.Scope.Account == change.Name })
		}
	case change.Kind == kube.Secret && member.api.Meta(change.Ref) == nil:
		waitsForChange = func(target targets.Neighbour) bool { return target.Kind == kube.ServiceAccount }
	default:
		return
	}
	// Even our own write counts here, as it comes from another target's job.
	e.schedule(e.index.Touch(e.index.Find(change.Member, change.Namespace, waitsForChange), false))
}

func (e *Engine) targetChanged(c *cluster, change kube.Change) {
	work := e.index.TargetChanged(c.Cluster, change)
	if len(work.Targets) == 0 && c.api.Interrupted(change.Ref) {
		// A replacement that was cut short is completed, even if nothing wants the object any more.
		addJob(c.jobs, queue.Prompt, work, change.Ref)
	}
	e.retention.ObjectChanged(change.Ref)
	e.schedule(work)
}

// quotaChanged retries the targets that the quota of a namespace may have refused.
func (e *Engine) quotaChanged(namespace string) {
	e.hub.jobs.Add(queue.Retry, e.index.Find("", namespace, func(target targets.Neighbour) bool { return target.IsFailing })...)
}

func (e *Engine) schedule(work targets.Work) {
	if len(work.Targets) >= bulkSize {
		e.enqueue(queue.Bulk, work)
	} else {
		e.enqueue(queue.Prompt, work)
	}
	e.translations.Add(queue.Prompt, work.Translate...)
	for _, owner := range work.Report {
		e.reports.AddAfter(reportDebounce, owner)
	}
}

func (e *Engine) enqueue(priority queue.Priority, work targets.Work) {
	for _, target := range work.Targets {
		if jobs := e.queueOf(target); jobs != nil {
			addJob(jobs, priority, work, target)
		}
	}
}

func addJob(jobs *queue.Queue[kube.Ref], priority queue.Priority, work targets.Work, target kube.Ref) {
	if work.IsOwnWrite {
		jobs.AddUnlessBackingOff(priority, target)
	} else {
		jobs.AddFor(cmp.Or(work.Tenant, target.Tenant()), priority, target)
	}
}

// queueOf returns nil for a target on a member that cannot be seen, and for one that the backlog will bring.
func (e *Engine) queueOf(target kube.Ref) *queue.Queue[kube.Ref] {
	if spec.IsRemote(target) {
		return e.publisher.Queue
	}
	if c := e.clusterOf(target); c != nil && c.hasBegun.Load() {
		return c.jobs
	}
	return nil
}
