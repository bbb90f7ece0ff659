package controller

import (
	"context"

	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"keyward.dev/keyward/internal/store/pool"
)

// observedLease reports the term of each other leader that it sees. The lease is read just before
// it is taken, so the last report says until when the stores were read, and that costs no write.
type observedLease struct {
	resourcelock.Interface
	report func(pool.Term)
}

func (l *observedLease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil && record.HolderIdentity != l.Identity() {
		l.report(pool.Term{Start: record.AcquireTime.Time, End: record.RenewTime.Time})
	}
	return record, raw, err
}
