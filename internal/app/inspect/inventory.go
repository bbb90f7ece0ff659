// Package inspect answers what Keyward manages and where a Secret is, from the
// caller's own view of the cluster. The state of each copy and workload is read
// from the Decision that its engine would make.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"keyward.dev/keyward/internal/base/index"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/rollout"
)

// Inventory is a read-only view of a cluster, for one command.
type Inventory struct {
	// Host has every dialect installed and none started. Its cluster has synced, and its cached view is a ReadOnceCache.
	Host     *dialect.Host
	Dialects []dialect.Dialect
	// Traits describes the kinds of all dialects, whether they are on or off.
	Traits dialect.Traits
	// Certain is false if Dialects is only a guess at what the controller has on.
	Certain bool
	// Scope is the namespaces whose Secrets can be seen. Empty means all.
	Scope []string
	// Watched is the namespaces that the controller serves, as far as the caller can tell. Empty means all.
	Watched []string
	// Restarts is nil if they are off.
	Restarts *rollout.Settings

	unseen sets.Set[string]
	// unlisted has the kinds that could not be listed, by where.
	unlisted index.Index[string, string]
	// wasRefused says that some list was refused, on the hub or on a member.
	wasRefused bool
	// routes has the routes that have been loaded, and unreadable says why others could not be.
	routes     map[owned.Owner]*deliver.Route
	unreadable map[owned.Owner]error
	connected  sets.Set[string]
	// connections has a *member.Connection for each member that could be reached, by name.
	connections sync.Map
	// namespaces has the Namespaces that could be read, and hasHiddenNamespaces says that there may be more.
	namespaces          []corev1.Namespace
	hasHiddenNamespaces bool
}

// Unseen says what could not be read, and the answers therefore lack.
func (v *Inventory) Unseen() []string {
	lines := v.unseen.Clone()
	for where, kinds := range v.unlisted {
		lines.Insert(fmt.Sprintf("you may not list %s in %s", strings.Join(sets.List(kinds), ", "), where))
	}
	return sets.List(lines)
}

func (v *Inventory) refused(kind, where string) {
	if v.unlisted == nil {
		v.unlisted = index.Index[string, string]{}
	}
	v.unlisted.Add(where, kind)
}

// Incomplete reports whether whole kinds are missing from the answers.
func (v *Inventory) Incomplete() bool { return len(v.unlisted) > 0 }

// Miss adds a line to Unseen.
func (v *Inventory) Miss(format string, args ...any) {
	if v.unseen == nil {
		v.unseen = sets.New[string]()
	}
	v.unseen.Insert(problem.Printable(fmt.Sprintf(format, args...)))
}

func shortList(names []string) string {
	const most = 5
	return problem.List(names, most)
}

// load gives the engine the namespaces, and the routes of owners. It may be called again for more.
func (v *Inventory) load(ctx context.Context, owners []owned.Owner) error {
	if v.routes == nil {
		v.routes = map[owned.Owner]*deliver.Route{}
		v.unreadable = map[owned.Owner]error{}
		if err := v.loadNamespaces(ctx); err != nil {
			return err
		}
	}
	opened := sets.New[owned.API]()
	for _, owner := range owners {
		if v.routes[owner] != nil {
			continue
		}
		if !opened.Has(owner.API) {
			opened.Insert(owner.API)
			v.Host.Deliver.Open(owner.API)
		}
		switch route, err := v.Host.Deliver.Load(ctx, owner); {
		case apierrors.IsForbidden(err), meta.IsNoMatchError(err), problem.Is(err, problem.NotWatched):
			v.unreadable[owner] = err
		case err != nil:
			return err
		case route != nil:
			v.routes[owner] = route
		}
	}
	return nil
}

func (v *Inventory) loadNamespaces(ctx context.Context) error {
	var all corev1.NamespaceList
	err := v.Host.Views.Cached.List(ctx, &all)
	if apierrors.IsForbidden(err) {
		v.Miss("you may not list namespaces, so copies that are wanted in others are not counted")
		err = nil
		v.hasHiddenNamespaces = true
		for _, name := range v.Scope {
			namespace, failure := kube.Find[corev1.Namespace](ctx, v.Host.Views.Cached, "", name)
			if namespace != nil {
				all.Items = append(all.Items, *namespace)
			} else if !apierrors.IsForbidden(failure) {
				err = errors.Join(err, failure)
			}
		}
	}
	v.namespaces = all.Items
	for _, namespace := range all.Items {
		v.Host.Deliver.SetNamespace(namespace.Name, &namespace)
	}
	return err
}

// inspect returns the state of a route's copies. It first connects to the dialect's members, with
// their credentials if the caller may read those.
func (v *Inventory) inspect(ctx context.Context, route *deliver.Route) ([]deliver.Copy, error) {
	if len(route.Members) > 0 {
		if err := v.connect(ctx, route.Dialect); err != nil {
			return nil, err
		}
	}
	copies := v.Host.Deliver.Inspect(ctx, route)
	for i := range copies {
		v.allowForRights(&copies[i], route.Source)
	}
	return copies, ctx.Err()
}

func (v *Inventory) connect(ctx context.Context, dialectName string) error {
	if v.connected.Has(dialectName) {
		return nil
	}
	v.connected = v.connected.Union(sets.New(dialectName))
	members, err := v.objects(ctx, nil, func(api owned.API) bool { return api.Dialect == dialectName && v.Host.Members.Registers(api) })
	if err != nil {
		return err
	}
	for _, member := range members {
		v.Host.Members.Refresh(member.owner)
	}
	refusals, err := v.Host.Members.DryRun(ctx)
	for _, refusal := range refusals {
		v.Miss("%s cannot be looked at from here: %s", refusal.Owner, refusal.Note)
	}
	return err
}
