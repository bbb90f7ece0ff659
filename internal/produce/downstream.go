package produce

import (
	"context"
	"maps"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/base/spread"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/plan"
)

// This file is the link to the rollout engine. That engine asks which Secrets have yet to be made
// from a changed source, and this one asks it when an overlap may end.

const (
	// rolloutPoll is how often a rollout is looked at. That calls no server.
	rolloutPoll = 500 * time.Millisecond
	// After its overlap, a rollout is looked at only once in that many polls. A pod can keep a former value for months.
	pollsAfterOverlap = 10
)

// Downstream is the copies, workloads and pods that get their content from a Secret.
type Downstream interface {
	// SpreadOf names those that do not yet have the Secret as the cache has it.
	SpreadOf(secret kube.Ref) spread.Report
	// OverlapChanged says that Engine.InOverlap or Engine.AfterOverlap has a new answer for the Secret.
	OverlapChanged(secret kube.Ref)
}

// madeSecrets has the Secrets that have sources or overlaps, or that wait for a rollout. It is safe for concurrent use.
type madeSecrets struct {
	// sources has the objects from which each Secret is made.
	sources tracker.Tracker[kube.Ref, kube.Ref]

	mu       sync.Mutex
	bySecret map[kube.Ref]madeSecret
	// rollingOut has the entries of bySecret that wait for a rollout.
	rollingOut map[kube.Ref]madeSecret
}

// madeSecret is what the last job for a Secret found.
type madeSecret struct {
	owner   owned.Owner
	sources []kube.Ref
	// versions has the sources as the Secret has them. It is nil if the Secret could not be made.
	versions     versions
	afterOverlap sensitive.Successors
	inOverlap    bool
	// certificates is as in plan.Decision.
	certificates map[kube.Ref][]spread.Certificate
	// progress is nil unless the status of a value depends on it.
	progress *spread.Report
	// unchecked says that we cannot tell yet whether the Secret has the present content of its sources.
	unchecked bool
}

func (m *madeSecrets) get(secret kube.Ref) madeSecret {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bySecret[secret]
}

func (m *madeSecrets) set(secret kube.Ref, made madeSecret) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bySecret == nil {
		m.bySecret = map[kube.Ref]madeSecret{}
		m.rollingOut = map[kube.Ref]madeSecret{}
	}
	m.remove(secret)
	m.sources.Set(secret, made.sources...)
	if len(made.sources) > 0 || len(made.afterOverlap) > 0 || made.inOverlap || made.progress != nil {
		m.bySecret[secret] = made
	}
	if made.progress != nil {
		m.rollingOut[secret] = made
	}
}

// forget leaves out the Secrets that another owner has made since.
func (m *madeSecrets) forget(owner owned.Owner, secrets ...kube.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if m.bySecret[secret].owner == owner {
			m.remove(secret)
			m.sources.Forget(secret)
		}
	}
}

// remove needs the lock.
func (m *madeSecrets) remove(secret kube.Ref) {
	delete(m.bySecret, secret)
	delete(m.rollingOut, secret)
}

func (m *madeSecrets) allRollingOut() map[kube.Ref]madeSecret {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.rollingOut)
}

// AfterOverlap says what the end of its overlaps will make of a Secret's values.
func (e *Engine) AfterOverlap(secret kube.Ref) sensitive.Successors {
	return e.secrets.get(secret).afterOverlap
}

// InOverlap reports whether a value of a Secret is in an overlap, or its purge is rolling out.
func (e *Engine) InOverlap(secret kube.Ref) bool { return e.secrets.get(secret).inOverlap }

// InputsOf returns the objects and remote secrets from which a Secret is made.
func (e *Engine) InputsOf(secret kube.Ref) []kube.Ref { return e.secrets.sources.Dependencies(secret) }

// MadeFrom returns the Secrets that have an object as a source.
func (e *Engine) MadeFrom(source kube.Ref) []kube.Ref { return e.secrets.sources.Dependents(source) }

