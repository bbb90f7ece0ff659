package targets

import (
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
)

// Backlog is the targets of a cluster when work on it begins. Every one needs a job,
// since anything may have happened to it while nobody was watching.
type Backlog struct {
	// Suspects has those that probably need a write, and Others the rest. That is only a guess, which sets their order.
	Suspects, Others []kube.Ref
}

// Backlog leaves remote secrets out.
func (x *Index) Backlog(cluster *Cluster) (backlog Backlog) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for target := range x.targets.onCluster(cluster.Member) {
		switch {
		case spec.IsRemote(target.ref):
		case x.isSuspect(cluster, target):
			backlog.Suspects = append(backlog.Suspects, target.ref)
		default:
			backlog.Others = append(backlog.Others, target.ref)
		}
	}
	return backlog
}

// isSuspect reports whether a target is no copy yet, is no longer wanted, or was written before its route or its source was.
func (x *Index) isSuspect(cluster *Cluster, target *targetRecord) bool {
	if target.holder == nil {
		return true
	}
	record := x.routes[target.holder.owner]
	if !target.linkTo(record).IsClaimed || record.route().Unobserved {
		return true
	}
	// Versions can be compared only within one kind of one cluster.
	source := record.route().Source
	if !cluster.IsHub() || source.Kind != target.ref.Kind {
		return false
	}
	return kube.Newer(cluster.cache.Meta(source).GetVersion(), cluster.cache.Meta(target.ref).GetVersion())
}

// TenantOf returns the namespace whose share a target's first job takes.
func (x *Index) TenantOf(ref kube.Ref) string {
	x.mu.Lock()
	defer x.mu.Unlock()
	target := x.targets.get(ref)
	switch {
	case target == nil:
	case target.holder != nil && target.holder.owner.Namespace != "":
		return target.holder.owner.Namespace
	case len(target.links) > 0 && target.links[0].owner().Namespace != "":
		return target.links[0].owner().Namespace
	}
	return ref.Tenant()
}
