package deliver

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// DryRun says what Run would do first, and does none of it. It takes the place of Run.
func (e *Engine) DryRun(ctx context.Context) (findings []owned.Finding, err error) {
	for _, owner := range e.translations.Drain() {
		if _, err := e.Load(ctx, owner); err != nil {
			return nil, err
		}
	}
	all := sets.New(e.index.Targets()...)
	for _, owner := range e.index.Owners() {
		state, _ := e.index.State(owner)
		aboutRoute, err := e.routeFindings(ctx, state)
		if err != nil {
			return nil, err
		}
		findings = append(findings, aboutRoute...)
		for missing := range state.Missing() {
			all.Insert(missing.Target)
		}
	}
	for target := range all {
		if job := e.peek(target); job != nil && !spec.IsRemote(target) {
			findings = append(findings, targetFindings(&job.Snapshot, e.decideOnce(ctx, job))...)
		}
	}
	return findings, ctx.Err()
}

// Load translates an owner for an engine that is not running, and returns its route, which may be nil.
func (e *Engine) Load(ctx context.Context, owner owned.Owner) (*Route, error) {
	route, err := e.routeOf(ctx, owner)
	if err == nil {
		e.install(owner, route)
	}
	return route, err
}

// peek begins a job that will not be applied. It is nil on a member that cannot be seen.
func (e *Engine) peek(target kube.Ref) *copyJob {
	c := e.clusterOf(target)
	if c == nil {
		return nil
	}
	return &copyJob{Job: e.index.Peek(c.Cluster, target), cluster: c}
}

// decideOnce returns what a job would decide after any short wait for a missing source.
func (e *Engine) decideOnce(ctx context.Context, job *copyJob) plan.Decision {
	e.gather(ctx, job)
	job.Snapshot.Memory.SourceMissingSince = job.Snapshot.Now.Add(-plan.SourceGrace)
	return e.decide(ctx, job)
}

func (e *Engine) routeFindings(ctx context.Context, state targets.State) (findings []owned.Finding, err error) {
	route := state.Route
	if route.Invalid != nil && route.Invalid.Reason != problem.Progressing {
		findings = append(findings, owned.Refusal(route.Owner, route.Self(), route.Invalid))
	}
	warnings, err := e.warningsOf(ctx, state, e.ownSupplyOf(ctx, route))
	for _, warning := range warnings {
		findings = append(findings, owned.Warning(route.Owner, route.Self(), warning))
	}
	for _, member := range state.Members {
		if cause := status.FailureOf(member); cause != nil {
			findings = append(findings, owned.Refusal(route.Owner, route.Self(), cause))
		}
	}
	return findings, err
}

func targetFindings(snapshot *plan.Snapshot, decision plan.Decision) (findings []owned.Finding) {
	preview := plan.PreviewOf(snapshot, decision)
	if preview.Plan != nil {
		findings = append(findings, preview.Plan.Finding(preview.Owner))
	}
	for owner, outcome := range preview.Outcomes {
		if outcome.Problem != nil && outcome.State != plan.Skipped {
			findings = append(findings, owned.Refusal(owner, snapshot.Target, outcome.Problem))
		}
	}
	return findings
}
