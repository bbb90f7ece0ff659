package publish

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/store"
)

// apply makes the call of a decision, and stores the receipt.
func (p *Publisher) apply(ctx context.Context, job *targets.Job, s snapshot, d decision) plan.Outcome {
	if d.isBehind {
		p.NoteBehind(s.route.Owner)
	}
	switch d.call {
	case publishCall, verifyCall:
		return p.write(ctx, job, s, d)
	case preparedCall:
		return p.writePrepared(ctx, job, s, d)
	case withdrawCall:
		return p.withdraw(ctx, s, d)
	}
	if !d.checkAt.IsZero() {
		// Each job uses up the timer, so this one sets it again.
		p.Queue.AddAfter(d.checkAt.Sub(s.now), s.publication.Ref())
	}
	return d.outcome
}

func (p *Publisher) write(ctx context.Context, job *targets.Job, s snapshot, d decision) plan.Outcome {
	remote := s.publication.Remote
	published, err := p.send(ctx, s, d)
	interval := wait.Jitter(s.publication.Interval*4/5, 0.5)
	p.Queue.AddAfter(interval, remote.Ref())
	if err != nil {
		s.last.checkAt = time.Time{}
		p.setReceipt(s, s.last)
		isImminent := errors.Is(err, errUnrecorded)
		if isImminent {
			// The report makes the record, so another target that is slow must not hold it back.
			p.NoteBehind(s.route.Owner)
		}
		return plan.Outcome{State: plan.Failed, Problem: remote.Explain(err), RemoteVersion: published.Version, IsImminent: isImminent}
	}
	p.setReceipt(s, receipt{route: s.route, payload: d.payload.Bytes.Digest(), version: published.Version, checkAt: s.now.Add(interval)})
	if published.Added {
		status.MeasureWrite(job, d.isRepair)
		p.Log.Info("Published a version", "target", remote.String(), "version", published.Version, "owner", s.route.String())
	}
	outcome := d.outcome
	outcome.RemoteVersion = published.Version
	outcome.IsRepaired = published.Added && d.isRepair
	return outcome
}

func (p *Publisher) send(ctx context.Context, s snapshot, d decision) (store.Published, error) {
	wanted := s.publication
	wanted.Last = d.lastVersion
	key := wanted.Remote.Key
	client, err := wanted.Remote.ConnectToWrite(ctx)
	if err != nil {
		return store.Published{}, err
	}
	notCurrent := problem.Stall(problem.Suspended, "%s is not current, and delivery is suspended; resume it", key)
	var hold error
	if wanted.Unrecorded {
		hold = errUnrecorded
	}
	setsProperties := len(wanted.Properties) > 0
	signing := signing{clusterID: p.ClusterID(), route: s.route, isAbbreviated: setsProperties}
	isPredecessor := func(recorded string) bool { return signing.succeeds(wanted, recorded) }

	switch {
	case d.call == verifyCall && setsProperties:
		return store.HasProperties(ctx, client, key, d.payload, notCurrent)
	case d.call == verifyCall:
		return store.Holds(ctx, client, key, d.payload, notCurrent)
	case setsProperties:
		return store.SetProperties(ctx, client, store.Properties{
			Key: key, Object: d.payload, Owner: signing.signerOf(wanted).String(),
			Adopt: wanted.Adopt, Predecessor: isPredecessor, Hold: hold, Last: wanted.Last, RemovesFormer: wanted.RemovesFormer,
		})
	}
	return store.Publish(ctx, client, store.Publication{
		Key: key, Payload: d.payload, Owner: signing.signerOf(wanted).String(),
		Adopt: wanted.Adopt, Predecessor: isPredecessor, Hold: hold, Last: wanted.Last, Keep: wanted.Keep, Destroy: wanted.Destroy,
	})
}

func (p *Publisher) withdraw(ctx context.Context, s snapshot, d decision) plan.Outcome {
	remote := s.publication.Remote
	remove := p.remove
	if s.publication.Prepared != nil {
		remove = p.removePrepared
	}
	found, err := remove(ctx, s)
	if err != nil {
		return plan.Failure(remote.Explain(err))
	}
	if d.expectsToFind && !found && p.waitsForReplicas(s) {
		return plan.Failure(problem.Retry(problem.Progressing, "%s seems to be gone already; Keyward looks again for %s, in case a replica of the store lags", remote, store.MaxLag))
	}
	p.setReceipt(s, receipt{route: s.route})
	return d.outcome
}

func (p *Publisher) remove(ctx context.Context, s snapshot) (found bool, err error) {
	remote := s.publication.Remote
	client, err := remote.ConnectToWrite(ctx)
	if err != nil {
		return false, err
	}
	// A destination that has left the spec no longer says how it wrote, so both ways are tried.
	found, err = store.Withdraw(ctx, client, remote.Key, p.signerOf(s, false))
	if err != nil || found {
		return found, err
	}
	return store.WithdrawProperties(ctx, client, remote.Key, p.signerOf(s, true))
}

// signerOf returns the owner that a record has for the whole secret, or for its properties.
func (p *Publisher) signerOf(s snapshot, ofProperties bool) string {
	return signing{clusterID: p.ClusterID(), route: s.route, isAbbreviated: ofProperties}.signerOf(s.publication).String()
}

// waitsForReplicas is true until a remote secret has been missing for longer than a
// replica lags. To call it deleted sooner could leave its value there for ever.
func (p *Publisher) waitsForReplicas(s snapshot) bool {
	if s.last.missingSince.IsZero() {
		s.last.missingSince = p.Clock.Now()
		p.setReceipt(s, s.last)
	}
	remaining := store.MaxLag - p.Clock.Since(s.last.missingSince)
	if remaining <= 0 {
		return false
	}
	p.Queue.AddAfter(remaining, s.publication.Ref())
	return true
}
