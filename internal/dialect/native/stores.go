package native

import (
	"context"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

const clusterStoreKind = "ClusterStore"

var (
	storeAPI        = owned.API{Dialect: name, Kind: "Store"}
	clusterStoreAPI = owned.API{Dialect: name, Kind: clusterStoreKind}
)

// stores resolves references to Stores and ClusterStores, and keeps one client for each.
type stores struct {
	host      *dialect.Host
	connector connect.Connector
	checks    *queue.Queue[pool.Store]
	lanes     pool.Lanes

	mu     sync.Mutex
	states map[pool.Store]*storeState
	// users is the owners whose spec names each store, and uses the reverse.
	users index.Index[pool.Store, owned.Owner]
	uses  index.Index[owned.Owner, pool.Store]
	// retained is the keys that each delivery last asked to keep. Its status may be behind.
	retained index.Index[owned.Owner, v1alpha1.StoreKey]
	// readers is the stores that are made from each Secret or account.
	readers index.Index[kube.Ref, pool.Store]
}

// storeState is what this process knows of one store. The lock of stores guards it.
type storeState struct {
	inputs []kube.Ref
	// client was made from that setup.
	client store.Client
	setup  string
	health
}

func newStores(h *dialect.Host) *stores {
	s := &stores{
		host: h, connector: connect.Connector{Settings: h.Stores, Cluster: h.Cluster},
		states: map[pool.Store]*storeState{},
		users:  index.Index[pool.Store, owned.Owner]{}, uses: index.Index[owned.Owner, pool.Store]{},
		retained: index.Index[owned.Owner, v1alpha1.StoreKey]{},
		readers:  index.Index[kube.Ref, pool.Store]{},
	}
	s.checks = queue.New(queue.Config[pool.Store]{Name: "store-checks", Log: h.Log, Job: s.check, Workers: pool.Workers, Tenant: func(id pool.Store) string { return id.Namespace }})
	h.Lead(s.closeAtEnd)
	return s
}

// configured is a Store or a ClusterStore.
type configured struct {
	owned.Instance
	connect.Setup
	allowed *v1alpha1.NamespaceSelection
	prefix  string
	status  v1alpha1.Status
}

func (s *stores) find(ctx context.Context, view kube.View, id pool.Store) (*configured, error) {
	version := v1alpha1.GroupVersion.String()
	if id.Namespace != "" {
		object, err := kube.Find[v1alpha1.Store](ctx, view, id.Namespace, id.Name)
		if object == nil {
			return nil, err
		}
		setup := connect.Setup{Spec: object.Spec, Namespace: id.Namespace, Tenant: true}
		return &configured{Instance: storeAPI.Instance(version, object), Setup: setup, status: object.Status}, nil
	}
	object, err := kube.Find[v1alpha1.ClusterStore](ctx, view, "", id.Name)
	if object == nil {
		return nil, err
	}
	return &configured{
		clusterStoreAPI.Instance(version, object), connect.Setup{Spec: object.Spec.StoreSpec, Namespace: s.host.SystemNamespace},
		object.Spec.AllowedNamespaces, object.Spec.KeyPrefix, object.Status,
	}, nil
}

// setupOf changes whenever the client would.
func (s *stores) setupOf(c *configured) string {
	return fmt.Sprint(c.UID, " ", c.Generation, " ", s.credentialVersions(c))
}

// credentialVersions lists the resourceVersions of the Secrets and accounts that a store names.
func (s *stores) credentialVersions(c *configured) string {
	var versions []string
	for _, ref := range c.Inputs() {
		if meta := s.host.Cluster.Meta(ref); meta != nil {
			versions = append(versions, meta.Version)
		}
	}
	return strings.Join(versions, " ")
}

// place resolves a key for user, who is refreshed when the answer may have changed.
func (s *stores) place(ctx context.Context, view kube.View, user owned.Owner, key v1alpha1.StoreKey) (pool.RemoteSecret, error) {
	place := pool.RemoteSecret{Store: pool.Store{Namespace: user.Namespace, Name: string(key.Name)}, Key: key.Key}
	if key.Kind == clusterStoreKind {
		place.Store.Namespace = ""
	}
	recoveries := s.use(user, place.Store)
	c, err := s.find(ctx, view, place.Store)
	if err != nil {
		return place, err
	}
	if c == nil {
		place.Refusal = problem.Wait(problem.StoreMissing, "%s does not exist; create it", place.Store)
		return place, nil
	}
	place.Key = strings.ReplaceAll(c.prefix, "{namespace}", user.Namespace) + key.Key
	if !c.Tenant {
		namespace, err := kube.Find[corev1.Namespace](ctx, view, "", user.Namespace)
		if err != nil {
			return place, err
		}
		if !admits(c.allowed, namespace) {
			place.Refusal = problem.Wait(problem.NoConsent, "%s does not allow namespace %s; an administrator must add it to allowedNamespaces", place.Store, user.Namespace)
			return place, nil
		}
	}
	setup := s.setupOf(c)
	place.StoreSpec = fmt.Sprint(c.UID, " ", c.Generation)
	place.Setup = fmt.Sprint(setup, " ", recoveries)
	place.Connect = func(ctx context.Context) (store.Client, error) { return s.clientOf(ctx, place.Store, c, setup) }
	return place, nil
}

// use notes that user names a store, and returns how often that has recovered.
func (s *stores) use(user owned.Owner, id pool.Store) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users.Add(id, user)
	s.uses.Add(user, id)
	if state := s.states[id]; state != nil {
		return state.recoveries
	}
	return 0
}

// forget is for a user that has gone.
func (s *stores) forget(user owned.Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.uses[user] {
		s.users.Remove(id, user)
	}
	delete(s.uses, user)
	delete(s.retained, user)
}

func (s *stores) noteRetained(owner owned.Owner, delivery *v1alpha1.SecretDelivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range delivery.Spec.To {
		if to.Store != nil && to.Store.DeletionPolicy == v1alpha1.DeletionPolicyDelete {
			s.retained.Remove(owner, to.Store.StoreKey)
		} else if to.Store != nil {
			s.retained.Add(owner, to.Store.StoreKey)
		}
	}
}

func (s *stores) isRetained(owner owned.Owner, key v1alpha1.StoreKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.retained[owner].Has(key)
}

func (s *stores) stateOf(id pool.Store) *storeState {
	if s.states[id] == nil {
		s.states[id] = &storeState{}
	}
	return s.states[id]
}

// wake refreshes those users of a store that are concerned.
func (s *stores) wake(id pool.Store, concerned func(owned.Owner) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for user := range s.users[id] {
		switch {
		case !concerned(user):
		case user.API == deliveryAPI:
			s.host.Deliver.Refresh(user)
		default:
			s.host.Produce.Refresh(user)
		}
	}
}

func everyone(owned.Owner) bool { return true }
