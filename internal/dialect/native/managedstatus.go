package native

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/produce/plan"
)

func (m managedSecrets) Report(ctx context.Context, outcome produce.Outcome) (bool, error) {
	m.moves.warnOfUnhintedMove(ctx, outcome)
	return dialect.ReportValues(ctx, m.host, outcome, func(managed *v1alpha1.ManagedSecret) {
		status := &managed.Status
		before := status.DeepCopy()
		// If nothing was published now, these stay as the record of what was published last.
		if outcome.Secret != "" {
			status.SecretUID = outcome.Secret
			status.Values = valueStatuses(outcome.Values, status.Values)
			status.RemoteValues = remoteValueStatuses(outcome.Remote)
		}
		status.Refreshes = refreshStatuses(outcome, status.Refreshes)
		reason, message := describeSuccess(managed)
		if outcome.Caveat == nil {
			message = withFormerCaveats(message, managed, outcome.Values)
		}
		switch caveat := outcome.Caveat; {
		case caveat == nil:
		case caveat.Reason == problem.Doubtful:
			// A warning leaves the reason as it is, since people alert on that.
			message += dialect.WarningSuffix([]*problem.Problem{caveat})
		default:
			reason, message = string(caveat.Reason), caveat.Message
		}
		setReady(&status.Status, managed.Generation, outcome.Problem, reason, message)
		m.columns.fill(ctx, before, status)
	})
}

func valueStatuses(states []plan.ValueState, last []v1alpha1.ValueStatus) (values []v1alpha1.ValueStatus) {
	for _, state := range states {
		v := v1alpha1.ValueStatus{
			Name: state.Name, Revision: state.Revision, Since: metav1.NewTime(state.Since), ChangePending: state.ChangePending, History: state.History,
			NextRotation: seconds(state.NextRotation), NotAfter: seconds(state.NotAfter), PreviousUntil: seconds(state.PreviousUntil),
		}
		v.Account = accountStatus(state.Account)
		if state.Rollout != nil {
			v.Rollout = rolloutStatus(state, last)
		}
		values = append(values, v)
	}
	return values
}

// seconds is a time as the API stores it, so that an unchanged status compares equal.
func seconds(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
