package deliver

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/status"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// This file has what the command line asks of an engine that is not running. It writes nothing.

// CopyState is how one target stands towards a source.
type CopyState string

// The states.
const (
	CopyCurrent CopyState = "current"
	CopyStale   CopyState = "stale"
	// CopyMissing is wanted and not there, and CopySkipped is chosen but gets none.
	CopyMissing CopyState = "missing"
	CopySkipped CopyState = "skipped"
	// CopyDetached is there, and no longer follows the source.
	CopyDetached CopyState = "detached"
	CopyUnknown  CopyState = "unknown"
)

// Copy is one target that has, or should have, a source's content.
type Copy struct {
	Ref   kube.Ref
	Owner owned.Owner
	State CopyState
	// Keys is those that differ, and Cause why it is not current, if that is known.
	Keys  []string
	Cause *problem.Problem
	// Minted is a token of its own on a member, and Collected one that was brought back.
	Minted, Collected bool
}

// RoutesFrom returns the loaded routes that copy a source, the oldest first.
func (e *Engine) RoutesFrom(source kube.Ref) []*Route {
	routes := e.index.RoutesFrom(source)
	slices.SortFunc(routes, spec.BySeniority)
	return routes
}

// Warnings returns all that a report would warn a loaded route's owner of.
func (e *Engine) Warnings(ctx context.Context, route *Route) ([]*problem.Problem, error) {
	state, isLoaded := e.index.State(route.Owner)
	if !isLoaded {
		return nil, nil
	}
	return e.warningsOf(ctx, state, e.ownSupplyOf(ctx, route))
}

// Inspect judges each target of a loaded route in clusters, by its content.
func (e *Engine) Inspect(ctx context.Context, route *Route) (copies []Copy) {
	state, _ := e.index.State(route.Owner)
	wanted := slices.Collect(maps.Keys(state.Links))
	for missing := range state.Missing() {
		if _, hasLink := state.Links[missing.Target]; !hasLink {
			wanted = append(wanted, missing.Target)
		}
	}
	wanted = slices.DeleteFunc(wanted, func(target kube.Ref) bool { return spec.IsRemote(target) || route.Implies(target) })
	e.prefetch(ctx, wanted)
	for _, target := range wanted {
		if inspected, isWanted := e.InspectCopy(ctx, route, target); isWanted {
			copies = append(copies, inspected)
		}
	}
	for _, member := range state.Members {
		copies = append(copies, wholeMember(route, member))
	}
	sortCopies(copies)
	return copies
}

// prefetch reads targets with a few calls to each cluster, where their jobs would make one call each.
func (e *Engine) prefetch(ctx context.Context, all []kube.Ref) {
	byCluster := map[*cluster][]kube.Ref{}
	for _, target := range all {
		if c := e.clusterOf(target); c != nil {
			byCluster[c] = append(byCluster[c], target)
		}
	}
	for c, refs := range byCluster {
		c.api.PrefetchDigests(ctx, refs)
	}
}

// wholeMember stands for the copies on a member that refuses a route, or cannot be seen.
func wholeMember(route *Route, member targets.MemberState) Copy {
	whole := Copy{Ref: member.Ref(), Owner: route.Owner, State: CopyMissing, Cause: member.Refusal}
	switch {
	case member.Refusal == nil:
		whole.State = CopyUnknown
		whole.Cause = member.Outage
	case !member.Named:
		whole.State = CopySkipped
	}
	return whole
}

// InspectCopy is Inspect for one target. It returns false if the route does not want it.
func (e *Engine) InspectCopy(ctx context.Context, route *Route, target kube.Ref) (Copy, bool) {
	job := e.peek(target)
	if job == nil || !slices.ContainsFunc(job.Snapshot.Claims, func(c plan.Claim) bool { return c.Route.Owner == route.Owner }) {
		return Copy{}, false
	}
	if target.Member == "" && route.DestinationOf(target, spec.NewNamespace(target.Namespace)).Collects() {
		collected := Copy{Ref: target, Owner: route.Owner, State: CopyMissing, Collected: true}
		if mark := job.Snapshot.Mark; mark != nil && mark.Owner == route.Owner {
			// Only the job of the token on its member can tell whether it is current.
			collected.State = CopyUnknown
		}
		return collected, true
	}
	return copyOf(route.Owner, &job.Snapshot, e.decideOnce(ctx, job)), true
}

