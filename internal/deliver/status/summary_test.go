package status

import (
	"fmt"
	"maps"
	"testing"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
)

func stateOf(links ...targets.Link) targets.State {
	state := targets.State{Progress: targets.Progress{Route: &spec.Route{}}, Links: map[kube.Ref]targets.Link{}}
	for i, link := range links {
		state.Links[kube.SecretRef(fmt.Sprintf("n%04d", i), "db")] = link
		if link.IsPending {
			state.Pending++
		}
	}
	return state
}

func ended(state plan.State, reason problem.Reason) targets.Link {
	link := targets.Link{IsClaimed: true, HasOutcome: true, Outcome: plan.Outcome{State: state}}
	if reason != "" {
		link.Outcome.Problem = problem.Stall(reason, "it is so")
	}
	return link
}

func TestSummarize(t *testing.T) {
	current := ended(plan.Current, "")
	pending := current
	pending.IsPending = true
	unclaimed := ended(plan.Failed, problem.APIError)
	unclaimed.IsClaimed = false
	withMember := func(member targets.MemberState) targets.State {
		state := stateOf(current)
		state.Route.Members = map[string]spec.MemberDestination{"edge": member.MemberDestination}
		state.Members = []targets.MemberState{member}
		return state
	}
	for name, test := range map[string]struct {
		state           targets.State
		status, metrics string
	}{
		"current and skipped": {
			stateOf(current, ended(plan.Skipped, problem.NoConsent)),
			"1 of 1, 1 skipped, 0 failed", "map[{namespace current}:1 {namespace skipped}:1]",
		},
		"an outcome that is out of date": {stateOf(pending), "0 of 1, 0 skipped, 0 failed, progressing", "map[{namespace current}:1]"},
		"a withdrawal that fails":        {stateOf(unclaimed), "0 of 0, 0 skipped, 1 failed, APIError", "map[]"},
		"the source's problem comes first": {
			stateOf(ended(plan.Failed, problem.Conflict), ended(plan.SourceFailed, problem.KeyMissing)),
			"0 of 2, 0 skipped, 1 failed, KeyMissing", "map[{namespace conflict}:1 {namespace failed}:1]",
		},
		"to wait is no failure": {stateOf(ended(plan.Failed, problem.Progressing)), "0 of 1, 0 skipped, 0 failed, Progressing", "map[{namespace pending}:1]"},
		"a member that is down": {
			withMember(targets.MemberState{Outage: problem.Retry(problem.MemberUnreachable, "it is down")}),
			"1 of 2, 0 skipped, 1 failed, MemberUnreachable", "map[{member failed}:1 {member skipped}:0 {namespace current}:1]",
		},
		"a member that is only matched, and refuses": {
			withMember(targets.MemberState{MemberDestination: spec.MemberDestination{Refusal: problem.Wait(problem.NoConsent, "no")}}),
			"1 of 1, 1 skipped, 0 failed", "map[{member failed}:0 {member skipped}:1 {namespace current}:1]",
		},
	} {
		s := Summarize(test.state, plan.Supply{}, nil)
		got := fmt.Sprintf("%d of %d, %d skipped, %d failed", s.Current, s.Wanted, s.Skipped, s.Failed)
		if s.Progressing {
			got += ", progressing"
		}
		if s.Problem != nil {
			got += ", " + string(s.Problem.Reason)
		}
		if metrics := fmt.Sprint(Count(test.state.Progress, maps.All(test.state.Links), test.state.Copies.UnsortedList)); got != test.status || metrics != test.metrics {
			t.Errorf("%s: got %q and %s, want %q and %s", name, got, metrics, test.status, test.metrics)
		}
	}
}

func TestOnlyTheFirstFailuresAreKept(t *testing.T) {
	var links []targets.Link
	for range 5000 {
		links = append(links, ended(plan.Failed, problem.Conflict))
	}
	s := Summarize(stateOf(links...), plan.Supply{}, nil)
	got := fmt.Sprint(s.Failed, len(s.Failures), len(s.Announced), s.Failures[0].Target, s.Announced[len(s.Announced)-1].Target)
	if want := "5000 10 100 Secret n0000/db Secret n0099/db"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
