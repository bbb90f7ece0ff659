package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func BenchmarkRepair(b *testing.B) {
	teams, edits, editsMeanwhile := sized(10000, 20), sized(500, 5), sized(20, 1)
	r, fanOut := shared(b, sharings[0], teams, kib)

	// Each edit is of another copy, since one that is edited again and again is left for a while.
	var names []string
	for i := range edits + editsMeanwhile {
		names = append(names, team(i))
	}
	value := random(kib)
	must(b, r.admin[0].Create(b.Context(), secret("data", "other", value, nil)))
	must(b, r.admin[0].Create(b.Context(), secret("data", "plain", value, nil)))
	r.apply(delivery("other", fmt.Sprintf("{namespaces: {names: [%s]}}", strings.Join(names, ", "))))
	r.awaitReady("--namespace=data", "secretdelivery/other")
	r.settle()
	o, events := r.observe(secrets, "metadata.name=other"), r.observe(corev1.SchemeGroupVersion.WithResource("events"), "reason=Repaired")

	// repair times from the answer to an edit until the watch shows the write after it.
	repair := func(i int) time.Duration {
		var writes int
		var edit time.Duration
		both := o.time(1, func(*metav1.PartialObjectMetadata) bool { writes++; return writes == 2 }, func() {
			start := time.Now()
			must(b, write(b.Context(), r.admin[0], secret(team(i), "other", random(kib), nil)))
			edit = time.Since(start)
		})
		return both - edit
	}

	const inARow = 10
	var writes, idle, meanwhile []time.Duration
	for i := range edits {
		if i%inARow == 0 {
			start := time.Now()
			for range inARow {
				must(b, write(b.Context(), r.plain[0], secret("data", "plain", random(kib), nil)))
			}
			writes = append(writes, time.Since(start)/inARow)
		}
		// The Event that tells of a repair is the last of it, and then the controller is idle again.
		events.time(1, anything, func() { idle = append(idle, repair(i)) })
	}
	b.ReportMetric(milliseconds(median(writes)), "write-ms")
	b.ReportMetric(milliseconds(median(idle)), "p50-ms")
	b.ReportMetric(milliseconds(percentile(idle, 99)), "p99-ms")
	target(b, percentile(idle, 99).Seconds()/median(writes).Seconds(), "p99-writes", 10)

	var editing time.Duration
	took := fanOut.time(teams, isCopy, func() {
		start := time.Now()
		r.change("db")
		for i := range editsMeanwhile {
			meanwhile = append(meanwhile, repair(edits+i))
		}
		editing = time.Since(start)
	})
	b.ReportMetric(milliseconds(median(meanwhile)), "busy-p50-ms")
	b.ReportMetric(milliseconds(percentile(meanwhile, 100)), "busy-max-ms")
	b.ReportMetric(milliseconds(took), "fan-out-ms")
	// Below 1, all the repairs in turn were done before the fan-out was.
	target(b, editing.Seconds()/took.Seconds(), "of-fan-out", 1)
	r.verify(len(names), "other", value)
}