// copyOf reads from a decision how its target stands for one owner.
func copyOf(owner owned.Owner, snapshot *plan.Snapshot, decision plan.Decision) Copy {
	preview := plan.PreviewOf(snapshot, decision)
	outcome := preview.Outcomes[owner]
	isOurs := decision.Mark != nil && decision.Mark.Owner == owner
	isPlanned := preview.Plan != nil && preview.Owner == owner

	c := Copy{Ref: snapshot.Target, Owner: owner, Cause: outcome.Problem, Minted: isOurs && decision.Mark.Minted}
	switch {
	case errors.Is(decision.Err, kube.ErrNamespaceGone):
		c.State = CopySkipped
		c.Cause = problem.Wait(problem.Terminating, "%v", decision.Err)
	case outcome.State == plan.Skipped && !isOurs:
		c.State = CopySkipped
	case hidesContent(c.Cause):
		c.State = CopyUnknown
	case !isPlanned && !isOurs, isPlanned && preview.Plan.Action == owned.Create:
		c.State = CopyMissing
	case !isPlanned:
		c.State = CopyStale
	case findsOtherData(preview.Plan):
		c.State = CopyStale
		c.Keys = preview.Plan.Finding(owner).Keys
	default:
		c.State = CopyCurrent
	}
	return c
}

// hidesContent reports whether a problem, which may be nil, has kept the target from being compared.
func hidesContent(cause *problem.Problem) bool {
	return cause != nil && slices.Contains([]problem.Reason{problem.NotWatched, problem.APIError, problem.Progressing}, cause.Reason)
}

func findsOtherData(p *owned.Plan) bool {
	isRemade := p.Action == owned.Replace || p.Action == owned.Delete
	return isRemade || p.Edit.ChangesData() || p.Shortfall != nil
}

// Unwanted returns, by source, the copies that no loaded route wants.
func (e *Engine) Unwanted() map[kube.Ref][]kube.Ref {
	copies := map[kube.Ref][]kube.Ref{}
	for _, target := range e.index.Unclaimed() {
		c := e.clusterOf(target)
		if c == nil {
			continue
		}
		if mark := c.Mark(target); mark != nil && len(mark.Sources) > 0 && mark.Sources[0].Kind == target.Kind {
			copies[mark.Sources[0]] = append(copies[mark.Sources[0]], target)
		}
	}
	return copies
}

// Compare describes unwanted copies of a source. Their Keys are those with a value that the source lacks.
func (e *Engine) Compare(ctx context.Context, source kube.Ref, unwanted []kube.Ref) (copies []Copy) {
	original, sourceErr := e.Cluster.Digest(ctx, source)
	e.prefetch(ctx, unwanted)
	for _, target := range unwanted {
		job := e.peek(target)
		if job == nil || job.Snapshot.Mark == nil {
			continue
		}
		mark := job.Snapshot.Mark
		digest, err := job.cluster.api.Digest(ctx, target)
		if err == nil && (digest == nil || digest.Version != job.Snapshot.Object.Version) {
			err = kube.ErrStale
		}
		c := Copy{Ref: target, Owner: mark.Owner, State: CopyDetached, Minted: mark.Minted, Cause: problem.From(errors.Join(sourceErr, err))}
		if c.Cause != nil {
			c.State = CopyUnknown
		} else if original != nil && !c.Minted {
			c.Keys = keysWithOtherValues(digest, mark, original)
		}
		copies = append(copies, c)
	}
	sortCopies(copies)
	return copies
}

// keysWithOtherValues returns our keys of a copy whose values are under no key of its source, as a key may have been renamed.
func keysWithOtherValues(copied *kube.Digest, mark *owned.Mark, source *kube.Digest) (keys []string) {
	values := sets.New(slices.Collect(maps.Values(source.Data))...)
	for _, key := range slices.Sorted(maps.Keys(copied.Data)) {
		isOurs := mark.Whole || slices.Contains(mark.Keys, key)
		if isOurs && !values.Has(copied.Data[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

func sortCopies(copies []Copy) {
	slices.SortFunc(copies, func(a, b Copy) int { return status.ByPath(a.Ref, b.Ref) })
}
