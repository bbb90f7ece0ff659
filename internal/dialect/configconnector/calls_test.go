package configconnector

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keyward.dev/keyward/internal/store/gcp/gcptest"
)

var update = flag.Bool("update", false, "rewrite testdata/calls.txt")

const (
	external   = "secretRef: {external: " + remoteName + "}"
	fromSource = "secretData: {valueFrom: {secretKeyRef: {name: source, key: k}}}"
	follows    = external + ", " + fromSource
	first      = remoteName + "/versions/1"
)

func versionWith(o object) []object {
	o.isVersion = true
	o.name = "v"
	return []object{o}
}

var scenarios = []scenario{
	{name: "a new secret, and a version that its alias waits for", noSecret: true, objects: []object{
		{name: "db", spec: `versionAliases: {live: "1"}`}, {isVersion: true, name: "v", spec: "secretRef: {name: db}, " + fromSource},
	}},
	{name: "a secret is taken over", objects: []object{{name: "db", spec: "labels: {tier: gold}"}}},
	{name: "a secret cannot move", objects: []object{{name: "db", spec: "resourceID: other", recorded: remoteName}}},
	{name: "a namespace that is not served", notServed: true, objects: []object{{name: "db"}}},
	{name: "a version is unchanged", google: "AB", objects: versionWith(object{spec: follows, recorded: first})},
	{name: "the source has changed", google: "B", objects: versionWith(object{spec: follows, recorded: first})},
	{name: "the newest version is borrowed", google: "BA", objects: versionWith(object{spec: follows})},
	{name: "only one of two takes the newest version", google: "A", objects: append(versionWith(object{spec: follows}), object{isVersion: true, name: "w", spec: follows})},
	{name: "an unrecorded version is found", google: "BA", objects: versionWith(object{spec: follows, recorded: first, unrecorded: true})},
	{name: "nothing is added unless the intent is stored", statusRefused: true, objects: versionWith(object{spec: follows})},
	{name: "adding fails", failing: gcptest.AddSecretVersion, objects: versionWith(object{spec: follows})},
	{name: "a new version cannot be described", failing: gcptest.GetSecretVersion, objects: versionWith(object{spec: follows})},
	{name: "the secret was made anew", google: "B", objects: versionWith(object{spec: follows, recorded: first, createTime: `"2020-01-01T00:00:00Z"`})},
	{name: "a version is enabled before it is compared", google: "a", objects: versionWith(object{spec: follows, recorded: first})},
	{name: "a version is disabled", google: "B", objects: versionWith(object{spec: follows + ", enabled: false", recorded: first})},
	{name: "nothing is added while disabled", google: "B", objects: versionWith(object{spec: follows + ", enabled: false", recorded: first, unrecorded: true})},
	{name: "a pinned version is destroyed", google: "-", objects: versionWith(object{spec: external + `, resourceID: "1"`})},
	{name: "a pinned version is missing", objects: versionWith(object{spec: external + `, resourceID: "1"`})},
	{name: "a secret is deleted", objects: []object{{name: "db", recorded: remoteName, deleted: true}}},
	{name: "a secret that another object wants is kept", objects: []object{{name: "db", recorded: remoteName, deleted: true}, {name: "heir", spec: "resourceID: db"}}},
	{name: "a version is destroyed", google: "A", objects: versionWith(object{spec: follows, recorded: first, deleted: true})},
	{name: "destroying fails", google: "A", failing: gcptest.DestroySecretVersion, objects: versionWith(object{spec: follows, recorded: first, deleted: true})},
	{name: "uninstalling deletes nothing", google: "A", noCRD: true, objects: versionWith(object{spec: follows, recorded: first, deleted: true})},
	{name: "a borrowed version is kept", google: "A", objects: versionWith(object{spec: follows, recorded: first, deleted: true, annotations: borrowedAnnotation + `: "1"`})},
}

// The order of calls is what keeps a crash from losing or repeating a version, so it is pinned.
func TestCallsAndFindings(t *testing.T) {
	var got []string
	for _, s := range scenarios {
		w := newWorld(t, s)
		got = slices.Concat(got, []string{"# " + s.name}, w.dryRun(), w.runJobs(), []string{""})
	}
	const file = "testdata/calls.txt"
	if *update {
		if err := os.WriteFile(file, []byte(strings.Join(got, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.Split(string(want), "\n"), got); diff != "" {
		t.Errorf("if this is intended, run the test with -update (-want +got):\n%s", diff)
	}
}
