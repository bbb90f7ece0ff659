package targets

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

var (
	owner  = owned.API{Dialect: "test", Kind: "Delivery"}.Owner("data", "d")
	source = kube.SecretRef("data", "db")
	target = kube.SecretRef("shop", "db")
)

type cache map[kube.Ref]*kube.Meta

func (c cache) Meta(ref kube.Ref) *kube.Meta     { return c[ref] }
func (cache) Watches(string) bool                { return true }
func (cache) OutOfReach(string) *problem.Problem { return nil }
func (cache) Unlisted() ([]string, bool)         { return nil, false }

// newIndex has the namespace shop.
func newIndex(objects cache) *Index {
	x := NewIndex(objects, &owned.Lineage{})
	x.SetNamespace(x.Hub(), "shop", spec.NewNamespace("shop"))
	return x
}

func routeTo(destinations ...spec.Destination) *spec.Route {
	consent := func(spec.Request) (spec.Grant, *problem.Problem) { return spec.Grant{}, nil }
	return &spec.Route{Instance: owned.Instance{Owner: owner}, Source: source, Destinations: destinations, Consent: consent}
}

func named(namespaces ...string) spec.Destination {
	return spec.Destination{Name: "db", Named: namespaces}
}

func markedCopy(t *testing.T) *kube.Meta {
	text, err := owned.Mark{Owner: owner}.Encode(target)
	if err != nil {
		t.Fatal(err)
	}
	return &kube.Meta{Ref: target, UID: "first", Annotations: map[string]string{string(owned.Delivered): text}}
}

func TestPatternsAreMatchedWithoutTheLock(t *testing.T) {
	x := newIndex(cache{})
	matched := 0
	everywhere := spec.Destination{Name: "db", Matches: func(*corev1.Namespace) bool {
		matched++
		if !x.mu.TryLock() {
			t.Error("a pattern ran under the lock")
			return true
		}
		x.mu.Unlock()
		return true
	}}
	route := routeTo(everywhere)
	route.Members = map[string]spec.MemberDestination{"edge": {Destinations: []spec.Destination{everywhere}}}
	x.SetRoute(route)
	x.SetNamespace(x.Hub(), "blog", spec.NewNamespace("blog"))
	edge, _ := x.AddMember(plan.Cluster{Member: "edge"}, cache{})
	x.SetNamespace(edge, "shop", spec.NewNamespace("shop"))
	x.Open(edge)
	if onHub, onMembers := x.ChosenNamespaces(owner); len(onHub) != 2 || len(onMembers) != 1 || matched > 4 {
		t.Errorf("%d matches chose %d namespaces on the hub and %d on members", matched, len(onHub), len(onMembers))
	}
}

func TestANamespaceThatChangesDuringTheMatchingIsMatchedAgain(t *testing.T) {
	x := newIndex(cache{})
	unlabelled := spec.NewNamespace("shop")
	unlabelled.Labels = map[string]string{}
	x.SetRoute(routeTo(spec.Destination{Name: "db", Matches: func(namespace *corev1.Namespace) bool {
		if namespace != unlabelled {
			x.SetNamespace(x.Hub(), "shop", unlabelled)
		}
		return len(namespace.Labels) > 0
	}}))
	if routes := x.RoutesTo(target); len(routes) > 0 {
		t.Error("the namespace is chosen for the labels that it had")
	}
}

func TestWhenTheResultOfAJobCounts(t *testing.T) {
	ownWrite := func(x *Index) { x.TargetChanged(x.Hub(), kube.Change{Ref: target, Own: true}) }
	for name, test := range map[string]struct {
		meanwhile         func(*Index)
		isFailing, counts bool
	}{
		"nothing has happened":           {meanwhile: func(*Index) {}, counts: true},
		"the source has changed":         {meanwhile: func(x *Index) { x.SourceChanged(source, time.Unix(1, 0)) }},
		"the target has changed":         {meanwhile: func(x *Index) { x.TargetChanged(x.Hub(), kube.Change{Ref: target}) }, isFailing: true},
		"it has written":                 {meanwhile: ownWrite},
		"it has written, and then fails": {meanwhile: ownWrite, isFailing: true, counts: true},
	} {
		x := newIndex(cache{})
		x.SetRoute(routeTo(named("shop")))
		job := x.Begin(x.Hub(), target)
		test.meanwhile(x)
		work := x.Finish(job, Ending{Outcomes: plan.Outcomes{owner: {}}, IsFailing: test.isFailing})
		if link := x.Link(owner, target); link.HasOutcome != test.counts || link.IsPending == test.counts || len(work.Report) > 0 != test.counts {
			t.Errorf("%s: got %+v, and reports on %v", name, link, work.Report)
		}
	}
}

