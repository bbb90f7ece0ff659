package deliver

import (
	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/deliver/status"
)

// CollectMetrics counts the targets by state.
func (e *Engine) CollectMetrics(scrape metrics.Scrape) {
	for _, owner := range e.index.Owners() {
		add := func(counts status.Counts) {
			for labels, count := range counts {
				scrape.Add(metrics.Targets, count, owner.Dialect, labels.Destination, labels.State)
			}
		}
		if state, found := e.index.State(owner); found {
			add(status.Count(state))
		}
		e.withHistory(owner, func(h *history) { add(h.missing) })
	}
}
