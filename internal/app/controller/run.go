package controller

import (
	"context"
	"net/http"

	"github.com/KimMachineGun/automemlimit/memlimit"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// Run runs the controller until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	tuneCollector()
	followMemoryLimit(ctx, options.Log, memlimit.FromCgroup)
	watchdog := &kube.Watchdog{Idle: options.WatchIdle}
	config = rest.CopyConfig(config)
	// The server's priority and fairness paces us better than a fixed rate could.
	config.QPS = -1
	// A compressed watch holds a decompressor for as long as it is open, and the API server is usually near.
	config.DisableCompression = true
	config.UserAgent = kube.FieldManager
	config.Wrap(watchdog.Wrap)

	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := preflight(ctx, core, options); err != nil {
		return err
	}
	options, err = options.forCluster(config)
	if err != nil {
		return err
	}
	endpoints := &endpoints{watchdog: watchdog}
	defer endpoints.close()
	if err := endpoints.serve(options); err != nil {
		return err
	}
	lease, err := newLease(config, options.SystemNamespace)
	if err != nil {
		return err
	}
	p := &process{
		options:   options,
		config:    config,
		core:      core,
		lease:     lease,
		endpoints: endpoints,
	}
	return p.runTerms(ctx)
}

// process is what lasts from one term as leader to the next.
type process struct {
	options   Options
	config    *rest.Config
	core      corev1client.CoreV1Interface
	lease     resourcelock.Interface
	endpoints *endpoints
}

// runTerms starts a new term each time that the lease is lost.
func (p *process) runTerms(ctx context.Context) error {
	for {
		led, err := p.runTerm(ctx)
		if !led || !p.options.LeaderElect {
			return err
		}
		if ctx.Err() != nil {
			if err := release(ctx, p.lease); err != nil {
				p.options.Log.Error(err, "Could not give up the lease, so it has to run out")
			}
			return err
		}
		// Another replica may have changed anything meanwhile, so nothing of this term is kept.
		p.options.Log.Error(err, "Lost the lease, as when the API server is away; standing by with new caches")
	}
}

// runTerm stands by and then leads, until ctx ends or the lease is lost.
func (p *process) runTerm(ctx context.Context) (led bool, err error) {
	lease := &observedLease{Interface: p.lease}
	mgr, err := newManager(p.config, p.options, lease)
	if err != nil {
		return false, err
	}
	c, err := assemble(p.options, clients{
		manager:     mgr,
		cached:      mgr.GetCache(),
		events:      p.core,
		waitForKind: dialect.WaitForCRD,
		wrapMembers: p.wrapInWatchdog,
	})
	if err != nil {
		return false, err
	}
	lease.report = c.host.StorePool.Reader.SetLastTerm
	p.endpoints.current.Store(c)
	c.host.Lead(func(ctx context.Context) { publishSettings(ctx, p.core, p.options) })
	if err := mgr.Add(everyReplica(c.follow)); err != nil {
		return false, err
	}
	if err := mgr.Add(manager.RunnableFunc(c.lead)); err != nil {
		return false, err
	}
	err = mgr.Start(ctx)
	// The manager does not wait for its runnables once the lease is lost.
	c.running.Wait()
	select {
	case <-mgr.Elected():
		return true, err
	default:
		return false, err
	}
}

// wrapInWatchdog gives each connection to a member its own watchdog, so that its failures do not make this process unready.
func (p *process) wrapInWatchdog(next http.RoundTripper) http.RoundTripper {
	return (&kube.Watchdog{Idle: p.options.WatchIdle}).Wrap(next)
}

// everyReplica is a runnable that does not wait for the lease.
type everyReplica func(context.Context) error

func (r everyReplica) Start(ctx context.Context) error { return r(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }
