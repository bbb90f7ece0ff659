package deliver

import (
	"cmp"
	"context"
	"slices"

	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/deliver/tokens"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// gather adds to a job's snapshot what the caches know. It calls no server.
func (e *Engine) gather(ctx context.Context, job *copyJob) {
	s := &job.Snapshot
	s.Rules = e.rules()
	s.Now = e.Clock.Now()
	for i := range s.Claims {
		e.gatherClaim(ctx, s, &s.Claims[i])
	}
	if s.Mark != nil {
		e.gatherHolder(ctx, s.Mark, &s.Holder)
		s.HasTokens = e.hasTokens(job.cluster, s.Target)
	}
	// The owners of a member's own Keyward cannot be looked up, and are taken to exist.
	if mark := owned.Produced.Read(s.Object); mark != nil && (!s.Cluster.IsHub() || e.Lineage.Active(ctx, mark.Owner)) {
		s.ProducedMark = mark
	}
	// Without this, nearly every job would have to decide again.
	if digest := job.cluster.api.CachedDigest(s.Target); digest != nil {
		s.Digest = plan.Got(digest, nil)
	}
}

func (e *Engine) gatherClaim(ctx context.Context, s *plan.Snapshot, claim *plan.Claim) {
	route := claim.Route
	claim.Destination = route.DestinationOf(s.Target, s.NamespaceOrNew())
	claim.DialectHasSynced = e.dialects[route.API].hasSynced.Load()
	claim.SourceMeta = plan.Got(e.Cluster.Known(route.Source))
	claim.Cycle = e.Lineage.Check(ctx, s.Target, claim.MadeFrom())
	if claim.Destination.Collects() {
		claim.Collected = e.collected.For(route.Owner, claim.Destination.Collect)
	}
}

func (e *Engine) gatherHolder(ctx context.Context, mark *owned.Mark, holder *plan.Holder) {
	dialect := e.dialects[mark.Owner.API]
	holder.IsServed = dialect != nil && e.Cluster.Watches(mark.Owner.Namespace)
	holder.DialectHasSynced = holder.IsServed && dialect.hasSynced.Load()
	switch {
	case !holder.DialectHasSynced:
	case holder.Route == nil:
		route, err := dialect.Translate(ctx, e.Views.Cached, mark.Owner)
		holder.Exists = plan.Got(route != nil, err)
		holder.IsStillAnObject = e.Cluster.Meta(mark.Owner.Self()) != nil
		holder.LastPolicy = cmp.Or(e.retention.PolicyFor(mark), holder.LastPolicy)
	case holder.Route.Consent != nil:
		holder.SourceMeta = plan.Got(e.Cluster.Known(holder.Route.Source))
	}
}

// hasTokens reports whether target is a ServiceAccount on a member, and a token of ours names it.
// That token may be of any route, also one that is suspended or has gone and left it.
func (e *Engine) hasTokens(c *cluster, target kube.Ref) bool {
	if target.Kind != kube.ServiceAccount || c.IsHub() {
		return false
	}
	secrets := e.index.Find(target.Member, target.Namespace, func(n targets.Neighbour) bool { return n.Kind == kube.Secret })
	return slices.ContainsFunc(secrets, func(ref kube.Ref) bool {
		secret := c.api.Meta(ref)
		return tokens.AccountOf(secret) == target.Name && c.OwnMark(secret) != nil
	})
}

// read adds to a job's snapshot the one input that its decision needs.
func (e *Engine) read(ctx context.Context, job *copyJob, need plan.Need) {
	s := &job.Snapshot
	api := job.cluster.api
	switch need.Input {
	case plan.Digest:
		s.Digest = plan.Got(api.Digest(ctx, s.Target))
	case plan.Whole:
		s.Whole = plan.Got(api.Read(ctx, s.Target))
	case plan.Account:
		s.Account = plan.Got(api.Known(need.Ref))
	case plan.Sources:
		s.Claims[need.Claim].Sources = e.sources.read(ctx, s.Claims[need.Claim].Route)
	case plan.NameRefusal:
		claim := &s.Claims[need.Claim]
		request := owned.NameRequest{Target: s.Target, Cluster: api, Namespace: s.NamespaceOrNew(), From: claim.Route.Namespace, Accepted: need.IsAccepted}
		claim.NameRefusal = plan.Got(e.Names.Check(ctx, request), nil)
	case plan.SourceMayReturn:
		s.Removal.SourceMayReturn = plan.Got(e.Cluster.Interrupted(need.Ref) || e.Lineage.Produced(ctx, need.Ref), nil)
	case plan.OwnRoute:
		self := need.Mark.Owner.Owner(s.Target.Namespace, s.Target.Name)
		s.Removal.OwnRoute = plan.Got(e.dialects[self.API].Translate(ctx, e.Views.Cached, self))
	case plan.OwnerWasDeleted:
		s.Removal.OwnerWasDeleted = plan.Got(e.dialects[need.Mark.Owner.API].Deleted(ctx, need.Mark.Since, versionOnHub(s)))
	case plan.LiveRoute:
		s.Removal.Route = plan.Got(e.dialects[need.Mark.Owner.API].Translate(ctx, e.Views.Live, need.Mark.Owner))
	case plan.LiveNamespace:
		s.Removal.Namespace = plan.Got(e.liveNamespace(ctx, job.cluster, s.Target.Namespace))
	case plan.LiveSourceMeta:
		s.Removal.SourceMeta = plan.Got(e.Views.Live.Meta(ctx, need.Ref))
	default:
		panic(&need)
	}
}

// versionOnHub is empty for a target on a member, whose versions say nothing of the order of events here.
func versionOnHub(s *plan.Snapshot) string {
	if s.Cluster.IsHub() {
		return s.Object.Version
	}
	return ""
}
