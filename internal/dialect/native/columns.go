package native

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/moment"
)

// columns fills the fields of a ManagedSecret's status that are only for kubectl get.
type columns struct {
	hasStatusField func(ctx context.Context, field string) (bool, error)
	// areKept is nil until the CRD has been read.
	areKept atomic.Pointer[bool]
}

// fill completes a status that was read as before. An earlier release's CRD drops the
// fields, so with that they are no reason for a write, which each restart would repeat.
func (c *columns) fill(ctx context.Context, before, status *v1alpha1.ManagedSecretStatus) {
	nextRotation, notAfter := earliestTimes(status.Values)
	if nextRotation.Equal(&status.NextRotation) && notAfter.Equal(&status.NotAfter) {
		return
	}
	if equality.Semantic.DeepEqual(before, status) && c.areDropped(ctx) {
		return
	}
	status.NextRotation, status.NotAfter = nextRotation, notAfter
}

// areDropped is false if the CRD cannot be read, as a needless write is better than a wrong status.
func (c *columns) areDropped(ctx context.Context) bool {
	if areKept := c.areKept.Load(); areKept != nil {
		return !*areKept
	}
	areKept, err := c.hasStatusField(ctx, "nextRotation")
	if err != nil {
		return false
	}
	c.areKept.Store(&areKept)
	return !areKept
}

// earliestTimes sums the values up for the columns of kubectl get, since a column cannot pick the least of a list.
// The columns are strings, because a date column prints a future time as <invalid>.
func earliestTimes(values []v1alpha1.ValueStatus) (nextRotation, notAfter metav1.Time) {
	for _, v := range values {
		nextRotation.Time = moment.Earlier(nextRotation.Time, v.NextRotation.Time)
		notAfter.Time = moment.Earlier(notAfter.Time, v.NotAfter.Time)
	}
	return nextRotation, notAfter
}
