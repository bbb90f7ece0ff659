package native

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
)

func TestColumnsAreNoReasonToWriteToACRDThatDropsThem(t *testing.T) {
	due := metav1.NewTime(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC))
	for name, test := range map[string]struct {
		hasField, hasOtherChange bool
		failure                  error
		wantFilled               bool
		wantReads                int
	}{
		"an earlier CRD":               {wantReads: 1},
		"an earlier CRD, and a change": {hasOtherChange: true, wantFilled: true},
		"today's CRD":                  {hasField: true, wantFilled: true, wantReads: 1},
		"a CRD that cannot be read":    {failure: errors.New("timeout"), wantFilled: true, wantReads: 2},
	} {
		reads := 0
		c := &columns{hasStatusField: func(context.Context, string) (bool, error) {
			reads++
			return test.hasField, test.failure
		}}
		for range 2 {
			before := &v1alpha1.ManagedSecretStatus{Values: []v1alpha1.ValueStatus{{NextRotation: due}}}
			status := before.DeepCopy()
			if test.hasOtherChange {
				status.Values[0].Revision++
			}
			c.fill(t.Context(), before, status)
			if isFilled := status.NextRotation.Equal(&due); isFilled != test.wantFilled {
				t.Errorf("%s: the next rotation is %v", name, status.NextRotation)
			}
		}
		if reads != test.wantReads {
			t.Errorf("%s: the CRD was read %d times, want %d", name, reads, test.wantReads)
		}
	}
}
