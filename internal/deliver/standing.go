package deliver

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// standing is what has become of the claim that a mark records.
type standing int

const (
	// vacant: there is no mark.
	vacant standing = iota
	// held: the owner still has the target, whether or not it can write to it.
	held
	// kept: the owner has let go, and the copy stays as it is.
	kept
	// returned: the user has taken the invitation off their object. What is in it
	// stays, since they may have put their own values there in the same edit.
	returned
	// revoked: the route no longer wants the copy, or may no longer have it.
	revoked
	// sourceless: the source is gone, and the route asks for its copies to go too.
	sourceless
	// orphaned: the owner is gone, and asked for its copies to go too.
	orphaned
)

func (s standing) removes() bool { return s == revoked || s == sourceless || s == orphaned }

func disposed(d Disposal) standing {
	if d == Remove {
		return revoked
	}
	return kept
}

// judge is the whole rule for when a copy goes. route is the mark's owner's, and
// nil if that is gone; request.Target carries the mark.
func judge(mark *owned.Mark, route *Route, request Request) standing {
	if _, invited := request.Target.Annotations[mark.Invitation]; mark.Guest() && !invited {
		return returned
	}
	switch {
	case mark.Returned, route == nil && mark.Retain:
		return kept
	case route == nil:
		return orphaned
	case route.Consent == nil:
		return held
	}
	grant, refusal := route.Consent(request)
	wanted := route.Selects(request.Target.Ref, request.Namespace)
	if route.implies(request.Target.Ref) {
		// With no source the tokens stay, and so must their account.
		wanted = route.mintsIn(request.Namespace) && (request.Source == nil || accountOf(request.Source) == request.Target.Name)
	}
	switch {
	case refusal != nil && refusal.Class == problem.Transient:
		return held
	case refusal != nil:
		return disposed(route.Policy.OnRefusal)
	case mark.Guest() && grant.Invitation == "":
		return revoked
	case route.Suspended || route.Invalid != nil || route.Partial && !wanted:
		return held
	case !wanted && route.Policy.KeepUnselected:
		return kept
	case !wanted:
		return revoked
	// Naming another source that is not there, as by a slip, takes nothing away.
	case request.Source == nil && route.Policy.OnSourceMissing == Remove && slices.Contains(mark.Sources, route.Source):
		return sourceless
	}
	return held
}

// standingOf judges the pass's mark from the caches. Before it says that a copy
// goes it asks the API server too, since a cache may be behind.
func (e *Engine) standingOf(ctx context.Context, p *pass) (standing, error) {
	if p.mark == nil {
		return vacant, nil
	}
	owner := p.mark.Owner
	served := e.dialects[owner.API]
	switch {
	case p.wiped && (p.mark.Guest() || p.holder == nil):
		return vacant, nil
	case served == nil || !e.Cluster.Watches(owner.Namespace):
		return kept, nil // not ours to judge
	case !served.open.Load():
		return held, nil
	}

	route, err := p.holder, error(nil)
	if route == nil {
		// Installing its route, if it has one, brings us back here.
		if route, err = served.Translate(ctx, e.Views.Cached, owner); route != nil || err != nil {
			return held, err
		}
		e.policies.overrule(p)
	}
	verdict, err := judgeFrom(ctx, e.Views.Cached, p, route, p.namespace)
	// An owner that is its own source has gone with it.
	source := owner.Self()
	lacksSource := verdict == orphaned && slices.Contains(p.mark.Sources, source) && e.Cluster.Meta(source) == nil
	if verdict == sourceless {
		source, lacksSource = route.Source, true
	}
	if !lacksSource {
		p.memo.sourcelessSince = time.Time{}
	}
	switch {
	case err != nil:
		return held, err
	case p.wiped && verdict != held:
		return vacant, nil // memory is enough for a repair, but not for a removal
	case verdict == orphaned && p.retain:
		return kept, p.retainCopy(ctx)
	case lacksSource && p.rehearsal == nil && e.sourceMayReturn(ctx, p, source):
		return held, nil
	case !verdict.removes():
		return verdict, nil
	}
	return e.confirm(ctx, served, p, verdict)
}

// sourceGrace covers a source that is deleted and created again, as by a forced replace.
const sourceGrace = 2 * time.Second

// sourceMayReturn reports whether a missing source should be waited for, and if
// so has the target visited again.
func (e *Engine) sourceMayReturn(ctx context.Context, p *pass, source kube.Ref) bool {
	now := e.Clock.Now()
	if p.memo.sourcelessSince.IsZero() {
		p.memo.sourcelessSince = now
	}
	if now.Sub(p.memo.sourcelessSince) >= sourceGrace && !e.Cluster.Interrupted(source) && !e.Lineage.Produced(ctx, source) {
		return false
	}
	p.site.targets.AddAfter(sourceGrace, p.ref)
	return true
}

func (e *Engine) confirm(ctx context.Context, dialect Dialect, p *pass, verdict standing) (standing, error) {
	// A copy that its user has made a source in its own right is theirs.
	if self := ownerAt(p.mark.Owner.API, p.ref); p.site == e.home && self != p.mark.Owner && self.Kind == string(p.ref.Kind) {
		if route, err := dialect.Translate(ctx, e.Views.Cached, self); err != nil || route != nil && route.hasPatterns() {
			return kept, err
		}
	}
	if verdict == orphaned {
		written := p.meta.Version
		if p.site != e.home {
			written = "" // another cluster's versions say nothing of the order here
		}
		if deleted, err := dialect.Deleted(ctx, p.mark.Since, written); !deleted || err != nil {
			return kept, err
		}
	}
	route, err := dialect.Translate(ctx, e.Views.Live, p.mark.Owner)
	if err != nil {
		return held, err
	}
	namespace := p.namespace
	if route != nil {
		if namespace, err = e.liveNamespace(ctx, p); err != nil {
			return held, err
		}
	}
	if namespace != nil {
		if live, err := judgeFrom(ctx, e.Views.Live, p, route.on(p.ref.Member, nil), namespace); live == verdict || err != nil {
			return live, err
		}
	}
	return held, fmt.Errorf("checking whether %s is still wanted: %w", p.ref, kube.ErrStale)
}

func (e *Engine) liveNamespace(ctx context.Context, p *pass) (*corev1.Namespace, error) {
	if p.site != e.home {
		return p.site.member.Namespace(ctx, p.ref.Namespace)
	}
	return kube.Find[corev1.Namespace](ctx, e.Views.Live, "", p.ref.Namespace)
}

func judgeFrom(ctx context.Context, view kube.View, p *pass, route *Route, namespace *corev1.Namespace) (standing, error) {
	request := Request{Namespace: namespace, Target: p.meta, Member: p.ref.Member}
	if len(p.mark.Sources) > 0 {
		request.CollectedFrom = p.mark.Sources[0].Member
	}
	if route != nil && route.Consent != nil {
		var err error
		if request.Source, err = view.Meta(ctx, route.Source); err != nil {
			return held, err
		}
	}
	return judge(p.mark, route, request), nil
}

// ownerAt is the object itself as an owner, for dialects that work by annotation.
func ownerAt(api owned.API, ref kube.Ref) owned.Owner { return api.Owner(ref.Namespace, ref.Name) }
