package controller

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// LeaseName is the Lease that the replicas compete for.
const LeaseName = "keyward"

// renewDeadline is how long a leader goes on without renewing. The lease lasts 5 s longer.
const renewDeadline = 10 * time.Second

// newLease has one identity for all terms of the process, so a leader that was cut off need not wait for its own lease.
func newLease(config *rest.Config, namespace string) (resourcelock.Interface, error) {
	host, _ := os.Hostname() // it only helps people
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, LeaseName,
		resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()[:10]}, config, renewDeadline)
}

// release hands the lease on, once all work has stopped. client-go's own release
// comes first and can block, which keeps a leader at work past its lease.
func release(ctx context.Context, lease resourcelock.Interface) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewDeadline/2)
	defer cancel()
	record, _, err := lease.Get(ctx)
	if err != nil || record.HolderIdentity != lease.Identity() {
		return err
	}
	record.HolderIdentity, record.LeaseDurationSeconds = "", 1
	return lease.Update(ctx, *record)
}
