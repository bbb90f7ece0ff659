package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout/plan"
	"keyward.dev/keyward/internal/rollout/pods"
	"keyward.dev/keyward/internal/rollout/workload"
)

// workloadEntries describes the workloads that are restarted, and any other whose pods may have a former value.
func (v *Inventory) workloadEntries(ctx context.Context, namespaces []string) (entries []Entry, err error) {
	if v.Restarts == nil {
		return nil, nil
	}
	c, err := v.consumersOn(ctx, "", namespaces, false)
	if err != nil {
		return nil, err
	}
	c.missHiddenPods()
	c.prefetch(ctx, c.isOurs)
	byWorkload := map[kube.Ref]*Entry{}
	for _, w := range c.workloads {
		entry, err := c.entryFor(ctx, w)
		if err != nil {
			return nil, err
		}
		if entry != nil {
			byWorkload[w.Ref] = entry
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(c.pods)) {
		for _, object := range pods.ObjectsReadBy(c.pods[namespace]) {
			c.addHolders(ctx, byWorkload, object)
		}
	}
	for _, entry := range byWorkload {
		entries = append(entries, *entry)
	}
	return entries, nil
}

func (c *consumers) newEntry(ref kube.Ref) *Entry {
	api := owned.API{Dialect: c.Dialects[0].Name, Kind: string(ref.Kind)}
	if c.snapshots[ref].Request.Covers {
		api.Dialect = c.Host.RestartDialect.Name()
	}
	return &Entry{Owner: api.Owner(ref.Namespace, ref.Name), State: Ready}
}

// entryFor returns nil for a workload that is not restarted and needs no warning.
func (c *consumers) entryFor(ctx context.Context, w *workload.Workload) (*Entry, error) {
	entry := c.newEntry(w.Ref)
	entry.Created = w.GetCreationTimestamp().UTC()
	warnings := slices.Concat(c.checkWorkload(w), c.snapshots[w.Ref].Request.Warnings)
	if !c.isRestarted(w.Ref) {
		if len(warnings) == 0 {
			return nil, nil
		}
		entry.set(Ready, joinWarnings(warnings))
		return entry, nil
	}
	state, message, err := c.stateWithCopies(ctx, w, c.decide(ctx, w.Ref, nil).Status)
	if err != nil {
		return nil, err
	}
	entry.State = readinessOf(state)
	entry.Message = message
	if _, invalid := workload.OptsIn(w.GetAnnotations()); invalid != nil {
		entry.State = NotReady
		entry.Message = fmt.Sprintf(`%s is neither "true" nor "false"`, v1alpha1.AnnotationRestart)
	}
	_, doubts := plan.Predecessors(w.Ref, neighbours{c})
	entry.addWarning(joinWarnings(append(warnings, doubts...)))
	return entry, nil
}

// addHolders warns of the pods that may have a former value of an object that Keyward writes or follows.
// A warning leaves the state as it is, because nothing that the workload has asked for has failed.
func (c *consumers) addHolders(ctx context.Context, entries map[kube.Ref]*Entry, object kube.Ref) {
	isOurs := c.isOurs(object)
	isFollowedBy := func(w *workload.Workload) bool { return c.isRestartedFor(w.Ref, object) }
	if !isOurs && !slices.ContainsFunc(c.workloads, isFollowedBy) {
		return
	}
	for _, group := range c.groupsReading(ctx, object) {
		ref := group.Workload
		isFollowed := c.isRestartedFor(ref, object)
		if len(group.Holders) == 0 || !isOurs && !isFollowed {
			continue
		}
		if entries[ref] == nil {
			entries[ref] = c.newEntry(ref)
			entries[ref].Created = group.Created
		}
		description := group.Describe()
		if isFollowed && c.decide(ctx, ref, &object).Progress.IsPending {
			description = "has the former value in " + group.Pods()
		}
		entries[ref].addWarning(problem.Wait(problem.FormerValue, "of %s %s, it %s", object.Kind, object.Name, description))
		entries[ref].Pods = append(entries[ref].Pods, group.Holders...)
	}
}

// isOurs reports whether Keyward writes an object.
func (c *consumers) isOurs(object kube.Ref) bool {
	return len(owned.Producers(c.objects.Meta(object))) > 0 || c.Host.Deliver.MarkOf(object) != nil
}

func readinessOf(state workload.State) State {
	switch state {
	case workload.Behind, workload.Stuck:
		return NotReady
	case workload.Unknown:
		return Unknown
	default:
		return Ready
	}
}

// neighbours gives the benefit of the doubt to whatever the command has not listed. The controller's Events tell of that.
type neighbours struct{ *consumers }

func (n neighbours) Annotations(ref kube.Ref) (annotations map[string]string, isRestarted bool) {
	if !n.isRestarted(ref) {
		return nil, !isAmong(n.namespaces, ref.Namespace)
	}
	return n.snapshots[ref].Workload.GetAnnotations(), true
}

func (neighbours) ShareASource(_, _ kube.Ref) bool { return true }
