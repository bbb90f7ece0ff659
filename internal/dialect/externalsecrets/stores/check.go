package stores

import (
	"context"
	"fmt"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
)

// installChecks registers what `keyward check` says of both kinds.
func (s *Stores) installChecks() {
	dialect.CheckManifests(s.host, func(ctx context.Context, o *api.SecretStore) (problem.Review, error) {
		return s.check(ctx, s.objectOf(localKind, o, o.Spec, o.Status)), nil
	})
	dialect.CheckManifests(s.host, func(ctx context.Context, o *api.ClusterSecretStore) (problem.Review, error) {
		return s.check(ctx, s.objectOf(clusterKind, o, o.Spec, o.Status)), nil
	})
}

func (s *Stores) check(ctx context.Context, object *storeObject) (review problem.Review) {
	if s.settings.IsOtherClass(object.spec.Controller) {
		review.Warn(otherClass(object))
		return review
	}
	current := s.setupFor(object, "")
	if current.isTemplate() {
		current = s.setupFor(object, dialect.StandInNamespace)
	}
	_, refusal := s.connectWithStandIns(ctx, current)
	review.Refuse(refusal, problem.From(checkConditions(object)))
	if current.refusal == nil {
		review.Warn(current.warnings()...)
	}
	return review
}

func (s *Stores) connectWithStandIns(ctx context.Context, current *setup) (store.Client, *problem.Problem) {
	if current.refusal != nil {
		return nil, current.refusal
	}
	// A fault in a CA that is in the spec itself is not a stand-in's.
	if _, err := s.connector.TenantNetwork.HTTPClient(current.needs.InlineCA); err != nil {
		return nil, problem.From(fmt.Errorf("caBundle: %w", err))
	}
	newClient, err := providers.Configure(ctx, s.connector.WithStandIns(current.needs), current.scope, current.provider.Configure)
	if err != nil {
		return nil, nil //nolint:nilerr // The spec alone showed no fault, so this is about the objects that it names.
	}
	return connect.UnlessAboutStandIn(newClient(ctx))
}

// CheckKey is for `keyward check`. It can say something only if the files have the store, or one of that name and of the other kind.
func (s *Stores) CheckKey(ctx context.Context, subject, namespace string, remote pool.RemoteSecret, isSearch bool) (review problem.Review, _ error) {
	view := s.host.Views.Cached
	object, err := s.find(ctx, view, remote.Store)
	if err != nil {
		return review, err
	}
	if object == nil {
		hint, err := s.hintAtNamesake(ctx, view, namespace, remote.Store)
		if hint != "" {
			review.Warn(dialect.Doubts(subject, fmt.Errorf("%s is not in these files%s", remote.Store, hint))...)
		}
		return review, err
	}
	// The store's own faults are reported on the store.
	if connected, _ := s.connectWithStandIns(ctx, s.setupFor(object, namespace)); connected != nil && !isSearch {
		if err := connected.Accepts(remote.Key, nil); err != nil {
			review.Refuse(problem.From(fmt.Errorf("%s: %w", subject, err)))
		}
	}
	return review, nil
}
