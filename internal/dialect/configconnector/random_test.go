package configconnector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomScenario(r *rand.Rand) scenario {
	s := scenario{noSecret: r.IntN(8) == 0, noCRD: r.IntN(10) == 0, notServed: r.IntN(20) == 0}
	for range r.IntN(4) {
		s.google += pick(r, "A", "A", "B", "a", "b", "-")
	}
	if r.IntN(4) > 0 {
		s.objects = []object{{name: "db", spec: pick(r, "", "", "labels: {a: b}", `versionAliases: {live: "2"}`, "ttl: soon"), recorded: pick(r, "", remoteName), deleted: r.IntN(6) == 0}}
	}
	for i := range 1 + r.IntN(2) {
		s.objects = append(s.objects, object{
			isVersion: true, name: fmt.Sprint("v", i),
			spec: pick(r, external, "secretRef: {name: db}") + ", " +
				pick(r, fromSource, fromSource, "secretData: {value: B}", `resourceID: "1"`, fromSource+`, resourceID: "2"`, "secretData: {}") +
				pick(r, "", "", "", ", enabled: false") + pick(r, "", "", "", ", deletionPolicy: DISABLE", ", deletionPolicy: ABANDON", ", deletionPolicy: odd"),
			annotations: pick(r, "", "", "", "", borrowedAnnotation+`: "1"`, deletionAnnotation+": abandon"),
			recorded:    pick(r, "", first, first, remoteName+"/versions/2"),
			createTime:  pick(r, "", "", "", "", `"2020-01-01T00:00:00Z"`),
			unrecorded:  r.IntN(4) == 0, deleted: r.IntN(4) == 0,
		})
	}
	return s
}

func TestADryRunWritesNothingAndJobsSettle(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newWorld(t, randomScenario(rand.New(rand.NewPCG(seed, 0))))
			w.dryRun()
			// Two objects that disagree on whether one version is enabled never settle, so only one is run.
			last := slices.IndexFunc(w.objects, func(o object) bool { return o.isVersion })
			w.objects = w.objects[:last+1]
			w.runJobs()
			w.runJobs()
			if calls := w.runJobs(); slices.ContainsFunc(calls, isWrite) {
				t.Errorf("%+v has not settled: %q", w.scenario, calls)
			}
		})
	}
}
