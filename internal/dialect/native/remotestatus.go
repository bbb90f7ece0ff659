package native

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

// maxMatchesShown is the CRD's limit on the matches of one value in status.
const maxMatchesShown = 20

func remoteValueStatuses(states []plan.RemoteState) (values []v1alpha1.RemoteValueStatus) {
	for _, state := range states {
		v := v1alpha1.RemoteValueStatus{Name: state.Name, Version: state.Version, Found: int32(len(state.Matches))}
		names := slices.Sorted(maps.Keys(state.Matches))
		for _, name := range names[:min(len(names), maxMatchesShown)] {
			v.Matches = append(v.Matches, v1alpha1.MatchStatus{Key: problem.Printable(name), Version: state.Matches[name].Version})
		}
		values = append(values, v)
	}
	return values
}

// refreshStatuses answers the requests that the object has now. An answer that has been given never changes.
func refreshStatuses(outcome produce.Outcome, last []v1alpha1.RefreshStatus) (answers []v1alpha1.RefreshStatus) {
	open := outcome.Recipe.OpenRefreshes()
	for _, token := range outcome.Recipe.Refreshes {
		given := slices.IndexFunc(last, func(answer v1alpha1.RefreshStatus) bool { return answer.Token == token })
		switch {
		case given >= 0:
			answers = append(answers, last[given])
		case !outcome.Refreshed || !slices.Contains(open, token):
		case outcome.Problem != nil:
			answers = append(answers, v1alpha1.RefreshStatus{Token: token, Failure: outcome.Problem.Message})
		default:
			answers = append(answers, v1alpha1.RefreshStatus{Token: token})
		}
	}
	return answers
}

// addRemotePast adds what status says of the reads of stores. past.Observed must be set.
func addRemotePast(past *produce.Past, status v1alpha1.ManagedSecretStatus) {
	past.Ready = past.Observed && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	past.RemoteVersions = map[string]string{}
	past.RemoteMatches = map[string]plan.ShownMatches{}
	for _, v := range status.RemoteValues {
		past.RemoteVersions[v.Name] = v.Version
		shown := plan.ShownMatches{Count: int(v.Found), Versions: map[string]string{}}
		for _, match := range v.Matches {
			shown.Versions[match.Key] = match.Version
		}
		past.RemoteMatches[v.Name] = shown
	}
	for _, answer := range status.Refreshes {
		past.Refreshed = append(past.Refreshed, answer.Token)
	}
}
