package bench

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withoutStreamingLists is on etcd 3.4, which cannot serve them.
const withoutStreamingLists = "1.34.3"

func BenchmarkMemoryAmongUnrelatedSecrets(b *testing.B) {
	for _, release := range sized([]string{"", withoutStreamingLists}, []string{""}) {
		b.Run(cmp.Or(release, "default"), func(b *testing.B) {
			const teams, size = 10, 20 * kib
			r := newRigFor(b, release, "all,externalsecrets,reloader")
			r.teams(teams)
			r.admin.each(b, sized(10000, 20), func(ctx context.Context, c client.Client, i int) error {
				unrelated := secret(team(i%teams), fmt.Sprint("unrelated-", i), random(size), nil)
				if i%4 == 0 {
					unrelated.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: strings.Repeat("x", size)}
				}
				return c.Create(ctx, unrelated)
			})
			must(b, r.admin[0].Create(b.Context(), secret("data", "db", random(kib), nil)))
			r.apply(delivery("db", "{namespaces: {names: [team-0]}}"))
			o := r.observe(secrets, "metadata.name=db")

			var peaks []float64
			for range sized(5, 1) {
				r.stop()
				r.start()
				var value []byte
				o.time(1, isCopy, func() { value, _ = r.change("db") })
				r.settle()
				r.verify(1, "db", value)
				_, peak := r.resident()
				peaks = append(peaks, peak)
			}
			target(b, percentile(peaks, 100), "peak-MiB", 100)
			b.ReportMetric(r.liveHeap(), "heap-MiB")
		})
	}
}

func BenchmarkMemoryByCopySize(b *testing.B) {
	var small float64
	for _, size := range []int{1, 100} {
		b.Run(fmt.Sprint(size, "KiB"), func(b *testing.B) {
			r, _ := shared(b, sharings[0], sized(10000, 20), size*kib)
			settled, peak := r.settledMemory()
			b.ReportMetric(settled, "settled-MiB")
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(r.liveHeap(), "heap-MiB")
			if size == 1 {
				small = settled
			} else if small > 0 {
				target(b, settled/small, "x-1KiB", 1.2)
			}
		})
	}
}

// settledMemory waits until Go has collected of its own accord, as it does after two idle
// minutes, and has given back what it will.
func (r *rig) settledMemory() (settled, peak float64) {
	r.b.Helper()
	const collections = "go_gc_duration_seconds_count"
	before := r.gauges().sum(collections)
	r.await(sized(10*time.Second, 0), func(context.Context) error {
		last := settled
		if settled, peak = r.resident(); !testing.Short() && (r.gauges().sum(collections) == before || settled < last-1) {
			return fmt.Errorf("its memory has not settled, at %.0f MiB", settled)
		}
		return nil
	})
	return settled, peak
}
