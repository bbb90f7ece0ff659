package owned

import (
	"context"
	"fmt"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

const (
	// A repair that lasts for calm has held. So many in a row that do not are a
	// fight, and not a person or a sync.
	calm        = 3 * time.Second
	fightLength = 20

	firstPause = time.Second
	lastPause  = 30 * time.Second
)

// Pace keeps the repairs of one object from becoming a loop, when another writer
// or admission keeps undoing them. The zero value is at ease.
type Pace struct {
	streak int
	// last is the time of the last write, and pause how long the next must wait.
	last  time.Time
	pause time.Duration
	// trouble, unless nil, stands until a write has held.
	trouble *problem.Problem
	// until is when the trouble is to be looked at again.
	until time.Time
}

// Until is when to call Apply again though nothing has changed, or zero.
func (p *Pace) Until() time.Time { return p.until }

// Apply is Plan.Apply and Verify, at this pace. repair says that the goal is as
// it was at the last write; a new goal is never held back. It returns the object
// if that was as planned or has been written, even beside an error.
func (p *Pace) Apply(ctx context.Context, cluster *kube.Cluster, goal Goal, plan Plan, repair bool, now time.Time) (*kube.Digest, error) {
	switch {
	case plan.Action == None && p.trouble != nil && now.Before(p.last.Add(calm)):
		p.until = p.last.Add(calm)
		return plan.Current, p.trouble
	case plan.Action == None:
		if p.trouble != nil {
			*p = Pace{}
		}
		return plan.Current, nil
	case repair && now.Before(p.last.Add(p.pause)):
		p.until = p.last.Add(p.pause)
		return nil, p.trouble
	}

	if now.After(p.last.Add(p.pause + calm)) {
		*p = Pace{}
	}
	trouble := p.trouble
	if repair && p.streak+1 >= fightLength && trouble == nil {
		trouble = contended(goal.Ref, cluster.LastWriter(ctx, goal.Ref, plan.Edit))
	}
	written, err := plan.Apply(ctx, cluster, now)
	if err != nil {
		return nil, err
	}
	if p.last = now; repair {
		p.streak++
	}
	if altered := problem.From(Verify(goal, written)); altered != nil {
		trouble = altered
	} else if trouble != nil && trouble.Reason == problem.WriteAltered {
		*p, trouble = Pace{}, nil
	}
	if p.trouble = trouble; trouble == nil {
		return written, nil
	}
	p.pause = min(max(2*p.pause, firstPause), lastPause)
	p.until = now.Add(min(p.pause, calm))
	return written, trouble
}

func contended(ref kube.Ref, manager string) *problem.Problem {
	who := "something keeps deleting"
	if manager != "" {
		who = fmt.Sprintf("field manager %q keeps undoing our changes to", manager)
	}
	return problem.Wait(problem.Contended, "%s %s, so it is repaired less and less often; stop that writer, or have it leave our keys alone", who, ref)
}
