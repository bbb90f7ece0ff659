package configconnector

import (
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/store"
)

// Config Connector's reasons.
const (
	upToDate           problem.Reason = "UpToDate"
	updating           problem.Reason = "Updating"
	updateFailed       problem.Reason = "UpdateFailed"
	deleting           problem.Reason = "Deleting"
	deleteFailed       problem.Reason = "DeleteFailed"
	dependencyNotFound problem.Reason = "DependencyNotFound"
	dependencyNotReady problem.Reason = "DependencyNotReady"
	dependencyInvalid  problem.Reason = "DependencyInvalid"
	unmanaged          problem.Reason = "Unmanaged"
)

// unrecordedNote ends the Ready message from just before a version is added until its number is recorded.
// The schema has no other field for that. It is read back, so it must not be reworded.
const unrecordedNote = " (a version may have been added that is not recorded yet)"

// clockTolerance is how far the clock of an earlier leader may have been ahead of ours.
const clockTolerance = 5 * time.Minute

func invalid(format string, args ...any) error {
	return problem.Stall(problem.InvalidSpec, format, args...)
}

// explain gives err one of Config Connector's reasons.
func explain(err error) *problem.Problem {
	p := problem.From(err)
	switch {
	case p == nil:
		return nil
	case slices.Contains([]problem.Reason{unmanaged, dependencyNotFound, dependencyNotReady, dependencyInvalid}, p.Reason):
		return p
	case errors.Is(err, store.ErrNotFound):
		return problem.Retry(dependencyNotFound, "%v; create it in Secret Manager, or name another", err)
	}
	return &problem.Problem{Class: p.Class, Reason: updateFailed, Message: problem.Printable("Update call failed: " + p.Message)}
}

// readiness is the Ready condition of one object, in memory.
type readiness struct {
	clock clock.PassiveClock
	// status points into the object.
	status     *api.Status
	generation int64
	// unrecorded says that a version may have been added at Google whose number the status lacks.
	unrecorded bool
	warnings   warnings
}

func readinessOf(o client.Object, status *api.Status, now clock.PassiveClock) *readiness {
	r := &readiness{clock: now, status: status, generation: o.GetGeneration()}
	r.unrecorded = strings.HasSuffix(r.condition().Message, unrecordedNote)
	return r
}

func (r *readiness) condition() api.Condition {
	for _, c := range r.status.Conditions {
		if c.Type == "Ready" {
			return c
		}
	}
	return api.Condition{}
}

func (r *readiness) set(reason problem.Reason, message string) {
	before := r.condition()
	after := api.Condition{
		Type: "Ready", Status: metav1.ConditionFalse, Reason: string(reason),
		Message: message + dialect.WarningSuffix(r.warnings), LastTransitionTime: before.LastTransitionTime,
	}
	if reason == upToDate {
		after.Status = metav1.ConditionTrue
	}
	if r.unrecorded {
		after.Message += unrecordedNote
	}
	if after.Status != before.Status || r.isInTheFuture(before.LastTransitionTime) {
		after.LastTransitionTime = r.clock.Now().UTC().Format(time.RFC3339)
	}
	r.status.Conditions = []api.Condition{after}
	r.status.ObservedGeneration = r.generation
}

func (r *readiness) isInTheFuture(text string) bool {
	stored, err := time.Parse(time.RFC3339, text)
	return err == nil && stored.After(r.clock.Now().Add(clockTolerance))
}
