package storetest

import (
	"maps"

	"github.com/prometheus/client_golang/prometheus"

	"keyward.dev/keyward/internal/base/metrics"
)

// CountedAs returns how many of the calls that run makes to a vendor were counted under each result.
func CountedAs(vendor string, run func()) map[string]int {
	before := callsByResult(vendor)
	run()
	counts := callsByResult(vendor)
	for result := range counts {
		counts[result] -= before[result]
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

func callsByResult(vendor string) map[string]int {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.StoreCalls)
	families, err := registry.Gather()
	must(err)
	counts := map[string]int{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			labels := map[string]string{}
			for _, label := range metric.GetLabel() {
				labels[label.GetName()] = label.GetValue()
			}
			if labels["vendor"] == vendor {
				counts[labels["result"]] = int(metric.GetCounter().GetValue())
			}
		}
	}
	return counts
}
