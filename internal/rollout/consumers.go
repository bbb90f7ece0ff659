package rollout

import (
	"slices"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/progress"
)

// consumersOf asks only the engine's memory.
func (e *Engine) consumersOf(object kube.Ref) progress.Consumers {
	c := progress.Consumers{Known: true, Lagging: map[kube.Ref]string{}, Holding: map[kube.Ref]string{}}
	version := e.Objects.Meta(object).GetVersion()
	for _, ref := range e.inputs.Dependents(object) {
		switch p, isRestarted := e.progressOf(ref); {
		case !isRestarted:
		case slices.Contains(p.Behind, object):
			c.Lagging[ref] = string(p.Lag)
		case p.Versions == nil || p.Versions[object] != version:
			c.Known = false
		}
	}

	all, sight := e.pods.InNamespace(object.Namespace)
	switch {
	case !e.metadata.Complete():
		c.Obstacle = "workloads" + e.onMember() + " that Keyward may not list"
	case sight == pods.Failing:
		c.Obstacle = "pods" + e.onMember() + " that cannot be listed at the moment"
	}
	if sight == pods.Forbidden {
		c.Unchecked = "Keyward cannot see pods" + e.onMember() + ", as it lacks the right to list and watch them"
	}
	if len(all) > 0 {
		e.addPods(&c, object, all)
	}
	return c
}

func (e *Engine) addPods(c *progress.Consumers, object kube.Ref, all []*pods.Pod) {
	judge := pods.Judge{
		Content: e.cachedContent(object),
		Now:     e.Clock.Now(),
		RecordOf: func(ref kube.Ref) pods.Record {
			p, _ := e.progressOf(ref)
			return p.Record
		},
	}
	for _, group := range judge.Groups(all) {
		ref := group.Workload
		_, isRestarted := e.progressOf(ref)
		draining, _ := group.Split()
		switch {
		case len(group.Holders) == 0:
		case c.Lagging[ref] != "":
			c.Lagging[ref] += ", with the former value in " + group.Pods()
		case isRestarted && len(draining.Holders) > 0:
			// It has been scaled down, or someone else has restarted it.
			c.Lagging[ref] = string(plan.Draining) + ", with the former value in " + group.Pods()
		default:
			c.Holding[ref] = group.Describe()
		}
	}
}

func (e *Engine) cachedContent(object kube.Ref) pods.Content {
	digest := e.Objects.CachedDigest(object)
	meta, err := e.Objects.Known(object)
	isAbsent := meta == nil && err == nil
	if digest == nil && !isAbsent {
		return pods.Unread(object)
	}
	return pods.ContentOf(object, digest)
}

func (e *Engine) onMember() string {
	if e.Member == "" {
		return ""
	}
	return " on member " + e.Member
}
