package publish

import (
	"context"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
)

// This file is for publications whose content, and whose times, their dialect has worked out.

var errNotYetRecorded = problem.Wait(problem.Progressing, "the write waits for its owner to record it")

// preparedReceipt is what this process has last done to a remote secret. It is zero if that is nothing.
type preparedReceipt struct {
	// revision is empty if the last call has failed, and so may or may not have written.
	revision  string
	checkedAt time.Time
	// addedAt is when a version was last added.
	addedAt time.Time
	unnoted int
}

// decidePrepared does no I/O. What this process has done counts for more than what the dialect knows of an earlier one.
func decidePrepared(s snapshot) decision {
	wanted, last := s.publication.Prepared, s.last.prepared
	switch {
	case s.publication.Unrecorded:
		return failed(errNotYetRecorded)
	case s.publication.Withdraw:
		d := decideWithdrawal(s)
		// The secret may never have been the route's, so only a recent write is a reason to doubt that it is absent.
		d.expectsToFind = d.expectsToFind && s.now.Sub(last.addedAt) < store.MaxLag
		return d
	}
	d := decision{outcome: plan.Outcome{State: plan.Current, SourceVersion: wanted.SourceVersion}, lastVersion: s.last.version}
	isUnchanged := last.revision == wanted.Revision
	switch {
	case last.checkedAt.IsZero() && wanted.IsSettled:
	case isUnchanged && !last.checkedAt.Before(wanted.DueAt):
		d.outcome.RemoteVersion = s.last.version
		d.outcome.Unnoted = last.unnoted
	default:
		d.call = preparedCall
		d.isRepair = isUnchanged
		d.isBehind = !isUnchanged
	}
	return d
}

func (p *Publisher) writePrepared(ctx context.Context, job *targets.Job, s snapshot, d decision) plan.Outcome {
	remote := s.publication.Remote
	published, err := p.sendPrepared(ctx, s, d)
	next := receipt{version: s.last.version, prepared: preparedReceipt{checkedAt: s.now, addedAt: s.last.prepared.addedAt}}
	if err != nil {
		p.setReceipt(s, next)
		return plan.Failure(remote.Explain(err))
	}
	next.version = published.Version
	next.prepared.revision = s.publication.Prepared.Revision
	next.prepared.unnoted = published.Unnoted
	if published.Added {
		next.prepared.addedAt = p.Clock.Now()
		status.MeasureWrite(job, d.isRepair)
	}
	p.setReceipt(s, next)
	// The owner's status need have no place for a version.
	if published.Added && published.Version != "" {
		p.Events.Record(ctx, s.route.Reference(), event.Normal("Published", "Published version %s of %s", published.Version, remote))
	}

	outcome := d.outcome
	outcome.RemoteVersion = published.Version
	outcome.Unnoted = published.Unnoted
	outcome.IsRepaired = published.Added && d.isRepair && published.Version != ""
	return outcome
}

// connectPrepared returns either a Sender or a Writer.
func connectPrepared(ctx context.Context, s snapshot) (store.Sender, store.Writer, error) {
	client, err := s.publication.Remote.Open(ctx)
	if err == nil {
		client, err = store.Configured(client, s.publication.Prepared.Settings)
	}
	if err != nil {
		return nil, nil, err
	}
	if sender, sends := client.(store.Sender); sends {
		return sender, nil, nil
	}
	writer, err := store.WriterOf(client)
	return nil, writer, err
}

func (p *Publisher) sendPrepared(ctx context.Context, s snapshot, d decision) (store.Published, error) {
	key, wanted := s.publication.Remote.Key, s.publication.Prepared
	sender, writer, err := connectPrepared(ctx, s)
	switch {
	case err != nil:
		return store.Published{}, err
	case sender != nil:
		return store.Send(ctx, sender, key, wanted.Payload, wanted.IfAbsent)
	}
	published, err := p.writeThrough(ctx, writer, s, d)
	if !problem.Is(err, problem.Conflict) {
		return published, err
	}
	// The owner may be in its own way, if it has gone from writing the whole secret to setting properties, or back.
	if wasOwn, _ := store.Release(ctx, writer, key, p.signerOf(s, !wanted.SetsProperties)); wasOwn {
		return p.writeThrough(ctx, writer, s, d)
	}
	return published, err
}

func (p *Publisher) writeThrough(ctx context.Context, writer store.Writer, s snapshot, d decision) (store.Published, error) {
	publication, wanted := s.publication, s.publication.Prepared
	publication.Last = d.lastVersion
	signing := signing{clusterID: p.ClusterID(), route: s.route, isAbbreviated: wanted.SetsProperties}
	owner := signing.signerOf(publication).String()
	isPredecessor := func(recorded string) bool { return signing.succeeds(publication, recorded) }
	if wanted.SetsProperties {
		// Inherited properties pass from the same owner in a former cluster, as an inherited whole secret does. Only isPredecessor reads this.
		publication.Adopt = len(wanted.Inherited) > 0
		return store.SetProperties(ctx, writer, store.Properties{
			Key: publication.Remote.Key, Object: wanted.Payload, Owner: owner, Predecessor: isPredecessor, Last: publication.Last,
			IfAbsent: wanted.IfAbsent, RemovesFormer: publication.RemovesFormer, Naming: wanted.Naming, Overflows: true, CannotAdopt: true,
		})
	}
	return store.Publish(ctx, writer, store.Publication{
		Key: publication.Remote.Key, Payload: wanted.Payload, Owner: owner, Predecessor: isPredecessor, Last: publication.Last,
		IfAbsent: wanted.IfAbsent, Adopt: publication.Adopt, CannotAdopt: true,
	})
}

// removePrepared tries both ways in which the route may have written. Adopt says that the whole secret is the route's even with no record.
func (p *Publisher) removePrepared(ctx context.Context, s snapshot) (found bool, err error) {
	key, wanted := s.publication.Remote.Key, s.publication.Prepared
	sender, writer, err := connectPrepared(ctx, s)
	switch {
	case err != nil:
		return false, err
	case sender != nil && wanted.KeepsValue:
		return true, nil
	case sender != nil:
		return true, sender.Recall(ctx, key)
	case wanted.KeepsValue:
		// A record that is left behind holds no value, so it is not worth waiting for a replica.
		if found, err = store.Release(ctx, writer, key, p.signerOf(s, wanted.SetsProperties)); err == nil && !found {
			_, err = store.Release(ctx, writer, key, p.signerOf(s, !wanted.SetsProperties))
		}
		return true, err
	case s.publication.Adopt && !wanted.SetsProperties:
		found, err = store.WithdrawInherited(ctx, writer, key, p.signerOf(s, false))
	default:
		found, err = store.Withdraw(ctx, writer, key, p.signerOf(s, false))
	}
	if err != nil || found {
		return found, err
	}
	return store.WithdrawNamed(ctx, writer, key, p.signerOf(s, true), wanted.Naming)
}
