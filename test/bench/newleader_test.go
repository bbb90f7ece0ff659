package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/test/testbed"
)

// spread is so many sources, each with a copy in so many namespaces.
type spread struct{ sources, namespaces int }

func (s spread) copies() int { return s.sources * s.namespaces }

func sourceName(i int) string { return fmt.Sprint("source-", i) }

// takeovers is a rig with leader election, and what its new leaders have cost.
type takeovers struct {
	*rig
	spread
	// probe watches the one copy of one more source.
	probe *observer
	// value is what the copies of the first source must hold.
	value []byte

	peaks, calls    []float64
	changes, checks []time.Duration
}

func BenchmarkNewLeader(b *testing.B) {
	size := sized(spread{sources: 100, namespaces: 1000}, spread{sources: 2, namespaces: 20})
	r := &takeovers{rig: newRig(b), spread: size, value: random(kib)}
	r.flags = nil
	r.teams(size.namespaces)
	must(b, r.admin[0].Create(b.Context(), secret("data", sourceName(0), r.value, nil)))
	deliveries := []string{delivery(sourceName(0), `{namespaces: {names: ["team-*"]}}`)}
	for i := 1; i < size.sources; i++ {
		must(b, r.admin[0].Create(b.Context(), secret("data", sourceName(i), random(kib), nil)))
		deliveries = append(deliveries, delivery(sourceName(i), `{namespaces: {names: ["team-*"]}}`))
	}
	must(b, r.admin[0].Create(b.Context(), secret("data", "probe", random(kib), nil)))
	r.apply(delivery("probe", "{namespaces: {names: [team-0]}}"))
	r.start()
	r.awaitReady("--namespace=data", "secretdelivery/probe")
	r.probe = r.observe(secrets, "metadata.name=probe")
	_, withoutCopies := r.resident()

	begun := time.Now()
	r.apply(strings.Join(deliveries, "---\n"))
	r.awaitReady("--namespace=data", "secretdeliveries", "--all")
	b.ReportMetric(time.Since(begun).Seconds(), "first-delivery-s")
	r.settle()
	_, peak := r.resident()
	target(b, peak, "first-delivery-peak-MiB", 512)

	for range sized(3, 1) {
		r.restart()
		r.failOver()
	}
	peak = percentile(r.peaks, 100)
	target(b, peak, "peak-MiB", 512)
	target(b, (peak-withoutCopies)*kib/float64(size.copies()), "KiB/copy", 4)
	b.ReportMetric(r.liveHeap(), "heap-MiB")
	bound(b, percentile(r.calls, 100), "calls/copy", 0, sized(0.05, 10))
	target(b, milliseconds(percentile(r.changes, 100)), "change-ms", 1000)
	b.ReportMetric(percentile(r.checks, 100).Seconds(), "all-checked-s")
	b.Logf("after each restart and failover in turn: peaks %.0f MiB, changes %v, all checked %v", r.peaks, rounded(r.changes), rounded(r.checks))
}

func (r *takeovers) restart() {
	r.stop()
	r.editACopy()
	r.launchWithNewLog()
	r.measureNewLeader(0)
}

func (r *takeovers) failOver() {
	leader := r.controller
	r.b.Cleanup(leader.Kill)
	r.profiles = testbed.FreeAddress()
	r.launchWithNewLog()
	before := r.gauges().calls(r.Config)
	must(r.b, leader.Stop())
	r.editACopy()
	r.measureNewLeader(before)
}

func (r *takeovers) launchWithNewLog() {
	must(r.b, os.Remove(r.path("keyward.log")))
	r.launch()
}

// editACopy leaves the copy's mark as it is, so only its content shows the edit.
func (r *takeovers) editACopy() {
	must(r.b, write(r.b.Context(), r.admin[0], secret(team(r.namespaces-1), sourceName(0), random(kib), nil)))
}

// measureNewLeader changes a source as soon as the controller leads, and then waits until it has checked every copy.
func (r *takeovers) measureNewLeader(callsBefore float64) {
	r.await(5*time.Millisecond, func(context.Context) error {
		log, err := os.ReadFile(r.path("keyward.log"))
		if err == nil && !strings.Contains(string(log), "Leading") {
			return errors.New("the controller is not leading")
		}
		return err
	})
	begun := time.Now()
	var value []byte
	r.changes = append(r.changes, r.probe.time(1, isCopy, func() { value, _ = r.change("probe") }))
	r.verify(1, "probe", value)

	r.await(quiet, func(context.Context) error {
		if done := r.gauges().sum("workqueue_work_duration_seconds_count", `name="targets"`); done < float64(r.copies()) {
			return fmt.Errorf("only %.0f copies have been checked", done)
		}
		return nil
	})
	r.checks = append(r.checks, time.Since(begun))
	r.settle()
	r.calls = append(r.calls, (r.gauges().calls(r.Config)-callsBefore)/float64(r.copies()))
	_, peak := r.resident()
	r.peaks = append(r.peaks, peak)
	r.verify(r.namespaces, sourceName(0), r.value)
}
