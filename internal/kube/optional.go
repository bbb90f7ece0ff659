package kube

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// resourcePoll is how often a resource that is missing or forbidden is tried again.
const resourcePoll = 10 * time.Second

// AwaitResource returns once the server lets us watch a resource, or when ctx ends. A reflector
// would log each refusal as an error, which is wrong for a CRD or a right that an installation need not have.
func AwaitResource(ctx context.Context, open func(context.Context, metav1.ListOptions) (watch.Interface, error), failed func(error)) {
	for ctx.Err() == nil {
		events, err := open(ctx, metav1.ListOptions{FieldSelector: selectsNothing})
		if err == nil {
			events.Stop()
			return
		}
		failed(err)
		pause := time.Second
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			pause = resourcePoll
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