func TestAWipedMarkIsRememberedForTheSameObjectOnly(t *testing.T) {
	objects := cache{target: markedCopy(t)}
	x := newIndex(objects)
	x.TargetChanged(x.Hub(), kube.Change{Ref: target})
	x.NoteDeletion(owner, true)
	if got := fmt.Sprint(x.Copies(owner), x.CopiesOfAPI(owner.API), x.Unclaimed()); got != strings.TrimSpace(strings.Repeat("[Secret shop/db] ", 3)) {
		t.Errorf("the copies are %s", got)
	}

	objects[target] = &kube.Meta{Ref: target, UID: "first"}
	if s := x.Begin(x.Hub(), target).Snapshot; !s.MarkIsWiped || s.Mark.Owner != owner || *s.Holder.LastPolicy != spec.Keep {
		t.Errorf("with the mark wiped: got %+v", s)
	}
	objects[target] = &kube.Meta{Ref: target, UID: "second"}
	if s := x.Begin(x.Hub(), target).Snapshot; s.Mark != nil || len(x.Copies(owner)) > 0 {
		t.Errorf("with another object: got %+v", s)
	}
}

// Whatever the order of events, the claims are those that follow from the last route and the namespaces, and nothing is left behind.
func TestClaimsFollowFromTheRouteAndTheNamespaces(t *testing.T) {
	names := []string{"a", "b", "c", "shop"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		x := newIndex(cache{})
		clusters := map[string]*Cluster{"": x.Hub()}
		route := routeTo()
		x.SetRoute(route)
		for range 30 {
			member := []string{"", "edge"}[random.IntN(2)]
			name := names[random.IntN(len(names))]
			switch choice := random.IntN(6); {
			case choice == 0:
				route = randomRoute(random, names)
				x.SetRoute(route)
			case choice == 1:
				delete(clusters, "edge")
				x.SetOutage("edge", nil)
			case clusters[member] == nil:
				clusters[member], _ = x.AddMember(plan.Cluster{Member: member}, cache{})
				x.Open(clusters[member])
			case choice == 2:
				x.SetNamespace(clusters[member], name, nil)
			default:
				x.SetNamespace(clusters[member], name, spec.NewNamespace(name))
			}
			if fault := checkClaims(x, route, clusters); fault != "" {
				t.Fatalf("seed %d: %s", seed, fault)
			}
		}
		x.RemoveRoute(owner)
		x.RemoveMember("edge")
		finishAll(x, clusters)
		if len(x.targets)+len(x.holders)+len(x.Owners()) > 0 {
			t.Fatalf("seed %d: left behind: %v", seed, x.Targets())
		}
	}
}

func randomRoute(random *rand.Rand, names []string) *spec.Route {
	destination := named(names[:random.IntN(len(names))]...)
	switch random.IntN(3) {
	case 0:
		destination.Matches = func(namespace *corev1.Namespace) bool { return namespace.Name == "shop" }
	case 1:
		destination.Named = slices.Repeat(destination.Named, maxTrackedNames)
	}
	route := routeTo(destination)
	route.Members = map[string]spec.MemberDestination{"edge": {Destinations: route.Destinations}}
	mayCreate := random.IntN(2) == 0
	route.Consent = func(spec.Request) (spec.Grant, *problem.Problem) { return spec.Grant{CreateNamespace: mayCreate}, nil }
	return route
}

func finishAll(x *Index, clusters map[string]*Cluster) {
	for _, ref := range x.Targets() {
		x.Finish(x.Begin(clusters[ref.Member], ref), Ending{})
	}
}

func checkClaims(x *Index, route *spec.Route, clusters map[string]*Cluster) (fault string) {
	wantClaimed, wantMissing := sets.New[kube.Ref](), sets.New[kube.Ref]()
	for member, cluster := range clusters {
		narrowed := route.On(member, "")
		for _, namespace := range cluster.namespaces {
			wantClaimed.Insert(slices.Collect(maps.Keys(narrowed.TargetsIn(namespace)))...)
		}
		for ref := range narrowed.NamedCopies() {
			if x.Namespace(cluster, ref.Namespace) != nil || plan.MayCreateNamespace(narrowed, ref.Namespace) {
				wantClaimed.Insert(ref)
			} else {
				wantMissing.Insert(ref)
			}
		}
	}
	finishAll(x, clusters)
	state, _ := x.State(owner)
	gotMissing := sets.New[kube.Ref]()
	for missing := range state.Missing() {
		gotMissing.Insert(missing.Target)
		if claims := x.Peek(missing.cluster, missing.Target).Snapshot.Claims; len(claims) != 1 || missing.Outcome(nil).Problem.Reason != problem.NamespaceMissing {
			return fmt.Sprint("a dry run does not see ", missing.Target)
		}
	}
	if !sets.KeySet(state.Links).Equal(wantClaimed) || !gotMissing.Equal(wantMissing) || state.Pending != 0 {
		return fmt.Sprintf("claimed %v and missing %v with %d pending, want %v and %v", state.Links, gotMissing, state.Pending, wantClaimed, wantMissing)
	}
	return ""
}
