package externalsecrets

import (
	"context"
	"errors"
	"strings"
	"sync"

	api "keyward.dev/keyward/api/compat/externalsecrets"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/externalsecret"
	"keyward.dev/keyward/internal/dialect/externalsecrets/fanout"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/leftovers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/metrics"
	"keyward.dev/keyward/internal/dialect/externalsecrets/providers"
	"keyward.dev/keyward/internal/dialect/externalsecrets/pushsecret"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
)

func (s *settings) install(h *dialect.Host) (starters []dialect.Starter) {
	allStores := stores.New(h, s.stores)
	allGenerators := generators.New(h, s.stores)
	finalizers := leftovers.NewFinalizers(h, allStores)
	h.Metrics.MustRegister(metrics.Collectors(h.Cache)...)
	h.Advisers = append(h.Advisers,
		finalizers.Advice,
		func(ctx context.Context) ([]string, error) { return leftovers.InstallationAdvice(ctx, h.Views.Live) },
		func(ctx context.Context) ([]string, error) { return adviseOnFlags(ctx, allStores, allGenerators) },
	)

	// Stores and generators come first: until they have synced, one that is not found may well exist.
	sources := dialect.InTurn(awaitStores(h), once(dialect.InTurn(allStores.Follow, allGenerators.Follow)))
	// The other kinds do not wait for each other, because a cluster need not have the CRDs of all.
	for _, starter := range append(finalizers.Starters(),
		externalsecret.Install(h, allStores, allGenerators, s.externalSecrets),
		pushsecret.Install(h, allStores, allGenerators),
		fanout.InstallExternalSecrets(h),
		fanout.InstallPushSecrets(h),
	) {
		starters = append(starters, dialect.InTurn(sources, starter))
	}
	return starters
}

func adviseOnFlags(ctx context.Context, allStores *stores.Stores, allGenerators *generators.Generators) ([]string, error) {
	flags := providers.FlagNeeds{}
	if err := errors.Join(allStores.AddNeededFlags(ctx, flags), allGenerators.AddNeededFlags(ctx, flags)); err != nil {
		return nil, err
	}
	if len(flags) == 0 {
		return []string{"The stores and generators need no further flag."}, nil
	}
	return []string{"Some stores or generators borrow the controller's rights. They work only if you trust their namespaces with those, and add: " +
		strings.Join(flags.Args(), " ")}, nil
}

// awaitStores is run by each Starter itself, so that each counts as waiting while the CRDs are missing.
func awaitStores(h *dialect.Host) dialect.Starter {
	return func(ctx context.Context) error {
		if err := h.Await(ctx, &api.SecretStore{}); err != nil {
			return err
		}
		return h.Await(ctx, &api.ClusterSecretStore{})
	}
}

// once runs start for its first caller. The others wait for that, and get the same result.
func once(start dialect.Starter) dialect.Starter {
	var started sync.Once
	var err error
	return func(ctx context.Context) error {
		started.Do(func() { err = start(ctx) })
		return err
	}
}
