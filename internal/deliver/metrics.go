package deliver

import (
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/kube"
)

// CollectMetrics counts the targets by state.
func (e *Engine) CollectMetrics(scrape metrics.Scrape) {
	for _, owner := range e.index.Owners() {
		add := func(counts status.Counts) {
			for labels, count := range counts {
				scrape.Add(metrics.Targets, count, owner.Dialect, labels.Destination, labels.State)
			}
		}
		if progress, found := e.index.Progress(owner); found {
			add(status.Count(progress, e.index.Links(owner), func() []kube.Ref { return e.index.Copies(owner) }))
		}
		e.withHistory(owner, func(h *history) { add(h.missing) })
	}
}
