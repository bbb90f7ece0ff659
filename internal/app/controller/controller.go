// Package controller assembles the caches, the engines and the dialects into one process.
package controller

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/glob"
	"keyward.dev/keyward/internal/deliver"
	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/event"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/member"
	"keyward.dev/keyward/internal/produce"
	"keyward.dev/keyward/internal/rollout"
	"keyward.dev/keyward/internal/rollout/progress"
	"keyward.dev/keyward/internal/store/pool"
)

// Options are the settings of `keyward run`.
type Options struct {
	// Dialects is those that are on. Registered has the compatibility dialects, whether on or off.
	Dialects, Registered []dialect.Dialect
	SystemNamespace      string
	TrustedNamespaces    glob.List
	WatchNamespaces      []string
	GCPEndpoint          string
	// HubID is this cluster's name on members, and MemberCommands what their kubeconfigs may run.
	HubID          string
	MemberCommands []string
	// Settings is these options as flags, for others to read.
	Settings map[string]string
	// Restarts is nil if no workload is to be restarted.
	Restarts *rollout.Settings
	// StoresOnLoopback keeps every store and member to loopback addresses, for tests and emulators.
	StoresOnLoopback bool
	// StoreProxy, unless nil, is the administrator's proxy for secret managers.
	StoreProxy  *egress.Proxy
	LeaderElect bool
	// WatchIdle is how long a watch may be silent before it is started again.
	WatchIdle       time.Duration
	MetricsAddress  string
	HealthAddresses []string
	ProfileAddress  string
	Clock           clock.WithDelayedExecution
	Log             logr.Logger

	lease       resourcelock.Interface
	wrapMembers func(http.RoundTripper) http.RoundTripper
}

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	config = rest.CopyConfig(config)
	// The server's priority and fairness paces us better than a fixed rate could.
	config.QPS, config.UserAgent = -1, kube.FieldManager
	watching := &observatory{watchdog: &kube.Watchdog{Idle: options.WatchIdle}}
	config.Wrap(watching.watchdog.Wrap)
	options.wrapMembers = func(next http.RoundTripper) http.RoundTripper {
		return (&kube.Watchdog{Idle: options.WatchIdle}).Wrap(next)
	}

	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := preflight(ctx, core, options); err != nil {
		return err
	}
	defer watching.close()
	if err := watching.serve(options); err != nil {
		return err
	}
	if options.lease, err = newLease(config, options.SystemNamespace); err != nil {
		return err
	}
	for {
		led, err := serveTerm(ctx, config, core, options, watching)
		if led && options.LeaderElect && ctx.Err() != nil {
			if err := release(ctx, options.lease); err != nil {
				options.Log.Error(err, "Could not give up the lease, so it has to run out")
			}
		}
		if !led || !options.LeaderElect || ctx.Err() != nil {
			return err
		}
		// Another replica may have changed anything meanwhile, so nothing of this term is kept.
		options.Log.Error(err, "Lost the lease, as when the API server is away; standing by with new caches")
	}
}

// serveTerm stands by and then leads, until ctx ends or the lease is lost.
func serveTerm(ctx context.Context, config *rest.Config, core corev1client.CoreV1Interface, options Options, watching *observatory) (led bool, err error) {
	mgr, err := newManager(config, options)
	if err != nil {
		return false, err
	}
	c, err := assemble(mgr, mgr.GetCache(), core, options)
	if err != nil {
		return false, err
	}
	watching.current.Store(c)
	c.host.Lead(func(ctx context.Context) { showSettings(ctx, core, options) })
	if err := errors.Join(mgr.Add(everyReplica(c.follow)), mgr.Add(manager.RunnableFunc(c.lead))); err != nil {
		return false, err
	}
	err = mgr.Start(ctx)
	c.running.Wait() // the manager does not, once the lease is lost
	select {
	case <-mgr.Elected():
		return true, err
	default:
		return false, err
	}
}

