package pool

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/store"
)

// checkInterval is how often a store is checked, unless it has a transient problem. That is retried with back-off.
const checkInterval = 5 * time.Minute

// Health is the outcome of checking a store.
type Health struct {
	// Problem is nil if the store answers and accepts the credential.
	Problem *problem.Problem
	// LoginPause, unless empty, must be recorded together with CredentialVersions, and be
	// given to the client that the next process makes from the same credentials.
	LoginPause store.LoginPause
	// CredentialVersions lists the resourceVersions of the credentials that were checked.
	CredentialVersions string
	// Announced is what Events have said of the store so far.
	Announced *event.Announced
}

// Recheck has a store checked and reported on again, without disturbing its users.
func (p *Pool) Recheck(id Store) { p.checks.Add(queue.Bulk, id) }

// check is the job that finds out whether one store works, and has its dialect report that.
func (p *Pool) check(ctx context.Context, id Store) error {
	definition, err := p.translate(ctx, id)
	if err != nil {
		return err
	}
	if definition == nil {
		p.forgetStore(id)
		return nil
	}

	if definition.IsOnDemand {
		p.checkUse(id)
		return nil
	}

	health := p.probe(ctx, definition)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	recovered := p.noteHealth(id, health)
	if recovered {
		p.RefreshUsers(id)
	}
	if err := definition.Report(ctx, health); err != nil {
		return err
	}
	if health.Problem != nil && health.Problem.Class == problem.Transient {
		return health.Problem
	}
	p.checks.AddAfter(wait.Jitter(cmp.Or(definition.CheckInterval, checkInterval), 0.2), id)
	return nil
}

// probe calls the store.
func (p *Pool) probe(ctx context.Context, definition *Definition) Health {
	health := Health{CredentialVersions: p.credentialVersions(definition), Announced: p.announcedOf(definition.Store)}
	client, err := p.clientOf(ctx, definition, p.setupOf(definition))
	if err == nil {
		err = client.Check(ctx)
	}
	if err == nil && definition.Validate != nil {
		err = definition.Validate()
	}
	health.Problem = definition.Store.explain(err)
	if pauser, ok := client.(store.LoginPauser); ok && err != nil {
		health.LoginPause = pauser.LoginPause()
	}
	return health
}

func (p *Pool) announcedOf(id Store) *event.Announced {
	p.mu.Lock()
	defer p.mu.Unlock()
	return &p.stateOf(id).announced
}

// noteHealth records the outcome of a check, and reports whether the store has just come back.
func (p *Pool) noteHealth(id Store, health Health) (recovered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.stateOf(id)
	recovered = state.failing && health.Problem == nil
	state.failing = health.Problem != nil
	if recovered {
		state.recoveries++
	}
	return recovered
}

func (p *Pool) recoveriesOf(id Store) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if state := p.states[id]; state != nil {
		return state.recoveries
	}
	return 0
}
