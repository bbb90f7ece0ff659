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

// newLease returns a lock with one identity for all terms of the process. A leader that
// was cut off then need not wait for its own lease to run out.
func newLease(config *rest.Config, namespace string) (resourcelock.Interface, error) {
	host, _ := os.Hostname() // The name only helps a person to find the holder.
	return resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, LeaseName,
		resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()[:10]}, config, renewDeadline)
}

// release gives up the lease once all work has stopped. client-go's own release is not used,
// because it runs before the work is stopped and can block. The work would then outlast the lease.
func release(ctx context.Context, lease resourcelock.Interface) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewDeadline/2)
	defer cancel()
	record, _, err := lease.Get(ctx)
	if err != nil || record.HolderIdentity != lease.Identity() {
		return err
	}
	record.HolderIdentity = ""
	record.LeaseDurationSeconds = 1
	return lease.Update(ctx, *record)
}