func newManager(config *rest.Config, options Options) (manager.Manager, error) {
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme)
	for _, d := range options.Dialects {
		kinds.Register(d.AddToScheme...)
	}
	scheme := runtime.NewScheme()
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// Failing on a missing informer keeps a stray read from caching every Secret whole.
	caching := cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true}
	for _, namespace := range options.WatchNamespaces {
		if caching.DefaultNamespaces == nil {
			caching.DefaultNamespaces = map[string]cache.Config{}
		}
		caching.DefaultNamespaces[namespace] = cache.Config{}
	}
	return manager.New(config, manager.Options{
		Scheme:                              scheme,
		Logger:                              options.Log,
		Cache:                               caching,
		Client:                              client.Options{FieldOwner: kube.FieldManager},
		Metrics:                             metrics.Options{BindAddress: "0"},
		LeaderElection:                      options.LeaderElect,
		LeaderElectionID:                    LeaseName,
		LeaderElectionResourceLockInterface: options.lease,
		RenewDeadline:                       new(renewDeadline),
	})
}

// controller is the parts of a running process.
type controller struct {
	host     *dialect.Host
	starters []dialect.Starter
	// restarts is nil if they are off.
	restarts *rollout.Engine
	// synced is closed when the engines may start.
	synced  chan struct{}
	leading atomic.Bool
	running sync.WaitGroup
}

func assemble(mgr manager.Manager, cached client.Reader, core corev1client.CoreV1Interface, options Options) (*controller, error) {
	watching := kube.Options{Namespaces: options.WatchNamespaces, Predecessors: dialect.FieldManagers(options.Registered)}
	for _, d := range options.Dialects {
		watching.AnnotationPrefixes = append(watching.AnnotationPrefixes, d.AnnotationPrefixes...)
		if d.Kinds != nil {
			watching.Kinds = append(watching.Kinds, d.Kinds()...)
		}
	}
	cluster, err := kube.New(mgr.GetConfig(), watching)
	if err != nil {
		return nil, err
	}
	views := cluster.Views(cached, mgr.GetAPIReader())
	lineage := &owned.Lineage{Meta: cluster.Meta}
	names := reservedNames(options.SystemNamespace)
	events := &event.Recorder{Client: core, Clock: options.Clock, Log: options.Log}
	stores := pool.New(pool.Config{Cluster: cluster, Clock: options.Clock, Log: options.Log})
	engines := &progress.Tracer{MarkOf: func(ref kube.Ref) *owned.Mark { return lineage.Delivery(cluster.Meta(ref)) }}

	c := &controller{synced: make(chan struct{}), host: &dialect.Host{
		Produce: produce.New(produce.Config{
			Cluster: cluster, Views: views, Lineage: lineage, Names: names, Events: events, Reader: stores.Reader, Spread: engines,
			Clock: options.Clock, Log: options.Log, Trusted: options.TrustedNamespaces,
		}),
		Deliver: deliver.New(deliver.Config{
			Cluster: cluster, Views: views, Lineage: lineage, Names: names, Events: events, HubID: options.HubID, SystemNamespace: options.SystemNamespace,
			NeverCopied: dialect.NeverCopied(options.Registered), Clock: options.Clock, Log: options.Log, Trusted: options.TrustedNamespaces,
		}),
		Names: names, Cluster: cluster, Views: views, Cache: mgr.GetCache(), Client: mgr.GetClient(),
		Events: events, SystemNamespace: options.SystemNamespace, Stores: storeSettings(mgr.GetConfig(), options), StorePool: stores,
		Startup: &dialect.Startup{}, StatusPaces: dialect.NewStatusPaces(), Judges: map[owned.API]dialect.Judge{}, Config: mgr.GetConfig(), Clock: options.Clock, Trusted: options.TrustedNamespaces, Log: options.Log,
	}}
	c.host.Members = member.NewFleet(member.Config{
		Settings:           member.Settings{Helpers: options.MemberCommands, Dial: c.host.Stores.Network.Dial, Wrap: options.wrapMembers},
		AnnotationPrefixes: watching.AnnotationPrefixes, Predecessors: watching.Predecessors, Cluster: cluster, Hub: c.host.Deliver.Hub, Events: events, Log: options.Log,
	})
	c.host.Members.Subscribe(member.Subscriber{
		Connected: func(name string, connection *member.Connection) func(context.Context) {
			return c.host.Deliver.Connect(name, connection)
		},
		Disconnected: c.host.Deliver.Disconnect,
		Removed:      c.host.Deliver.Forget,
	})
	c.host.ReserveCredentials(c.host.Members.IsCredential)
	c.host.Lead(stores.Run)
	c.host.Lead(c.host.Members.Run)
	for _, d := range options.Dialects {
		c.starters = append(c.starters, d.Install(c.host)...)
	}
	engines.Produce, engines.Deliver, engines.Started = c.host.Produce, c.host.Deliver, c.host.Startup.Done
	if options.Restarts == nil {
		return c, nil
	}
	c.restarts, err = rollout.New(rollout.Config{
		Settings: *options.Restarts, Cluster: cluster, Live: views.Live, Writer: mgr.GetClient(), AfterOverlap: engines.AfterOverlap,
		SystemNamespace: options.SystemNamespace, Events: events, Clock: options.Clock, Log: options.Log,
		Observe: dialect.CheckWorkloads(c.host, func(ref kube.Ref) *kube.Meta { return c.restarts.Workload(ref) }),
	}, mgr.GetConfig(), options.WatchNamespaces)
	engines.Restart, c.starters = c.restarts, append(c.starters, c.restarts.Follow)
	c.host.Lead(c.restarts.Run)
	return c, err
}

