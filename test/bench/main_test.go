// Package bench measures the real binary, as its own process, against a plain
// client that makes the same writes. docs/reference/performance.md has the method.
// With -short the sizes are tiny, which only shows that the benchmarks work.
package bench

import (
	"slices"
	"testing"
	"time"

	"keyward.dev/keyward/test/harness"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func sized[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// target reports a figure, and says so if it is over its limit. That fails
// nothing, since a busy machine can be the cause.
func target(b *testing.B, figure float64, unit string, limit float64) {
	b.Helper()
	if b.ReportMetric(figure, unit); figure > limit && !testing.Short() {
		b.Logf("MISSED: %.3g %s, and the target is %g", figure, unit, limit)
	}
}

// bound is target for a count, which no machine's load changes.
func bound(b *testing.B, count float64, unit string, least, most float64) {
	b.Helper()
	if b.ReportMetric(count, unit); count < least || count > most {
		b.Errorf("%.4g %s, and it must be from %g to %g", count, unit, least, most)
	}
}

func percentile[T time.Duration | float64](samples []T, p int) T {
	return slices.Sorted(slices.Values(samples))[(len(samples)*p+99)/100-1]
}

func median[T time.Duration | float64](samples []T) T { return percentile(samples, 50) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// race runs the same work by Keyward and by the plain client, each first in turn.
// The controller is stopped for the plain client, which so has the machine to itself.
func (r *rig) race(pairs int, limit float64, keyward, plain func() time.Duration) {
	r.b.Helper()
	var ours, baseline []time.Duration
	for turn := range 2 * pairs {
		if turn%4 == 0 || turn%4 == 3 {
			r.start()
			ours = append(ours, keyward())
		} else {
			r.stop()
			baseline = append(baseline, plain())
		}
	}
	r.b.Logf("Keyward %v, baseline %v", rounded(ours), rounded(baseline))
	r.b.ReportMetric(milliseconds(median(ours)), "keyward-ms")
	r.b.ReportMetric(milliseconds(median(baseline)), "baseline-ms")
	target(r.b, median(ours).Seconds()/median(baseline).Seconds(), "x-baseline", limit)
}

func rounded(samples []time.Duration) (round []time.Duration) {
	for _, d := range samples {
		round = append(round, d.Round(time.Millisecond))
	}
	return round
}
