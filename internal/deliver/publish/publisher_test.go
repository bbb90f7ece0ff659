package publish

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/kubetest"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestEachJobMakesOnlyTheCallsThatItNeeds(t *testing.T) {
	vault := &storetest.InMemory{}
	calls := 0
	remote := pool.RemoteSecret{Store: pool.Store{Name: "vault"}, Key: "db", Connect: func(context.Context) (store.Client, error) {
		calls++
		return vault, nil
	}}
	hub := kubetest.NewServer(t).Watch(t.Context(), kube.Options{})
	lineage := &owned.Lineage{Meta: hub.Meta}
	index := targets.NewIndex(hub, lineage)
	clock := clocktesting.NewFakePassiveClock(time.Unix(1e9, 0))
	password := "first"
	publisher := New(Config{
		Index: index, Lineage: lineage, Clock: clock, ClusterID: func() string { return "hub" }, NoteBehind: func(owned.Owner) {},
		Supply: func(context.Context, *spec.Route) plan.Supply {
			return plan.Supply{Content: &owned.Content{Data: sensitive.Data{"password": sensitive.FromString(password)}}}
		},
		Finish: func(job *targets.Job, ending targets.Ending) { index.Finish(job, ending) },
	})
	owner := owned.API{Dialect: "test", Kind: "Delivery"}.Owner("data", "d")
	setRoute := func(change func(*spec.Route, *spec.Publication)) func() {
		return func() {
			route := &spec.Route{Instance: owned.Instance{Owner: owner}, Publications: []spec.Publication{{Remote: remote, Raw: "password", Interval: time.Hour}}}
			change(route, &route.Publications[0])
			index.SetRoute(route)
		}
	}
	plain := setRoute(func(*spec.Route, *spec.Publication) {})
	withdrawn := setRoute(func(_ *spec.Route, p *spec.Publication) { p.Withdraw = true })
	pass := func(d time.Duration) func() { return func() { clock.SetTime(clock.Now().Add(d)) } }

	for _, step := range []struct {
		name   string
		happen func()
		want   string
	}{
		{"its deletion is not recorded", setRoute(func(_ *spec.Route, p *spec.Publication) { p.Unrecorded = true }), "called [] Progressing"},
		{"the store is refused", setRoute(func(_ *spec.Route, p *spec.Publication) { p.Remote.Refusal = problem.Wait(problem.NoConsent, "no") }), "[] NoConsent"},
		{"the key is missing", setRoute(func(_ *spec.Route, p *spec.Publication) { p.Raw = "token" }), "[] KeyMissing"},
		{"all is well", plain, "called [first]"},
		{"someone overwrites it", func() { vault.Put("db", "drift") }, "[first drift]"},
		{"its check is due", pass(2 * time.Hour), "called [first drift first]"},
		{"it is suspended", setRoute(func(r *spec.Route, _ *spec.Publication) { r.Suspended = true }), "[first drift first]"},
		{"the source changes", func() { password = "second" }, "called [first drift first] Suspended"},
		{"it is resumed", plain, "called [first drift first second]"},
		{"it is withdrawn", withdrawn, "called []"},
		{"nothing happens", func() {}, "[]"},
		{"it is withdrawn, and not found", withdrawn, "called [] Progressing"},
		{"no replica can lag any more", pass(store.MaxLag), "called []"},
	} {
		step.happen()
		calls = 0
		_ = publisher.reconcile(t.Context(), remote.Ref()) // The outcome has the error too.
		got := strings.Repeat("called ", calls) + fmt.Sprint(vault.Versions("db"))
		if cause := index.Link(owner, remote.Ref()).Outcome.Problem; cause != nil {
			got += " " + string(cause.Reason)
		}
		if got != step.want {
			t.Errorf("%s: got %q, want %q", step.name, got, step.want)
		}
	}
}

func TestWhoMayTakeOverARecord(t *testing.T) {
	through := func(store string) spec.Publication {
		return spec.Publication{Remote: pool.RemoteSecret{Store: pool.Store{Name: store}, Key: "db"}}
	}
	route := &spec.Route{Publications: []spec.Publication{through("new"), through("kept")}}
	stranger := &spec.Route{Instance: owned.Instance{Owner: owned.Owner{Name: "stranger"}}}
	type record struct {
		cluster string
		route   *spec.Route
		store   string
	}
	for name, test := range map[string]struct {
		recorded record
		adopt    bool
		last     string
		want     bool
	}{
		"a store that the route has left":    {recorded: record{"hub", route, "old"}, want: true},
		"a store that it still uses":         {recorded: record{"hub", route, "kept"}},
		"another owner":                      {recorded: record{"hub", stranger, "new"}, adopt: true},
		"another cluster":                    {recorded: record{"former", route, "new"}},
		"another cluster, adopted":           {recorded: record{"former", route, "new"}, adopt: true, want: true},
		"another cluster that took it again": {recorded: record{"former", route, "new"}, adopt: true, last: "3"},
	} {
		publication := through("new")
		publication.Adopt = test.adopt
		publication.Last = test.last
		for _, isAbbreviated := range []bool{false, true} {
			recorded := signing{test.recorded.cluster, test.recorded.route, isAbbreviated}.signerOf(through(test.recorded.store))
			if got := (signing{"hub", route, isAbbreviated}).succeeds(publication, recorded.String()); got != test.want {
				t.Errorf("%s, abbreviated %t: got %t", name, isAbbreviated, got)
			}
		}
	}
}