// Lagging returns the Secrets that have an object as a source, and do not have its present content yet.
func (e *Engine) Lagging(source kube.Ref) (lagging map[kube.Ref]string, known bool) {
	version := e.Cluster.Meta(source).GetVersion()
	lagging = map[kube.Ref]string{}
	for _, secret := range e.MadeFrom(source) {
		made := e.secrets.get(secret)
		if made.unchecked {
			return nil, false
		}
		if made.versions[source] != version {
			lagging[secret] = "has not been made from it yet"
		}
	}
	return lagging, true
}

// CertificatesFrom returns the certificates whose CA is in a Secret, by the Secret that has them.
func (e *Engine) CertificatesFrom(issuer kube.Ref) map[kube.Ref][]spread.Certificate {
	bySecret := map[kube.Ref][]spread.Certificate{}
	for _, secret := range e.MadeFrom(issuer) {
		if certificates := e.secrets.get(secret).certificates[issuer]; len(certificates) > 0 {
			bySecret[secret] = certificates
		}
	}
	return bySecret
}

// recordSecret keeps what a job has found, for AfterOverlap, MadeFrom, Lagging and followRollouts.
func (e *Engine) recordSecret(w *writer, outcome Outcome) {
	decision, secret := w.decision, w.recipe.Ref()
	for _, left := range decision.Leave {
		e.secrets.forget(w.recipe.Owner, left.Ref)
	}
	last := e.secrets.get(secret)
	next := madeSecret{owner: w.recipe.Owner, sources: decision.Sources, versions: w.versions}
	if w.ledgerStored {
		next.progress = decision.Progress
	}
	switch {
	case outcome.Secret != "":
		next.afterOverlap = decision.AfterOverlap
		next.inOverlap = decision.InOverlap
		next.certificates = decision.Certificates
	case decision.Mark != nil:
		// The job failed, so the Secret is as it was.
		next.sources = w.recipe.SourcesIn(decision.Mark)
		next.versions = nil
		next.afterOverlap = last.afterOverlap
		next.inOverlap = last.inOverlap
	case last.owner != next.owner:
		return // The Secret is not this owner's.
	}
	e.secrets.set(secret, next)
	hasNewForecast := len(next.afterOverlap) > 0 && !isSameAfterOverlap(last.afterOverlap, next.afterOverlap)
	if hasNewForecast || next.inOverlap && !last.inOverlap {
		e.Downstream.OverlapChanged(secret)
	}
}

// recordFirstRendering marks a Secret as unchecked while a new process first renders its slow template.
// Without that, the rollout of one of its sources would seem to have finished, or to have begun again.
func (e *Engine) recordFirstRendering(recipe *Recipe, decision *plan.Decision) {
	if decision.Mark != nil && e.secrets.get(recipe.Ref()).owner != recipe.Owner {
		e.secrets.set(recipe.Ref(), madeSecret{owner: recipe.Owner, sources: recipe.SourcesIn(decision.Mark), unchecked: true})
	}
}

// isSameAfterOverlap compares only how many successors each key has, because a successor with a salted hash is random.
func isSameAfterOverlap(a, b sensitive.Successors) bool {
	return maps.EqualFunc(a, b, func(a, b sensitive.Succession) bool { return a.Now == b.Now && len(a.Next) == len(b.Next) })
}

// followRollouts refreshes an owner whenever the progress of its rollout has changed.
func (e *Engine) followRollouts(ctx context.Context) {
	ticker := time.NewTicker(rolloutPoll)
	defer ticker.Stop()
	for polls := 1; ; polls++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for secret, made := range e.secrets.allRollingOut() {
			if !made.inOverlap && polls%pollsAfterOverlap != 0 {
				continue
			}
			if now := e.Downstream.SpreadOf(secret); now.Known && !now.Equal(*made.progress) {
				e.Refresh(made.owner)
			}
		}
	}
}
