package owned

import (
	"context"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
)

const (
	// holdTime is how long a repair must last to count as having held.
	holdTime = 3 * time.Second
	// fightLength is how many undone repairs in a row show a fight with another controller. A person or a sync causes fewer.
	fightLength = 20
)

// repairBackoff spaces the repairs of an object that something keeps undoing.
var repairBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Cap: 30 * time.Second, Steps: math.MaxInt}

// Pace keeps the repairs of one object from becoming a loop, when another writer
// or admission keeps undoing them. The zero value holds nothing back.
type Pace struct {
	// streak counts the repairs in a row that have not held.
	streak int
	// last is the time of the last write, and pause how long the next must wait.
	last  time.Time
	pause time.Duration
	// backoff is nil until the first pause. Every copy has a Pace, and few ever need one.
	backoff *wait.Backoff
	// trouble, unless nil, is reported until a write has held.
	trouble *problem.Problem
	// until is when the trouble is to be looked at again.
	until time.Time
}

// IsIdle reports whether the zero value would do the same from now on.
func (p *Pace) IsIdle() bool { return p.streak == 0 && p.trouble == nil }

// Until is when to call Apply again even if nothing changes. It is zero if there is no need.
func (p *Pace) Until() time.Time { return p.until }

// Apply applies a plan and verifies the result, unless the write must wait. repair says that
// the goal is the same as at the last write. A write for a new goal never waits.
// If the object needed no change or has been written, it is returned even with an error.
func (p *Pace) Apply(ctx context.Context, cluster *kube.Cluster, goal Goal, plan Plan, repair bool, now time.Time) (*kube.Digest, error) {
	switch {
	case plan.Action == None && p.trouble != nil && now.Before(p.last.Add(holdTime)):
		p.until = p.last.Add(holdTime)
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

	if now.After(p.last.Add(p.pause + holdTime)) {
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
	p.last = now
	if repair {
		p.streak++
	}
	if altered := problem.From(Verify(goal, written)); altered != nil {
		trouble = altered
	} else if trouble != nil && trouble.Reason == problem.WriteAltered {
		*p = Pace{}
		trouble = nil
	}
	p.trouble = trouble
	if trouble == nil {
		return written, nil
	}
	if p.backoff == nil {
		p.backoff = new(repairBackoff)
	}
	p.pause = p.backoff.Step()
	p.until = now.Add(min(p.pause, holdTime))
	return written, trouble
}

func contended(ref kube.Ref, manager string) *problem.Problem {
	who := "something keeps deleting"
	if manager != "" {
		who = fmt.Sprintf("field manager %q keeps undoing our changes to", manager)
	}
	return problem.Wait(problem.Contended, "%s %s, so it is repaired less and less often; stop that writer, or have it leave our keys alone", who, ref)
}
