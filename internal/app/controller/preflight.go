package controller

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const preflightTimeout = 30 * time.Second

// preflight fails at once on a cluster that cannot be used, and makes the
// system namespace for someone who has applied only the CRDs.
func preflight(ctx context.Context, core corev1client.CoreV1Interface, options Options) error {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()

	name := options.SystemNamespace
	switch _, err := core.Namespaces().Get(ctx, name, metav1.GetOptions{}); {
	case err == nil, apierrors.IsNotFound(err) && !options.LeaderElect:
		return nil
	case !apierrors.IsNotFound(err):
		return fmt.Errorf("cannot use the cluster: %w", err)
	}
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("the lease needs namespace %s; create it, or set --system-namespace or --leader-elect=false: %w", name, err)
	}
	options.Log.Info("Created the system namespace, for the lease", "namespace", name)
	return nil
}
