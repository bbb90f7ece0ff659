package native

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store/pool"
)

// checkInterval is how often a store that is well is checked. One that is not is retried with back-off.
const checkInterval = 5 * time.Minute

// checkLaneWait is longer than other jobs wait for a lane, or a namespace's many
// stores that hang would keep a core busy with asking.
const checkLaneWait = 5 * pool.LaneWait

// health is how a store's last check went.
type health struct {
	failing bool
	// recoveries counts the times that it has come back.
	recoveries int
	announced  event.Announced
}

// follow sets up the watches by which a change to a store reaches its users.
func (s *stores) follow(ctx context.Context) error {
	h := s.host
	changed := func(object client.Object) {
		id := pool.Store{Namespace: object.GetNamespace(), Name: object.GetName()}
		s.checks.Add(queue.Prompt, id)
		s.wake(id, everyone)
	}
	for _, kind := range []client.Object{&v1alpha1.Store{}, &v1alpha1.ClusterStore{}} {
		if err := dialect.Follow(ctx, h, kind, changed); err != nil {
			return err
		}
	}
	h.Cluster.Subscribe(func(ref kube.Ref) {
		s.mu.Lock()
		readers := s.readers[ref].UnsortedList()
		s.mu.Unlock()
		for _, id := range readers {
			s.checks.Add(queue.Prompt, id)
			s.wake(id, everyone)
		}
	})
	return dialect.Watch(ctx, h, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{Changed: func(namespace *corev1.Namespace) {
		var list v1alpha1.ClusterStoreList
		_ = h.Cache.List(ctx, &list) // it has synced, so this fails only on shutdown
		for _, shared := range list.Items {
			if allowed := shared.Spec.AllowedNamespaces; allowed != nil && allowed.Selector != nil {
				s.wake(pool.Store{Name: shared.Name}, func(user owned.Owner) bool { return user.Namespace == namespace.Name })
			}
		}
	}})
}

// check is the job that keeps one store's Ready condition true to life.
func (s *stores) check(ctx context.Context, id pool.Store) error {
	c, err := s.find(ctx, s.host.Views.Cached, id)
	if err != nil {
		return err
	}
	state := s.track(id, c)
	if c == nil {
		return nil
	}
	leave, free := s.lanes.Enter(id)
	if !free {
		s.checks.AddAfter(wait.Jitter(checkLaneWait, 2), id)
		return nil
	}
	defer leave()

	credentials := s.credentialVersions(c)
	client, err := s.clientOf(ctx, id, c, s.setupOf(c))
	if err == nil {
		err = client.Check(ctx)
	}
	if err == nil {
		err = checkAllowed(c.allowed)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p := pool.RemoteSecret{Store: id}.Explain(err)
	s.noteHealth(id, state, p != nil)

	warnings := warningsAboutAllowed(ctx, s.host, c.allowed)
	report := func(status *v1alpha1.Status) {
		setReady(status, c.Generation, p, "Reachable", "it answers, and accepts the credential"+dialect.Caveat(warnings))
		setLoginPause(status, c.Generation, loginPauseOf(client, p), credentials)
	}
	var news bool
	if c.Tenant {
		news, err = dialect.UpdateStatus(ctx, s.host, c.Instance, func(o *v1alpha1.Store) { report(&o.Status) })
	} else {
		news, err = dialect.UpdateStatus(ctx, s.host, c.Instance, func(o *v1alpha1.ClusterStore) { report(&o.Status) })
	}
	if err != nil {
		return err
	}
	s.host.Events.Announce(ctx, c.Reference(), &state.announced, news, append(warnings, p)...)
	if p != nil && p.Class == problem.Transient {
		return p
	}
	s.checks.AddAfter(wait.Jitter(checkInterval, 0.2), id)
	return nil
}

// track follows the inputs of a store, or forgets it if c is nil.
func (s *stores) track(id pool.Store, c *configured) *storeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.stateOf(id)
	for _, ref := range state.inputs {
		s.readers.Remove(ref, id)
	}
	if c == nil {
		closeInBackground(state.client)
		delete(s.states, id)
		return nil
	}
	state.inputs = c.Inputs()
	for _, ref := range state.inputs {
		s.readers.Add(ref, id)
	}
	return state
}

func (s *stores) noteHealth(id pool.Store, state *storeState, failing bool) {
	s.mu.Lock()
	recovered := state.failing && !failing
	if state.failing = failing; recovered {
		state.recoveries++
	}
	s.mu.Unlock()
	if recovered {
		s.wake(id, everyone)
	}
}
