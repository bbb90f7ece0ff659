// Package controller assembles the caches, the engines and the dialects into one process.
//
// Run is the controller. DryRun and Inspect assemble the same parts for the command
// line, with clients that can only read.
package controller

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/progress"
	"keyward.dev/keyward/internal/store/pool"
)

// controller is the parts that make up one term as leader, or one dry run.
type controller struct {
	host     *dialect.Host
	starters []dialect.Starter
	// restarts is nil if they are off.
	restarts *rollout.Clusters

	// synced is closed when the engines may start.
	synced  chan struct{}
	leading atomic.Bool
	running sync.WaitGroup
}

// clients is how a controller reaches the hub and its members. It is all that differs between a real run and a dry one.
type clients struct {
	manager manager.Manager
	// cached reads the dialects' kinds and Namespaces.
	cached client.Reader
	// events is nil in a dry run, which runs none of the jobs that write Events.
	events      corev1client.EventsGetter
	waitForKind dialect.KindWaiter
	wrapMembers func(http.RoundTripper) http.RoundTripper
}

// assemble makes the parts and connects them. It starts nothing.
func assemble(options Options, clients clients) (*controller, error) {
	tracer := &progress.Tracer{}
	host, err := newHost(options, clients, tracer)
	if err != nil {
		return nil, err
	}
	host.Members = newFleet(host, options, clients)
	host.ReserveCredentials(host.Members.IsCredential)
	host.Lead(host.StorePool.Run)
	host.Lead(host.Members.Run)
	// A dry run calls no store.
	if options.BackupStore != "" && clients.events != nil {
		addBackups(host, options)
	}

	c := &controller{host: host, synced: make(chan struct{})}
	for _, d := range options.Dialects {
		c.starters = append(c.starters, d.Install(host)...)
	}
	tracer.Produce = host.Produce
	tracer.Deliver = host.Deliver
	tracer.Started = host.Startup.Done
	if options.Restarts == nil {
		return c, nil
	}
	return c, c.addRestarts(options, tracer)
}

// newHost makes the caches, the store pool, and the engines that produce and deliver.
func newHost(options Options, clients clients, tracer *progress.Tracer) (*dialect.Host, error) {
	mgr := clients.manager
	cluster, err := kube.New(mgr.GetConfig(), options.cacheOptions())
	if err != nil {
		return nil, err
	}
	views := cluster.Views(clients.cached, mgr.GetAPIReader())
	lineage := &owned.Lineage{Meta: cluster.Meta}
	names := reservedNames(options.SystemNamespace)
	events := &event.Recorder{Client: clients.events, Clock: options.Clock, Log: options.Log}
	stores := pool.New(pool.Config{Cluster: cluster, Clock: options.Clock, Log: options.Log})

	producer := produce.New(produce.Config{
		Cluster:    cluster,
		Views:      views,
		Lineage:    lineage,
		Names:      names,
		Events:     events,
		Reader:     stores.Reader,
		Downstream: tracer,
		Started:    func() bool { return tracer.Started() },
		Recovering: options.Recovering,
		Trusted:    options.TrustedNamespaces,
		Clock:      options.Clock,
		Log:        options.Log,
	})
	deliverer := deliver.New(deliver.Config{
		Cluster:         cluster,
		Views:           views,
		Lineage:         lineage,
		Names:           names,
		Events:          events,
		HubID:           options.HubID,
		SystemNamespace: options.SystemNamespace,
		NeverCopied:     dialect.NeverCopied(options.Registered),
		Trusted:         options.TrustedNamespaces,
		Clock:           options.Clock,
		Log:             options.Log,
	})
	return &dialect.Host{
		Produce:             producer,
		Deliver:             deliverer,
		Names:               names,
		Cluster:             cluster,
		Views:               views,
		Cache:               mgr.GetCache(),
		Client:              mgr.GetClient(),
		Config:              mgr.GetConfig(),
		Clock:               options.Clock,
		Trusted:             options.TrustedNamespaces,
		Log:                 options.Log,
		Events:              events,
		SystemNamespace:     options.SystemNamespace,
		Stores:              options.storeSettings(mgr.GetConfig()),
		StorePool:           stores,
		AccountJobs:         options.AccountJobs,
		Metrics:             prometheus.NewRegistry(),
		Validators:          map[owned.API]dialect.Validator{},
		Startup:             &dialect.Startup{},
		StatusPaces:         dialect.NewStatusPaces(),
		ReconsiderWorkloads: func(string) {},
		WaitForKind:         clients.waitForKind,
	}, nil
}

// newFleet makes the connections to members, and subscribes the delivery engine to them.
func newFleet(host *dialect.Host, options Options, clients clients) *member.Fleet {
	cached := options.cacheOptions()
	fleet := member.NewFleet(member.Config{
		Settings: member.Settings{
			Helpers: options.MemberCommands,
			Dial:    host.Stores.Network.Dial,
			Wrap:    clients.wrapMembers,
		},
		AnnotationPrefixes: cached.AnnotationPrefixes,
		Predecessors:       cached.Predecessors,
		Cluster:            host.Cluster,
		Hub:                host.Deliver.Hub,
		Events:             host.Events,
		Log:                host.Log,
	})
	fleet.Subscribe(member.Subscriber{
		Connected: func(name string, connection *member.Connection) func(context.Context) {
			return host.Deliver.Connect(name, connection)
		},
		Disconnected: host.Deliver.Disconnect,
		Removed:      host.Deliver.Forget,
	})
	return fleet
}
