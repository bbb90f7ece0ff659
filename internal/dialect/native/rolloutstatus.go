package native

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/plan"
)

const (
	// mostListed is how many entries each list of a RolloutStatus has, and mostInMessage how many of those the Ready message repeats.
	mostListed    = 10
	mostInMessage = 3
	caveatLead    = ". Warning: "
)

func rolloutStatus(state plan.ValueState, last []v1alpha1.ValueStatus) *v1alpha1.RolloutStatus {
	r := state.Rollout
	status := &v1alpha1.RolloutStatus{
		WaitingFor: firstOf(r.WaitingFor), Behind: int32(len(r.WaitingFor)),
		Holders: firstOf(r.Holders), HolderCount: int32(len(r.Holders)),
		Unchecked: firstOf(r.Unchecked),
	}
	for _, before := range last {
		// While the lists are not known, as after a restart, those in the status stay.
		if !r.Known && before.Name == state.Name && before.Revision == state.Revision && isAtStage(before.Rollout, r.Stage) {
			status = before.Rollout.DeepCopy()
		}
	}
	status.Finished = seconds(r.Finished)
	status.Stage = v1alpha1.Stage(r.Stage)
	status.StageUntil = seconds(r.StageUntil)
	status.Queued = r.Queued
	switch {
	case r.Waiting:
		status.State = v1alpha1.RolloutWaiting
		return status
	case r.Finished.IsZero():
		status.State = v1alpha1.RolloutTimedOut
	default:
		status.State = v1alpha1.RolloutFinished
	}
	status.WaitingFor, status.Behind = nil, 0
	return status
}

func firstOf(clauses []string) (first []string) {
	for _, clause := range clauses[:min(len(clauses), mostListed)] {
		first = append(first, problem.Printable(clause))
	}
	return first
}

// describeSuccess returns Ready's reason and message for a Secret that is current.
func describeSuccess(managed *v1alpha1.ManagedSecret) (reason, message string) {
	reason, message = "Published", fmt.Sprintf("Secret %s is current", managed.Name)
	var caveats []string
	for _, v := range managed.Status.Values {
		r := v.Rollout
		if r == nil {
			continue
		}
		if r.State == v1alpha1.RolloutWaiting {
			reason, message = "RollingOut", fmt.Sprintf("Secret %s is current, and revision %d of %s is rolling out", managed.Name, v.Revision, v.Name)
			message += describeStage(r)
		}
		if len(r.WaitingFor) > 0 {
			message += "; " + problem.Clauses(r.WaitingFor, mostInMessage)
		}
		if len(caveats) == 0 {
			caveats = caveatsOf(r)
		}
	}
	reason, message = withAccounts(reason, message, managed.Status.Values)
	if len(caveats) > 0 {
		message += caveatLead + problem.Clauses(caveats, len(caveats))
	}
	return reason, message
}

// caveatsOf returns what a rollout does not wait for, and what its message does not name already.
func caveatsOf(r *v1alpha1.RolloutStatus) []string {
	caveats := slices.Clone(r.Holders[:min(len(r.Holders), mostInMessage)])
	if more := int(r.HolderCount) - len(caveats); more > 0 {
		caveats = append(caveats, fmt.Sprintf("%d more workloads may have it too", more))
	}
	named := r.WaitingFor[:min(len(r.WaitingFor), mostInMessage)]
	unchecked := slices.DeleteFunc(slices.Clone(r.Unchecked), func(clause string) bool { return slices.Contains(named, clause) })
	return append(caveats, unchecked[:min(len(unchecked), mostInMessage)]...)
}

// withFormerCaveats keeps the message's warning while a rollout's lists are not known, as after
// a restart. The lists in the status would give the same, but the first release's CRD drops them.
func withFormerCaveats(message string, managed *v1alpha1.ManagedSecret, states []plan.ValueState) string {
	isUnknown := slices.ContainsFunc(states, func(state plan.ValueState) bool { return state.Rollout != nil && !state.Rollout.Known })
	ready := meta.FindStatusCondition(managed.Status.Conditions, v1alpha1.ConditionReady)
	if isUnknown && ready != nil && strings.HasPrefix(ready.Message, message+caveatLead) {
		return ready.Message
	}
	return message
}
