package native

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// clientOf gives each store a client of its own, so tenants never share one.
func (s *stores) clientOf(ctx context.Context, id pool.Store, c *configured, setup string) (store.Client, error) {
	if client := s.heldClient(id, setup); client != nil {
		return client, nil
	}
	settings := c.Setup
	settings.LoginPause = recordedLoginPause(c.status, c.Generation, s.credentialVersions(c))
	client, err := s.connector.Connect(ctx, settings)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[id] == nil {
		// The store may have been deleted since this job began. Its check then gives the client back.
		s.checks.Add(queue.Prompt, id)
	}
	state := s.stateOf(id)
	if state.setup != setup {
		closeInBackground(state.client)
		state.client, state.setup = client, setup
	}
	return state.client, nil
}

func (s *stores) heldClient(id pool.Store, setup string) store.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.states[id]; state != nil && state.setup == setup {
		return state.client
	}
	return nil
}

// closeInBackground gives back the login and connections of a client, which may be nil.
func closeInBackground(client store.Client) {
	if closer, ok := client.(store.Closer); ok {
		go closer.Close(context.Background())
	}
}

// closeAtEnd gives back every login when this process stops leading, so that restarts leave no live tokens behind.
func (s *stores) closeAtEnd(ctx context.Context) {
	<-ctx.Done()
	var closing sync.WaitGroup
	s.mu.Lock()
	for _, state := range s.states {
		if closer, ok := state.client.(store.Closer); ok {
			closing.Go(func() { closer.Close(context.WithoutCancel(ctx)) })
		}
	}
	s.mu.Unlock()
	closing.Wait()
}

// loginPauseOf returns the pause of a store's client, which may be nil, if that is why its check failed.
func loginPauseOf(client store.Client, failure *problem.Problem) store.LoginPause {
	pauser, ok := client.(store.LoginPauser)
	if !ok || failure == nil {
		return ""
	}
	return pauser.LoginPause()
}

// loginPauseMessage names the credential's version, so that the next process can tell whether it has been mended since.
func loginPauseMessage(credentialVersions string) string {
	return fmt.Sprintf("logins with resourceVersion %s of the credential are held back, so that the store does not lock the identity out; see Ready", credentialVersions)
}

func setLoginPause(status *v1alpha1.Status, generation int64, pause store.LoginPause, credentialVersions string) {
	if pause == "" {
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionLoginPaused)
		return
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1alpha1.ConditionLoginPaused, Status: metav1.ConditionTrue, ObservedGeneration: generation,
		Reason: string(pause), Message: loginPauseMessage(credentialVersions),
	})
}

// recordedLoginPause returns the pause in a store's status, unless the spec or the credential has changed since.
func recordedLoginPause(status v1alpha1.Status, generation int64, credentialVersions string) store.LoginPause {
	paused := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLoginPaused)
	if paused == nil || paused.ObservedGeneration != generation || paused.Message != loginPauseMessage(credentialVersions) {
		return ""
	}
	return store.LoginPause(paused.Reason)
}
