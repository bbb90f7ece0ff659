package stores

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect/externalsecrets/metrics"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// setup is all that a store's spec says about one client.
type setup struct {
	object *storeObject
	// id is the object's, or has the user's namespace if each has a client of its own.
	id    pool.Store
	scope providers.Scope
	// provider is nil only if there is a refusal.
	provider *providers.Provider
	needs    providers.Needs
	timing   timing
	// refusal is a fault that the spec alone shows.
	refusal *problem.Problem
}

// setupFor translates a store for the users of a namespace, or by itself if that is empty. It does no I/O.
func (s *Stores) setupFor(object *storeObject, namespace string) *setup {
	result := s.setupAs(object, object.id)
	if result.isTemplate() && result.refusal == nil && namespace != "" {
		return s.setupAs(object, pool.Store{Kind: clusterKind, Namespace: namespace, Name: object.Name})
	}
	return result
}

func (s *Stores) setupAs(object *storeObject, id pool.Store) *setup {
	result := &setup{object: object, id: id, scope: providers.Scope{Origin: providers.InSecretStore, Namespace: id.Namespace, StoreName: id.Name}}
	if object.isClusterWide() {
		result.scope.Origin = providers.InClusterSecretStore
	}
	result.provider, result.refusal = providers.For(object.spec.Provider)
	if result.refusal != nil {
		return result
	}
	var timingFault *problem.Problem
	result.timing, timingFault = timingOf(object.spec, result.provider)
	result.needs = providers.NeedsOf(s.connector, result.scope, result.provider.Configure)
	result.refusal = cmp.Or(result.needs.Refusal, timingFault)
	return result
}

// isTemplate reports whether this is a ClusterSecretStore by itself, which has no client until it has a user.
func (s *setup) isTemplate() bool { return s.needs.IsPerUser && s.id.Namespace == "" }

// translate is the pool.Translator of both kinds.
func (s *Stores) translate(ctx context.Context, id pool.Store) (*pool.Definition, error) {
	object, err := s.find(ctx, s.host.Views.Cached, id)
	if object == nil || s.settings.IsOtherClass(object.spec.Controller) {
		return nil, err
	}
	current := s.setupFor(object, id.Namespace)
	if current.id != id {
		// The store used to have a client for each namespace.
		return nil, nil
	}
	return s.definitionOf(current), nil
}

func (s *Stores) definitionOf(current *setup) *pool.Definition {
	object := current.object
	definition := &pool.Definition{
		Store:         current.id,
		Spec:          fmt.Sprint(object.UID, " ", object.Generation),
		CheckInterval: current.timing.checkInterval,
		Retries:       current.timing.retries,
		IsOnDemand:    current.id != object.id,
		Connect: func(ctx context.Context, credentialVersions string) (store.Client, error) {
			return current.connect(ctx, s.connector, recordedLoginPause(object, credentialVersions))
		},
		Validate: func() error { return checkConditions(object) },
		Report:   func(ctx context.Context, health pool.Health) error { return s.report(ctx, current, health) },
	}
	if !current.isTemplate() {
		definition.Credentials = current.needs.Objects()
	}
	return definition
}

// connect reads the credentials, and makes the client.
func (s *setup) connect(ctx context.Context, connector *providers.Connector, pause store.LoginPause) (store.Client, error) {
	switch {
	case s.refusal != nil:
		return nil, s.refusal
	case s.isTemplate():
		return unchecked{}, nil
	}
	counting := *connector
	counting.Network.Observe = s.countCall
	counting.TenantNetwork.Observe = s.countCall
	newClient, err := providers.Configure(ctx, &counting, s.scope, func(env *providers.Environment) store.NewClient {
		env.LoginPause = pause
		return s.provider.Configure(env)
	})
	if err != nil {
		return nil, err
	}
	return newClient(ctx)
}

func (s *setup) countCall(request *http.Request, result egress.Result) {
	var failure error
	if result != egress.OK {
		failure = errCallFailed
	}
	metrics.CountCall(s.provider.Name, s.provider.NameOf(request), failure)
}

var errCallFailed = problem.Retry(problem.StoreError, "the call has failed")

// unchecked stands for the client of a store that has none until it has a user.
type unchecked struct{}

var errNoUser = problem.Stall(problem.InvalidStore, "it takes credentials from the namespace of its user, and so cannot be used without one")

func (unchecked) Check(context.Context) error { return nil }

func (unchecked) Accepts(string, *store.Payload) error { return errNoUser }

func (unchecked) Read(context.Context, string, string) (store.Version, error) {
	return store.Version{}, errNoUser
}
