package generators

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	generatorsapi "keyward.dev/keyward/api/compat/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect"
)

// discoveryInterval spaces the searches for a CRD that someone waits for. It shows only in discovery, which cannot be watched.
const discoveryInterval = 5 * time.Second

// Follow starts the watches by which a change to a generator reaches its users. It does not wait for a kind that is not installed.
func (g *Generators) Follow(ctx context.Context) error {
	var missing []kind
	for _, kind := range kinds {
		isWatched, err := g.follow(ctx, kind)
		if err != nil {
			return err
		}
		if !isWatched {
			missing = append(missing, kind)
		}
	}
	go g.followOnceInstalled(ctx, missing)
	return nil
}

func (g *Generators) follow(ctx context.Context, kind kind) (isWatched bool, _ error) {
	// Any other error is the watch's to retry.
	if err := g.lookUp(kind); meta.IsNoMatchError(err) {
		return false, nil
	}
	err := dialect.Follow(ctx, g.host, kind.newObject(), func(object client.Object) {
		g.refreshUsers(id{kind.name, object.GetNamespace(), object.GetName()})
	})
	if errors.Is(err, dialect.ErrUnavailable) {
		return false, nil
	}
	return err == nil, err
}

func (g *Generators) lookUp(kind kind) error {
	served := generatorsapi.GroupVersion.WithKind(kind.name)
	_, err := g.host.Client.RESTMapper().RESTMapping(served.GroupKind(), served.Version)
	return err
}

// followOnceInstalled asks only for the kinds that have users, so a cluster with an early release's CRDs is not polled for ever.
func (g *Generators) followOnceInstalled(ctx context.Context, missing []kind) {
	ticker := time.NewTicker(discoveryInterval)
	defer ticker.Stop()
	for len(missing) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-g.wanted:
		}
		for slices.ContainsFunc(missing, g.hasUsers) {
			missing = slices.DeleteFunc(missing, func(kind kind) bool { return g.hasUsers(kind) && g.followIfInstalled(ctx, kind) })
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
	}
}

func (g *Generators) hasUsers(kind kind) bool { return g.users.IsDependedOn(id{kind: kind.name}) }

func (g *Generators) followIfInstalled(ctx context.Context, kind kind) bool {
	if g.lookUp(kind) != nil {
		return false
	}
	isWatched, _ := g.follow(ctx, kind) // A failure is tried again in the next round.
	if isWatched {
		g.refreshUsers(id{kind: kind.name})
	}
	return isWatched
}

func (g *Generators) askForKinds() {
	select {
	case g.wanted <- struct{}{}:
	default:
	}
}

func (g *Generators) refreshUsers(generator id) {
	for _, user := range g.users.Dependents(generator) {
		g.host.Produce.Refresh(user)
	}
}
