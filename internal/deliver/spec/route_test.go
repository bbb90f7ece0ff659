package spec

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

func everywhere(*corev1.Namespace) bool { return true }

func TestTheTargetsOfARoute(t *testing.T) {
	for name, test := range map[string]struct {
		destinations []Destination
		namespace    string
		want         string
	}{
		"named":                    {[]Destination{{Name: "db", Named: []string{"shop"}}}, "shop", "map[Secret shop/db:true]"},
		"not named":                {[]Destination{{Name: "db", Named: []string{"shop"}}}, "blog", "map[]"},
		"named, and also matched":  {[]Destination{{Name: "db", Named: []string{"shop"}}, {Name: "db", Matches: everywhere}}, "shop", "map[Secret shop/db:true]"},
		"the source is no target":  {[]Destination{{Name: "db", Matches: everywhere}, {Name: "copy", Matches: everywhere}}, "data", "map[Secret data/copy:false]"},
		"a token needs an account": {[]Destination{{Name: "db", Named: []string{"shop"}, Mint: true}}, "shop", "map[Secret shop/db:true ServiceAccount shop/robot:false]"},
	} {
		route := &Route{Source: kube.SecretRef("data", "db"), Destinations: test.destinations, Scope: Scope{Account: "robot"}}
		if got := fmt.Sprint(route.TargetsIn(NewNamespace(test.namespace))); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestACopyThatIsNamedTwiceCountsOnce(t *testing.T) {
	route := &Route{Destinations: []Destination{
		{Name: "db", Named: []string{"b", "a", "b"}, Attach: glob.List{"builder"}},
		{Name: "db", Named: []string{"a"}, Attach: glob.List{"deployer"}},
		{Name: "other", Named: []string{"a"}},
	}}
	copies := slices.Collect(route.NamedCopies())
	selection := route.NamedTargetsIn(func(string) bool { return true })
	if len(copies) != 3 || len(selection) != 3 || slices.ContainsFunc(copies, func(ref kube.Ref) bool { return !selection[ref] || !route.Names(ref) }) {
		t.Errorf("got %v and %v", copies, selection)
	}
	if got := fmt.Sprint(route.AttachmentsOf(kube.Ref{Namespace: "a", Name: "db"}, NewNamespace("a"))); got != "[builder deployer]" {
		t.Errorf("it is attached to %s", got)
	}
}

func TestARouteIsNarrowedToAMember(t *testing.T) {
	minted := kube.Ref{Kind: kube.Secret, Namespace: "shop", Name: "db", Member: "edge"}
	route := &Route{
		Source:       kube.SecretRef("data", "db"),
		Destinations: []Destination{{Name: "db-edge", Named: []string{"data"}, Collect: minted}},
		Members:      map[string]MemberDestination{"edge": {Paused: true, Destinations: []Destination{{Name: "db", Named: []string{"shop"}, Mint: true}}}},
	}
	route.Namespace = "data"
	shop := NewNamespace("shop")
	edge := route.On("edge", "robot")
	got := fmt.Sprint(route.OnlyMints(), edge.Suspended, edge.Selects(minted, shop), edge.MintsIn(shop), edge.Scope.CollectedAs[minted], route.On("other", "").HasDestinations())
	if want := "true true true true [Secret data/db-edge] false"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnInvalidRouteMayBeginARetentionButNotEndOne(t *testing.T) {
	consent := func(Request) (Grant, *problem.Problem) { return Grant{}, nil }
	invalid := problem.Stall(problem.InvalidSpec, "a slip")
	for name, test := range map[string]struct {
		route *Route
		want  bool
	}{
		"no route":             {nil, false},
		"no consent":           {&Route{}, false},
		"valid, and removes":   {&Route{Consent: consent, Policy: Policy{OnOwnerDeleted: Remove}}, true},
		"invalid, and removes": {&Route{Consent: consent, Policy: Policy{OnOwnerDeleted: Remove}, Invalid: invalid}, false},
		"invalid, and keeps":   {&Route{Consent: consent, Invalid: invalid}, true},
	} {
		if got := test.route.HasDeletionPolicy(); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
