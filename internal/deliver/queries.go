package deliver

import (
	"slices"
	"strings"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver/plan"
	"keyward.dev/keyward/internal/deliver/spec"
	"keyward.dev/keyward/internal/deliver/targets"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// This file has what other engines and the dialects ask of a running engine. It calls no server.

// Knows reports whether the engine has a route of owner's, and whether it has seen any copy.
func (e *Engine) Knows(owner owned.Owner) (route, copies bool) {
	return e.index.Route(owner) != nil, len(e.index.Copies(owner)) > 0
}

// Senders returns the routes that want target and whose source exists.
func (e *Engine) Senders(target kube.Ref) []*Route {
	return slices.DeleteFunc(e.index.RoutesTo(target), func(route *Route) bool { return e.Cluster.Meta(route.Source) == nil })
}

// KeyInCopies returns what a key of an owner's source is called in its copies.
func (e *Engine) KeyInCopies(owner owned.Owner, key string) (name string, copied bool) {
	if route := e.index.Route(owner); route != nil {
		return route.Projection.NameOf(key)
	}
	return "", false
}

// Lagging returns the copies that do not hold a source as it is now, each with the
// reason. known is false while some have yet to be looked at.
func (e *Engine) Lagging(source kube.Ref) (lagging map[kube.Ref]string, known bool) {
	version := e.Cluster.Meta(source).GetVersion()
	lagging = map[kube.Ref]string{}
	known = true
	for _, state := range e.statesFrom(source) {
		for _, member := range state.Members {
			if member.IsConnecting() {
				known = false
			} else if member.Refusal == nil {
				lagging[member.Ref()] = "cannot be reached"
			}
		}
		for _, target := range e.followersOf(state) {
			reason, isKnown := lagOf(state.Route, state.Links[target], version)
			known = known && isKnown
			if reason != "" {
				lagging[target] = reason
			}
		}
	}
	return lagging, known
}

// lagOf returns why a target does not hold that version of its source, or nothing if it does.
func lagOf(route *Route, link targets.Link, version string) (reason string, known bool) {
	outcome := link.Outcome
	hasHeldSource := outcome.SourceVersion != ""
	switch {
	case slices.Contains(strings.Fields(outcome.SourceVersion), version):
		return "", true
	case outcome.Problem != nil && (!hasHeldSource || !link.IsPending):
		return "is not current (" + string(outcome.Problem.Reason) + ")", true
	case route.Invalid != nil:
		return "is not current (" + string(route.Invalid.Reason) + ")", true
	case hasHeldSource:
		return "is being written", true
	}
	return "", !link.IsPending
}

// CopiesOf returns the objects that follow a source, or may have, on the hub and on the members that can be seen.
func (e *Engine) CopiesOf(source kube.Ref) (copies []kube.Ref) {
	for _, state := range e.statesFrom(source) {
		copies = append(copies, e.followersOf(state)...)
		// Pods keep what they read from a copy that has gone since, whatever keeps it away.
		// One that is back still counts as gone until its job has judged it.
		for target, link := range state.Links {
			isCopy := link.IsClaimed && target.Kind == source.Kind
			if isCopy && (link.Outcome.WasAbsent || e.metaOf(target) == nil) {
				copies = append(copies, target)
			}
		}
	}
	return slices.DeleteFunc(copies, func(target kube.Ref) bool { return spec.IsRemote(target) || e.clusterOf(target) == nil })
}

// MarkOf returns the mark of a copy that this hub has delivered, or nil for any other object.
func (e *Engine) MarkOf(object kube.Ref) *owned.Mark {
	meta := e.metaOf(object)
	if object.Member == "" {
		return e.Lineage.Delivery(meta)
	}
	if mark := owned.Sent.Read(meta); mark != nil && mark.Hub == e.Hub() {
		return mark
	}
	return nil
}

// Delivers reports whether a route from source wants an object.
func (e *Engine) Delivers(source, object kube.Ref) bool {
	return slices.ContainsFunc(e.index.RoutesTo(object), func(route *Route) bool { return route.Source == source })
}

// metaOf returns nil for an object on a member that cannot be seen.
func (e *Engine) metaOf(object kube.Ref) *kube.Meta {
	if c := e.clusterOf(object); c != nil {
		return c.api.Meta(object)
	}
	return nil
}

func (e *Engine) statesFrom(source kube.Ref) (states []targets.State) {
	for _, route := range e.index.RoutesFrom(source) {
		if state, found := e.index.State(route.Owner); found {
			states = append(states, state)
		}
	}
	return states
}

// followersOf returns the targets that hold a route's source, or will as soon as they can
// be written. One that was refused, or whose name is taken, has nothing that could be stale.
func (e *Engine) followersOf(state targets.State) (followers []kube.Ref) {
	for target, link := range state.Links {
		if link.IsClaimed && e.follows(state, target) {
			followers = append(followers, target)
		}
	}
	if state.Route.Invalid == nil {
		return followers
	}
	// An invalid route claims nothing, and the copies that it has go stale.
	for target := range state.Copies {
		if e.index.OpenCluster(target.Member) != nil && !state.Route.Implies(target) {
			followers = append(followers, target)
		}
	}
	return followers
}

func (e *Engine) follows(state targets.State, target kube.Ref) bool {
	isRefused := isRefusal(state.Links[target].Outcome)
	if !spec.IsRemote(target) {
		return !state.Route.Implies(target) && (!isRefused || state.Copies.Has(target))
	}
	publication := state.Route.PublicationAt(target)
	wasWritten := publication.Last != "" || publication.Prepared != nil && publication.Prepared.IsSettled || e.publisher.HasWritten(target)
	return !publication.Withdraw && (!isRefused || wasWritten)
}

// isRefusal reports whether nothing will be written to a target until someone acts.
func isRefusal(outcome plan.Outcome) bool {
	isStuck := outcome.Problem != nil && outcome.Problem.Class != problem.Transient
	return outcome.State == plan.Skipped || isStuck && outcome.SourceVersion == "" && !outcome.IsImminent
}
