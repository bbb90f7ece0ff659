package backup

import (
	"cmp"
	"context"
	"time"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/base/problem"
)

// This file sums up all backups, for the store's status and the metrics.

const (
	// reportInterval is how often the sum is compared with the status.
	reportInterval = 200 * time.Millisecond
	// progressInterval is how long work may go on before the status shows it, and how often it then shows more.
	progressInterval = 2 * time.Second
	// reportPause follows a status that could not be written.
	reportPause = 2 * time.Second
)

// progress counts the owners. Each is in one state.
type progress struct {
	current, reading, writing, failed, inConflict int
	// undecided counts those of current whose jobs have yet to look at the backup.
	undecided int
	// failure and conflict are about the first owner that has one.
	failure, conflict *problem.Problem

	name   nameState
	outage *problem.Problem
}

func (k *Keeper) progress() progress {
	k.mu.Lock()
	defer k.mu.Unlock()
	p := progress{name: k.name, outage: k.outage}
	for owner, e := range k.entries {
		switch failure := cmp.Or(e.failure, e.erasingFailure); {
		case failure != nil:
			p.failed++
			p.failure = firstOf(p.failure, problem.Wait(failure.Reason, "%s: %v", owner, failure))
		case e.inConflict:
			p.inConflict++
			p.conflict = firstOf(p.conflict, problem.Stall(problem.BackupConflict, "%s has other values than its backup; see its status", owner))
		case e.wanted != nil || e.record.head.NeedsErasing:
			p.writing++
		case !e.isKnown():
			p.reading++
		case e.isWoken:
			p.undecided++
			p.current++
		default:
			p.current++
		}
	}
	return p
}

// firstOf goes by the message, so that the choice does not depend on the order of a map. present may be nil.
func firstOf(present, other *problem.Problem) *problem.Problem {
	if present != nil && present.Message <= other.Message {
		return present
	}
	return other
}

// summary returns nil if every value is backed up. isKnown is false while reads are all that is
// under way, as after each start. The status then stays as it is.
func (p progress) summary() (summary *problem.Problem, isKnown bool) {
	switch {
	case p.outage != nil:
		return p.outage, true
	case !p.name.isKnown:
		return nil, false
	case p.name.rival != "":
		return p.name.inUse(), true
	case !p.name.isOurs:
		return p.name.claiming(), true
	case p.writing > 0 && p.failure == nil:
		total := p.current + p.reading + p.writing + p.inConflict
		return problem.Wait(problem.Progressing, "%d of %d objects are backed up", p.current, total), true
	}
	return cmp.Or(p.failure, p.conflict), p.reading+p.undecided == 0
}

// reportProgress keeps the store's status true until ctx ends. Work that ends within a moment does not show.
func (k *Keeper) reportProgress(ctx context.Context) {
	var shownAt time.Time
	for pause := reportInterval; sleep(ctx, pause); {
		pause = reportInterval
		if !k.config.CaughtUp() {
			continue
		}
		summary, isKnown := k.progress().summary()
		isProgress := summary != nil && summary.Reason == problem.Progressing
		if !isProgress || shownAt.IsZero() {
			shownAt = time.Now()
		}
		if !isKnown || isProgress && time.Since(shownAt) < progressInterval {
			continue
		}
		shownAt = time.Now()
		if err := k.store.Report(ctx, summary); err != nil && ctx.Err() == nil {
			k.config.Log.V(1).Info("Could not show the state of the backups", "cause", err.Error())
			pause = reportPause
		}
	}
}

// sleep returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// CollectMetrics counts the owners by the state of their backups.
func (k *Keeper) CollectMetrics(scrape metrics.Scrape) {
	p := k.progress()
	scrape.Add(metrics.Backups, p.current-p.undecided, "current")
	scrape.Add(metrics.Backups, p.reading+p.writing+p.undecided, "pending")
	scrape.Add(metrics.Backups, p.failed, "failed")
	scrape.Add(metrics.Backups, p.inConflict, "conflict")
	scrape.Count(metrics.BackupStoreUp, p.name.isKnown && p.outage == nil)
	scrape.Count(metrics.ClusterNameInUse, p.name.rival != "")
}
