package fanout

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
)

const (
	// someFailed is the operator's message, with which ours begins.
	someFailed = "one or more namespaces failed"
	// maxReasons and maxReason keep the status small, however many namespaces fail.
	maxReasons = 50
	maxReason  = 300
)

// tally sums up the children of one parent. They are added in the order of their namespaces.
type tally struct {
	provisioned []string
	failed      []api.NamespaceFailure
	// pending names the namespaces whose child has yet to be written, or to get a status.
	pending []string
}

// add counts one decision. writeFailure is why its write has failed, or nil.
func (t *tally) add(k kinds, namespace string, d decision, writeFailure *problem.Problem) {
	switch {
	case d.action == refuse:
		t.fail(namespace, d.refusal.Message)
	case d.writes() && writeFailure != nil:
		t.fail(namespace, writeFailure.Message)
	case d.writes():
		t.pending = append(t.pending, namespace)
	case d.action == keep:
		t.addReadiness(namespace, operator.ReadyIn(k.conditionsOf(d.child)))
	}
	// The operator deletes a child that is no longer wanted only if this list has its namespace.
	if d.action == keep || d.action == update || d.action == remove {
		t.provisioned = append(t.provisioned, namespace)
	}
}

func (t *tally) addReadiness(namespace string, ready api.Condition) {
	switch ready.Status {
	case corev1.ConditionTrue:
	case corev1.ConditionFalse:
		t.fail(namespace, ready.Message)
	default:
		t.pending = append(t.pending, namespace)
	}
}

func (t *tally) fail(namespace, reason string) {
	if len(reason) > maxReason {
		reason = strings.ToValidUTF8(reason[:maxReason], "") + "..."
	}
	if len(t.failed) >= maxReasons {
		reason = ""
	}
	t.failed = append(t.failed, api.NamespaceFailure{Namespace: namespace, Reason: reason})
}

func (t *tally) status() api.FanOutStatus {
	var message string
	switch {
	case len(t.failed) > 0:
		message = fmt.Sprintf("%s: %d in all; the first is %s: %s", someFailed, len(t.failed), t.failed[0].Namespace, t.failed[0].Reason)
	case len(t.pending) > 0:
		message = "waiting for the first sync in " + problem.List(slices.Compact(t.pending), 5)
	}
	return api.FanOutStatus{ProvisionedNamespaces: slices.Compact(t.provisioned), FailedNamespaces: t.failed, Conditions: readyUnless(message)}
}

// readyUnless has no reason and no time, because the operator's CRD would drop them.
func readyUnless(message string) []api.Condition {
	if message == "" {
		return []api.Condition{{Type: api.Ready, Status: corev1.ConditionTrue}}
	}
	return []api.Condition{{Type: api.Ready, Status: corev1.ConditionFalse, Message: message}}
}
