package native

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/produce/plan"
)

func TestAWarningOfPodsOutlastsARestartWithoutTheListsInStatus(t *testing.T) {
	const plain, warned = "Secret db is current", "Secret db is current. Warning: Keyward cannot see pods"
	managed := &v1alpha1.ManagedSecret{}
	managed.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Message: warned}}
	for known, want := range map[bool]string{false: warned, true: plain} {
		states := []plan.ValueState{{Rollout: &plan.Rollout{Report: spread.Report{Known: known}}}}
		if got := withFormerCaveats(plain, managed, states); got != want {
			t.Errorf("while known is %v: got %q, want %q", known, got, want)
		}
	}
}
