package node

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Patience is how long anything is waited for. It allows for a busy machine.
const Patience = 2 * time.Minute

// Await returns once check succeeds, or else with its last error.
func Await(ctx context.Context, check func() error) error {
	deadline := time.After(Patience)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-deadline:
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// AwaitRollout returns once a Deployment has rolled out. Unlike `kubectl rollout status`, it waits for draining pods to go.
func (n *Node) AwaitRollout(ctx context.Context, namespace, name string) error {
	return Await(ctx, func() error {
		deployment, err := n.Client.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		pods, err := n.Pods(ctx, namespace, metav1.FormatLabelSelector(deployment.Spec.Selector))
		if err != nil {
			return err
		}
		want, status := *deployment.Spec.Replicas, deployment.Status
		isObserved := status.ObservedGeneration == deployment.Generation
		isAvailable := status.UpdatedReplicas == want && status.AvailableReplicas == want
		if !isObserved || !isAvailable || len(pods) != int(want) {
			return fmt.Errorf("the Deployment %s/%s has %d pods of %d, and the status %+v", namespace, name, len(pods), want, status)
		}
		return nil
	})
}

// Pods returns those of a namespace that match a label selector.
func (n *Node) Pods(ctx context.Context, namespace, selector string) ([]corev1.Pod, error) {
	list, err := n.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}
