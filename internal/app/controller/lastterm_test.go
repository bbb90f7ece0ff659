package controller

import (
	"context"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"keyward.dev/keyward/internal/store/pool"
)

type leaseInMemory struct {
	resourcelock.Interface
	record resourcelock.LeaderElectionRecord
}

func (*leaseInMemory) Identity() string { return "us" }

func (l *leaseInMemory) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return new(l.record), nil, nil
}

func (l *leaseInMemory) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	l.record = record
	return nil
}

func TestALeaseThatWasGivenUpStillShowsItsTerm(t *testing.T) {
	term := pool.Term{Start: time.Unix(1000, 0), End: time.Unix(5000, 0)}
	var reported []pool.Term
	lease := &observedLease{
		Interface: &leaseInMemory{record: resourcelock.LeaderElectionRecord{HolderIdentity: "us", AcquireTime: metav1.NewTime(term.Start), RenewTime: metav1.NewTime(term.End)}},
		report:    func(term pool.Term) { reported = append(reported, term) },
	}
	// The release reads the lease while it is ours, which is no earlier term.
	if err := release(t.Context(), lease); err != nil {
		t.Fatal(err)
	}
	if _, _, err := lease.Get(t.Context()); err != nil || !slices.Equal(reported, []pool.Term{term}) {
		t.Errorf("the terms are %v, and the error is %v", reported, err)
	}
}
