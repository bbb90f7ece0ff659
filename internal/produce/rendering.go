package produce

import (
	"maps"
	"slices"
	"time"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/produce/plan"
)

// A slow template is rendered in the background, and a later job publishes the
// result if it needs the very same rendering. This file is what lies between those jobs.

// renderingPatience lets a change that is rendered soon pass with no status write.
const renderingPatience = time.Second

// renderingMemory is what an owner's jobs remember of its slow renderings.
type renderingMemory struct {
	// awaited is the key of the rendering that the last job waited for, if any.
	awaited string
	// wasOvertaken says that another rendering was given up for it.
	wasOvertaken bool
	// behindSince, unless zero, is since when a Secret that is known to be out of date has waited.
	behindSince time.Time
	// forRepair is the key of a rendering of the stored values. It is kept while the ledger refuses new ones.
	forRepair string
}

// renderingOrigin is the sources from which a rendering was made, as they were then.
type renderingOrigin struct {
	generation int64
	versions   versions
	objects    map[kube.Ref]plan.Answer[*kube.Object]
	composed   *plan.Answer[plan.Composed]
}

// computationsFor returns all that the owner wants from the background after a decision.
func (g *gatherer) computationsFor(decision *plan.Decision) []queue.Computation {
	computations := slices.Clone(decision.Computations)
	for i, computation := range computations {
		if decision.Rendering != nil && computation.Key == decision.Rendering.Key {
			origin := g.originOf(decision)
			computations[i].Origin = origin
			computations[i].Size += origin.size()
		}
	}
	if key := g.mem.rendering.forRepair; key != "" {
		computations = append(computations, queue.Computation{Key: key})
	}
	return computations
}

func (g *gatherer) originOf(decision *plan.Decision) *renderingOrigin {
	answers := g.snapshot.Answers
	origin := &renderingOrigin{
		generation: g.snapshot.Recipe.Generation, versions: versions{},
		objects: map[kube.Ref]plan.Answer[*kube.Object]{}, composed: answers.Composed,
	}
	for _, source := range decision.Sources {
		if version, isFollowed := g.versions[source]; isFollowed {
			origin.versions[source] = version
		}
		if answer, wasRead := answers.Objects[source]; wasRead {
			origin.objects[source] = answer
		}
	}
	return origin
}

func (o *renderingOrigin) size() (size int) {
	for _, answer := range o.objects {
		if answer.Value != nil {
			size += answer.Value.Data.Size()
		}
	}
	return size
}

// keepStartedRendering has a job decide with the sources of the rendering that is under way, and reports whether
// it does. That is for sources that change faster than the template renders, which would otherwise never be
// published. The first change still cancels a rendering, and so does a new spec or a source that has gone.
func (e *Engine) keepStartedRendering(g *gatherer) bool {
	recipe, remembered := g.snapshot.Recipe, g.mem.rendering
	origin, hasStarted := e.background.OriginOnceStarted(recipe.Owner, remembered.awaited).(*renderingOrigin)
	if !hasStarted || !remembered.wasOvertaken || origin.generation != recipe.Generation {
		return false
	}
	hasChanged := false
	for source, version := range origin.versions {
		present := e.Cluster.Meta(source).GetVersion()
		if present == "" && version != "" {
			return false
		}
		hasChanged = hasChanged || present != version
	}
	if !hasChanged {
		return false
	}
	for source, version := range origin.versions {
		g.track(source)
		g.versions[source] = version
	}
	maps.Copy(g.snapshot.Answers.Objects, origin.objects)
	g.snapshot.Answers.Composed = origin.composed
	return true
}

// noteRendering remembers what a job waits for, once its writes have been tried.
func (e *Engine) noteRendering(w *writer, g *gatherer) {
	remembered, rendering := &w.mem.rendering, w.decision.Rendering
	ledgerFailed := g.snapshot.LedgerFailure != nil
	if rendering != nil && !ledgerFailed {
		isAnother := remembered.awaited != "" && remembered.awaited != rendering.Key
		remembered.wasOvertaken = remembered.wasOvertaken || isAnother
		remembered.awaited = rendering.Key
		return
	}

	switch {
	case rendering != nil:
		// The job has had to fall back on the stored values, and only now knows that it needs those rendered.
		*remembered = renderingMemory{forRepair: rendering.Key}
		e.background.Want(w.recipe.Owner, *rendering)
	case ledgerFailed:
		*remembered = renderingMemory{forRepair: remembered.forRepair}
	default:
		*remembered = renderingMemory{}
	}
}

// hasWaitedTooLong reports whether a Secret that is gone, or whose source has changed, has waited so
// long for its rendering that status must stop saying Ready. If it is too early, the job runs again then.
func (e *Engine) hasWaitedTooLong(w *writer, snapshot *plan.Snapshot) bool {
	remembered, last := &w.mem.rendering, snapshot.Memory.LastPublished
	isGone := w.versions[w.recipe.Ref()] == "" && w.recipe.Past.Secret != ""
	isBehind := isGone || last != nil && last.SourcesChanged
	if w.decision.Rendering == nil || !isBehind {
		return false
	}
	if remembered.behindSince.IsZero() {
		remembered.behindSince = w.now
	}
	due := remembered.behindSince.Add(renderingPatience)
	if w.now.Before(due) {
		e.queue.AddAt(due, w.recipe.Owner)
		return false
	}
	return true
}
