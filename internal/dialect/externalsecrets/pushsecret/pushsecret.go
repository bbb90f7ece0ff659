// Package pushsecret translates PushSecrets into Routes, and reports on them.
//
// A translation reads the sources (sources.go, generated.go) and the stores (stores.go), and works out what
// each remote secret is to hold (entries.go, remotes.go). The deliver engine does all that calls a store.
// What has been pushed is kept in a record that outlives the PushSecret (record.go), so no finalizer is needed.
package pushsecret

import (
	"context"
	"sync"
	"sync/atomic"

	"keyward.dev/keyward/api/compat/externalsecrets/push"
	"keyward.dev/keyward/internal/base/queue"
	"keyward.dev/keyward/internal/base/tracker"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/externalsecrets/generators"
	"keyward.dev/keyward/internal/dialect/externalsecrets/operator"
	"keyward.dev/keyward/internal/dialect/externalsecrets/stores"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/produce/ledger"
)

// The policies that are not the default.
const (
	ifNotExists    = "IfNotExists"
	deletionPolicy = "Delete"
)

// pushSecrets is the deliver.Dialect of the kind.
type pushSecrets struct {
	host *dialect.Host
	dialect.CRD
	stores     *stores.Stores
	generators *generators.Generators
	records    records

	// memories has a *memory for each owner.
	memories sync.Map
	// reads has the Secrets and ConfigMaps that each owner's last translation read.
	reads tracker.Tracker[owned.Owner, kube.Ref]
	// selectors has a labels.Selector for each owner that chooses its sources so, and selecting has that owner's namespace.
	selectors sync.Map
	selecting tracker.Tracker[owned.Owner, string]

	timers     *queue.Queue[owned.Owner]
	renderings *queue.Background[owned.Owner]
	// isOpen says that the cache has all PushSecrets, and isDryRun that no job will run.
	isOpen, isDryRun atomic.Bool
}

// Install registers the kind with its engines, and returns how to start its watch.
func Install(h *dialect.Host, allStores *stores.Stores, allGenerators *generators.Generators) dialect.Starter {
	p := &pushSecrets{
		host: h, CRD: h.CRD(push.GroupVersion.Group, "pushsecrets"), stores: allStores, generators: allGenerators,
		records: records{cluster: h.Cluster, namespace: h.SystemNamespace},
	}
	p.timers = queue.New(queue.Config[owned.Owner]{Log: h.Log, Job: p.wake, Workers: 2, Tenant: owned.Owner.Tenant, Clock: h.Clock})
	p.renderings = queue.NewBackground(queue.BackgroundConfig[owned.Owner]{Log: h.Log, Tenant: owned.Owner.Tenant, Wake: h.Deliver.Refresh})
	h.Lead(p.timers.Run)
	h.Lead(p.renderings.Run)
	h.Produce.Register(operator.PushSecret, generatedValues{p})
	h.Deliver.Register(operator.PushSecret, p)
	h.StorePool.RegisterUsers(operator.PushSecret, h.Deliver.Refresh)
	h.Names.Reserve(p.records.isRecord)
	h.Cluster.SubscribeToChanges(p.objectChanged)
	h.DryRuns = append(h.DryRuns, p.dryRun)
	dialect.CheckManifests(h, p.check)
	return p.start
}

func (p *pushSecrets) start(ctx context.Context) error {
	h := p.host
	if err := h.Await(ctx, &push.PushSecret{}); err != nil {
		return err
	}
	h.Produce.Open(operator.PushSecret)
	h.Deliver.Open(operator.PushSecret)
	p.isOpen.Store(true)
	// These include the PushSecrets that were deleted while no controller was running.
	for _, owner := range p.records.owners() {
		h.Deliver.Refresh(owner)
	}
	return dialect.Watch(ctx, h, &push.PushSecret{}, dialect.Handlers[*push.PushSecret]{
		Changed:       p.changed,
		StatusChanged: func(object *push.PushSecret) { h.Deliver.RefreshStatus(ownerOf(object)) },
		Deleted:       p.deleted,
	})
}

func ownerOf(object *push.PushSecret) owned.Owner {
	return operator.PushSecret.Owner(object.Namespace, object.Name)
}

func deletes(object *push.PushSecret) bool { return object.Spec.DeletionPolicy == deletionPolicy }

func (p *pushSecrets) changed(object *push.PushSecret) {
	owner := ownerOf(object)
	p.memoryOf(owner).lastPolicy.Store(&lastPolicy{uid: object.UID, deletes: deletes(object)})
	p.host.Deliver.Refresh(owner)
	if p.hasLedger(owner) || object.Spec.Selector.GeneratorRef != nil {
		p.host.Produce.Refresh(owner)
	}
}

func (p *pushSecrets) deleted(object *push.PushSecret) {
	owner := ownerOf(object)
	p.memoryOf(owner).lastPolicy.Store(&lastPolicy{uid: object.UID, deletes: deletes(object), isDeleted: true})
	p.host.Deliver.Refresh(owner)
	p.host.Produce.Gone(owner, !deletes(object))
}

func (p *pushSecrets) hasLedger(owner owned.Owner) bool {
	return p.host.Cluster.Meta(ledger.Ref(owner)) != nil
}

func (p *pushSecrets) wake(_ context.Context, owner owned.Owner) error {
	p.host.Deliver.Refresh(owner)
	return nil
}

// objectChanged hears of every Secret and ConfigMap.
func (p *pushSecrets) objectChanged(change kube.Change) {
	if !p.isOpen.Load() {
		return
	}
	meta := p.host.Cluster.Meta(change.Ref)
	owners := p.reads.Dependents(change.Ref)
	if p.records.isRecord(change.Ref) {
		if change.Own {
			return
		}
		// A standby learns in this way of the records that the leader makes.
		if owner, isNamed := p.records.ownerIn(meta); isNamed {
			owners = append(owners, owner)
		}
	}
	if meta != nil && change.Kind == kube.Secret {
		owners = append(owners, p.selectorsOf(meta)...)
	}
	for _, owner := range owners {
		p.host.Deliver.Refresh(owner)
	}
}