// storeSettings keeps tenants from the controller's own Pod, where a sidecar may
// answer with its identity. With the API server on loopback there is no such Pod.
func storeSettings(config *rest.Config, options Options) connect.Settings {
	server, err := url.Parse(config.Host)
	local := err == nil && net.ParseIP(server.Hostname()).IsLoopback()
	settings := connect.Settings{GCPEndpoint: options.GCPEndpoint, Network: egress.Network{AllowLoopback: true}, TenantNetwork: egress.Network{AllowLoopback: local}}
	settings.Network.Proxy, settings.TenantNetwork.Proxy = options.StoreProxy, options.StoreProxy
	if options.StoresOnLoopback {
		settings.Network.LoopbackOnly, settings.TenantNetwork.LoopbackOnly = true, true
	}
	return settings
}

// follow keeps the caches and the queues current, so that a standby is ready to lead.
func (c *controller) follow(ctx context.Context) error {
	c.running.Add(1)
	defer c.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	h := c.host
	running.Go(func() { h.Cluster.Run(ctx) })

	refused, err := c.sync(ctx)
	for _, kind := range refused {
		h.Log.Error(nil, "Keyward may not list this kind, and serves the rest until it may", "kind", kind)
	}
	if err == nil {
		close(c.synced)
		err = c.startDialects(ctx)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	<-ctx.Done()
	return nil
}

// sync returns when the engines have all that they need to start, but for the kinds that were refused.
func (c *controller) sync(ctx context.Context) (refused []kube.Kind, err error) {
	h := c.host
	err = dialect.Watch(ctx, h, &corev1.Namespace{}, dialect.Handlers[*corev1.Namespace]{
		Changed: func(namespace *corev1.Namespace) { h.Deliver.SetNamespace(namespace.Name, namespace) },
		Deleted: func(namespace *corev1.Namespace) { h.Deliver.SetNamespace(namespace.Name, nil) },
	})
	if err != nil {
		return nil, err
	}
	return h.Cluster.WaitForSync(ctx)
}

func (c *controller) startDialects(ctx context.Context) error {
	if err := c.host.Startup.Run(ctx, c.starters); err != nil {
		return err
	}
	c.host.Log.Info("Watching")
	return nil
}

// lead runs the engines, which do all the writing.
func (c *controller) lead(ctx context.Context) error {
	c.running.Add(1)
	defer c.running.Done()
	select {
	case <-c.synced:
	case <-ctx.Done():
		return nil
	}
	c.leading.Store(true)
	defer c.leading.Store(false)
	c.host.Log.Info("Leading")
	var running sync.WaitGroup
	running.Go(func() { c.host.Produce.Run(ctx) })
	running.Go(func() {
		c.awaitDialects(ctx)
		c.host.Deliver.Run(ctx)
	})
	for _, job := range c.host.Jobs {
		running.Go(func() { job(ctx) })
	}
	running.Wait()
	return nil
}

// everyReplica is a runnable that does not wait for the lease.
type everyReplica func(context.Context) error

func (r everyReplica) Start(ctx context.Context) error { return r(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }
