package native

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/produce/account/wire"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/store/pool"
)

// installChecks registers what `keyward check` says of each kind.
func installChecks(h *dialect.Host, m managedSecrets, d deliveries) {
	dialect.CheckManifests(h, m.check)
	dialect.CheckManifests(h, d.check)
	dialect.CheckManifests(h, d.members.check)
	dialect.CheckManifests(h, func(ctx context.Context, o *v1alpha1.Store) (problem.Review, error) { return m.stores.check(ctx, o) })
	dialect.CheckManifests(h, func(ctx context.Context, o *v1alpha1.ClusterStore) (problem.Review, error) {
		return m.stores.check(ctx, o)
	})
}

func (m managedSecrets) check(ctx context.Context, managed *v1alpha1.ManagedSecret) (problem.Review, error) {
	recipe, err := m.Translate(ctx, m.host.Views.Cached, managedSecretAPI.Owner(managed.Namespace, managed.Name))
	if recipe == nil {
		return problem.Review{}, err
	}
	_, review := plan.Check(ctx, recipe, m.host.Clock.Now())
	if recipe.Invalid != nil {
		return review, nil //nolint:nilerr // The review has the refusal.
	}
	if len(review.Refusals) == 0 {
		review.Warn(checkManagedSecret(managed, recipe.Template)...)
	}
	for name, spec := range managed.Spec.Values {
		var ofKey problem.Review
		switch {
		case spec.Store != nil && spec.Store.Find == nil:
			ofKey, err = m.stores.checkKey(ctx, "value "+name, managed.Namespace, spec.Store.StoreKey)
		case spec.Account != nil:
			if _, fault := wire.RootsOf([]byte(inlineCAOf(spec.Account))); fault != nil {
				ofKey.Refuse(problem.From(fmt.Errorf("value %s: %w", name, fault)))
			}
		case spec.Home != nil:
			ofKey, err = m.stores.checkKey(ctx, "value "+name, managed.Namespace, spec.Home.StoreKey)
		}
		if err != nil {
			return review, err
		}
		review.Add(ofKey)
	}
	return review, nil
}

func inlineCAOf(spec *v1alpha1.Account) string {
	switch {
	case spec.Postgres != nil:
		return spec.Postgres.TLS.CA
	case spec.MySQL != nil:
		return spec.MySQL.TLS.CA
	case spec.Redis != nil:
		return spec.Redis.TLS.CA
	}
	return ""
}

func (d deliveries) check(ctx context.Context, delivery *v1alpha1.SecretDelivery) (problem.Review, error) {
	review, err := dialect.ReviewOfRoute(d.Translate(ctx, d.host.Views.Cached, deliveryAPI.Owner(delivery.Namespace, delivery.Name)))
	for i, to := range delivery.Spec.To {
		if to.Store != nil {
			ofKey, failure := d.stores.checkKey(ctx, fieldOf(i, "store"), delivery.Namespace, to.Store.StoreKey)
			review.Add(ofKey)
			err = errors.Join(err, failure)
		}
	}
	return review, err
}

func (m *members) check(ctx context.Context, cluster *v1alpha1.MemberCluster) (review problem.Review, _ error) {
	registration, err := m.Find(ctx, memberAPI.Owner("", cluster.Name))
	if registration != nil {
		review.Refuse(registration.Invalid)
	}
	return review, err
}

func (s *stores) check(ctx context.Context, manifest client.Object) (review problem.Review, _ error) {
	object, err := s.find(ctx, s.host.Views.Cached, pool.Store{Namespace: manifest.GetNamespace(), Name: manifest.GetName()})
	if object == nil {
		return review, err
	}
	_, refusal := s.connector.ConnectWithStandIns(ctx, object.setup)
	review.Refuse(refusal, problem.From(checkAllowed(object.allowed)))
	return review, nil
}

// checkKey can say something only if the files have the store, or one of that name and of the other kind.
func (s *stores) checkKey(ctx context.Context, subject, namespace string, key v1alpha1.StoreKey) (review problem.Review, _ error) {
	view := s.host.Views.Cached
	id := storeNamedBy(namespace, key)
	object, err := s.find(ctx, view, id)
	if err != nil {
		return review, err
	}
	if object == nil {
		hint, err := s.hintAtNamesake(ctx, view, namespace, id)
		if hint != "" {
			review.Warn(dialect.Doubts(subject, fmt.Errorf("%s is not in these files%s", id, hint))...)
		}
		return review, err
	}
	prefix, refusal := keyPrefixFor(object.keyPrefix, namespace)
	// The store's own faults are reported on the store.
	if connected, _ := s.connector.ConnectWithStandIns(ctx, object.setup); connected != nil && refusal == nil {
		if err := connected.Accepts(prefix+key.Key, nil); err != nil {
			review.Refuse(problem.From(fmt.Errorf("%s: %w", subject, err)))
		}
	}
	return review, nil
}
