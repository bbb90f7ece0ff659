// Package pool is the service through which engines and dialects use secret managers.
//
// A dialect translates its store objects into Definitions. The Pool keeps one client for each
// store, checks its health, follows its credentials, and refreshes its users when any of that
// changes. The Reader reads remote secrets in the background, so that no engine waits for a store.
package pool

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
)

// Definition is what a dialect makes of an object that configures a store.
type Definition struct {
	Store Store
	// Spec changes whenever the store's settings do. Ledgers record it.
	Spec string
	// Credentials is the Secrets and ServiceAccounts from which the client is made.
	Credentials []kube.Ref
	// Connect reads the credentials and makes a client. credentialVersions is as in Health,
	// so that the dialect can tell whether a LoginPause that it has recorded still holds.
	Connect func(ctx context.Context, credentialVersions string) (store.Client, error)
	// Validate, unless nil, returns a fault in the object that does not keep the client from working.
	Validate func() error
	// Report shows the outcome of a check on the object.
	Report func(context.Context, Health) error
	// CheckInterval is the time between checks, if not the usual one.
	CheckInterval time.Duration
	// Retries says how a read that has failed is repeated, before its users hear of that.
	Retries Retries
	// IsOnDemand says that the store is one namespace's instance of the cluster-wide store of that
	// name. It has no object of its own, so it is neither checked nor reported on. See Open.
	IsOnDemand bool
}

// Translator returns the definition of a store from the cache, or nil if there is no such store.
type Translator func(context.Context, Store) (*Definition, error)

// Cluster is what the pool needs of a *kube.Cluster in order to follow credentials.
type Cluster interface {
	Meta(kube.Ref) *kube.Meta
	Subscribe(changed func(kube.Ref))
}

// Config is what a Pool works with.
type Config struct {
	Cluster Cluster
	Clock   clock.PassiveClock
	Log     logr.Logger
}

// Pool has the stores of all dialects.
type Pool struct {
	Reader *Reader

	cluster Cluster
	checks  *queue.Queue[Store]
	// These two are filled before anything runs, and only read afterwards.
	translators map[schema.GroupKind]Translator
	refreshers  map[owned.API]func(owned.Owner)

	users       tracker.Tracker[owned.Owner, Store]
	credentials tracker.Tracker[Store, kube.Ref]
	// translating keeps an older translation from replacing the credentials of a newer one.
	translating sync.Mutex

	mu     sync.Mutex
	states map[Store]*storeState
}

// storeState is what this process knows of one store. The pool's lock guards it.
type storeState struct {
	// client, unless nil, was made from clientSetup.
	client      store.Client
	clientSetup string
	// failing says that the last check failed, and recoveries counts the times that the store has come back.
	failing    bool
	recoveries int
	// announced belongs to the store's check, which needs no lock for it.
	announced event.Announced
	// isOnDemand is set by Open. usedAt is when the client was last asked for.
	isOnDemand bool
	usedAt     time.Time
}

// New returns a pool that calls no store until Run.
func New(config Config) *Pool {
	p := &Pool{
		Reader:      NewReader(config.Clock, config.Log),
		cluster:     config.Cluster,
		translators: map[schema.GroupKind]Translator{},
		refreshers:  map[owned.API]func(owned.Owner){},
		states:      map[Store]*storeState{},
	}
	p.checks = queue.New(queue.Config[Store]{
		Name: "store-checks", Log: config.Log, Job: p.check, Workers: Workers,
		Tenant: func(id Store) string { return id.tenantFor(id.Namespace) }, TenantLimit: CallsPerTenant,
	})
	config.Cluster.Subscribe(p.objectChanged)
	return p
}

// Register says how to translate the stores of a kind. Call it while a dialect is installed.
func (p *Pool) Register(kind schema.GroupKind, translate Translator) { p.translators[kind] = translate }

// Run reads and checks until ctx ends, and then gives back every login.
func (p *Pool) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { p.Reader.Run(ctx) })
	running.Go(func() { p.checks.Run(ctx) })
	<-ctx.Done()
	p.closeClients(context.WithoutCancel(ctx))
	running.Wait()
}

// Refresh says that the object of a store has appeared, changed or gone.
func (p *Pool) Refresh(ctx context.Context, id Store) {
	// The check may have to wait for its turn, and the users must hear of a new credential
	// meanwhile. If the store cannot be translated now, the check tries again.
	_, _ = p.translate(ctx, id)
	p.storeChanged(id)
	p.recheckInstancesOf(id)
}

// translate returns the definition of a store, or nil, and follows the credentials that it names from now on.
func (p *Pool) translate(ctx context.Context, id Store) (*Definition, error) {
	p.translating.Lock()
	defer p.translating.Unlock()
	definition, err := p.translators[id.Kind](ctx, id)
	switch {
	case err != nil:
		return nil, err
	case definition == nil:
		p.credentials.Forget(id)
	default:
		p.credentials.Set(id, definition.Credentials...)
	}
	return definition, nil
}

func (p *Pool) objectChanged(ref kube.Ref) {
	for _, id := range p.credentials.Dependents(ref) {
		p.storeChanged(id)
	}
}

func (p *Pool) storeChanged(id Store) {
	p.checks.Add(queue.Prompt, id)
	p.RefreshUsers(id)
}

// RemoteSecret returns a key of a store for a user who has been allowed to use it. It records nothing.
func (p *Pool) RemoteSecret(definition *Definition, key string) RemoteSecret {
	setup := p.setupOf(definition)
	return RemoteSecret{
		Store:       definition.Store,
		Key:         key,
		Connect:     func(ctx context.Context) (store.Client, error) { return p.clientOf(ctx, definition, setup) },
		Setup:       fmt.Sprint(setup, " ", p.recoveriesOf(definition.Store)),
		StoreSpec:   definition.Spec,
		StoreInputs: setup,
		Retries:     definition.Retries,
	}
}

// setupOf changes whenever the store needs a new client.
func (p *Pool) setupOf(definition *Definition) string {
	return definition.Spec + " " + p.credentialVersions(definition)
}

// credentialVersions lists the resourceVersions of those of a store's credentials that exist.
func (p *Pool) credentialVersions(definition *Definition) string {
	var versions []string
	for _, ref := range definition.Credentials {
		if meta := p.cluster.Meta(ref); meta != nil {
			versions = append(versions, meta.Version)
		}
	}
	return strings.Join(versions, " ")
}

// stateOf needs the lock.
func (p *Pool) stateOf(id Store) *storeState {
	if p.states[id] == nil {
		p.states[id] = &storeState{}
	}
	return p.states[id]
}
