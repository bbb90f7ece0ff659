package plan

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// disturb makes one random change of those that users make. None lets a route have others' keys.
func disturb(s *scene, random *rand.Rand) {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	disposal := func() spec.Disposal { return spec.Disposal(random.IntN(2)) }
	namespace := pick("data", "blog")
	// A route is never changed, only replaced.
	s.routes = slices.DeleteFunc(s.routes, func(route *spec.Route) bool { return route.Namespace == namespace && random.IntN(3) == 0 })
	switch random.IntN(6) {
	case 0:
		s.put(s.target, "foreign=theirs")
	case 1:
		s.put(s.target, pick("password", "user")+"=edited")
	case 2:
		s.put(source, pick("password", "user")+"="+pick("a", "b"))
	case 3:
		delete(s.objects, []kube.Ref{s.target, source}[random.IntN(2)])
	}
	if s.routeOf(api.Owner(namespace, "d")) != nil || random.IntN(4) == 0 {
		return
	}
	route := s.addRoute(namespace)
	route.Policy = spec.Policy{OnOwnerDeleted: disposal(), OnSourceMissing: disposal(), OnRefusal: disposal(), OnUnselected: disposal()}
	switch random.IntN(8) {
	case 0:
		route.Consent = refusing
	case 1:
		route.Destinations = nil
	case 2:
		route.Suspended = true
	case 3:
		route.Destinations = nil
		route.Invalid = problem.Stall(problem.InvalidSpec, "a slip")
	}
}

// inRandomScenes calls check after each of a series of random changes, and then lets the scene settle.
func inRandomScenes(t *testing.T, check func(*scene) (fault string)) {
	t.Helper()
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newScene()
		for step := range 20 {
			disturb(s, random)
			if fault := check(s); fault != "" {
				t.Fatalf("seed %d, step %d: %s", seed, step, fault)
			}
			s.settle()
		}
	}
}

func TestDecidingAgainAfterApplyingGivesNothingToDo(t *testing.T) {
	inRandomScenes(t, func(s *scene) string {
		_, first := s.decide()
		s.apply(first)
		_, isWrite := first.Action.(Write)
		steps := s.settle()
		switch {
		case isWrite && first.IsFinal() && steps > 0:
			return "a write left something to do"
		case steps > 3:
			// The most is a new policy, the wait for a source, a withdrawal and a rival's write.
			return "it does not settle"
		}
		return ""
	})
}

func TestNoDecisionTouchesAForeignKey(t *testing.T) {
	inRandomScenes(t, func(s *scene) string {
		before := s.data()
		isForeign := s.objects[s.target] != nil && s.cluster.OwnMark(s.meta(s.target)) == nil
		s.settle()
		switch after := s.data(); {
		case isForeign && after != before:
			return "a foreign object went from " + before + " to " + after
		case strings.Contains(before, "foreign=theirs") && !strings.Contains(after, "foreign=theirs"):
			return "a foreign key was lost: " + after
		}
		return ""
	})
}

func TestNothingIsReadOrWrittenWithoutConsent(t *testing.T) {
	inRandomScenes(t, func(s *scene) string {
		snapshot, decision := s.decide()
		for _, claim := range snapshot.Claims {
			write, _ := decision.Action.(Write)
			_, refusal := claim.Route.Consent(spec.Request{})
			if refusal != nil && (claim.Sources.IsMade || write.Revision.Route == claim.Route) {
				return "a route that was refused got on"
			}
		}
		return ""
	})
}

func TestTheAPIServerConfirmsEachRemoval(t *testing.T) {
	removals := 0
	inRandomScenes(t, func(s *scene) string {
		_, decision := s.decide()
		if _, withdraws := decision.Action.(Withdraw); withdraws {
			removals++
			if !slices.Contains(s.inputs, LiveRoute) {
				return "a copy is withdrawn on the word of the caches"
			}
		}
		return ""
	})
	if removals == 0 {
		t.Error("no scene had a removal")
	}
}

func TestDecideLeavesItsSnapshotAsItWas(t *testing.T) {
	inRandomScenes(t, func(s *scene) string {
		snapshot, first := s.decide()
		second := Decide(snapshot)
		if describe(PreviewOf(snapshot, first).Outcomes) != describe(PreviewOf(snapshot, second).Outcomes) {
			return "the same snapshot gave two answers"
		}
		if !reflect.DeepEqual(snapshot.Mark, owned.Delivered.Read(snapshot.Object)) {
			return "the mark was changed"
		}
		return ""
	})
}

func TestAMissingNamespaceGetsWhatItsJobWouldHaveFound(t *testing.T) {
	for _, isOnMember := range []bool{false, true} {
		for _, consent := range []spec.Consent{refusing, granting(spec.Grant{})} {
			for _, hasSource := range []bool{false, true} {
				s := newScene()
				s.namespace = nil
				route := s.routes[0]
				route.Consent = consent
				if isOnMember {
					s.onMember()
				}
				var sourceProblem *problem.Problem
				if !hasSource {
					delete(s.objects, source)
					sourceProblem = problem.Wait(problem.SourceMissing, "it is missing")
				}
				got := describe(Outcomes{route.Owner: WithoutNamespace(route, s.target, sourceProblem)})
				if want := s.told(); got != want || MayCreateNamespace(route, "shop") {
					t.Errorf("on a member: %t, with a source: %t: got %s, want %s", isOnMember, hasSource, got, want)
				}
			}
		}
	}
}
