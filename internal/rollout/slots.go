package rollout

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
)

// admit gives a workload a slot, or a place in the line for one. It returns when to ask again, or zero.
func (e *Engine) admit(ref kube.Ref, now time.Time) (retry time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.slots, func(_ kube.Ref, until time.Time) bool { return !now.Before(until) })
	if until, holds := e.slots[ref]; holds || e.Limit == 0 || len(e.slots) < e.Limit {
		e.slots[ref] = cmp.Or(until, now.Add(e.Timeout))
		delete(e.queued, ref)
		return time.Time{}
	}
	if _, waiting := e.queued[ref]; !waiting {
		e.queued[ref] = now
	}
	return slices.MinFunc(slices.Collect(maps.Values(e.slots)), time.Time.Compare)
}

func (e *Engine) leaveLine(ref kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.queued, ref)
}

// release frees a workload's slot. Those that have waited longest are woken first.
func (e *Engine) release(ref kube.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, held := e.slots[ref]; held {
		delete(e.slots, ref)
		e.queue.Add(queue.Prompt, slices.SortedFunc(maps.Keys(e.queued), func(a, b kube.Ref) int { return e.queued[a].Compare(e.queued[b]) })...)
	}
}
