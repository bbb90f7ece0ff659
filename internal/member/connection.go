package member

import (
	"context"
	"encoding/json"
	"regexp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/version"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/kube"
)

const (
	// A healthy member is checked every checkInterval, and after each call that
	// fails. Two checks are at least leastCheckInterval apart.
	checkInterval      = 10 * time.Second
	leastCheckInterval = 250 * time.Millisecond

	callTimeout = 10 * time.Second
	syncTimeout = 2 * time.Minute
)

// Connection is a member's clients and caches. It ends at the first failed check or
// lost watch, and its caches end with it, so that nothing is decided from a stale one.
type Connection struct {
	*namespaces
	access  Access
	config  *rest.Config
	cluster *kube.Cluster
	// checkSoon has an item when a call has failed since the last check.
	checkSoon chan struct{}

	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// Cluster is the cache and the writer of the member's Secrets, ConfigMaps and ServiceAccounts.
func (c *Connection) Cluster() *kube.Cluster { return c.cluster }

// Config is for a subscriber's own clients of other kinds. They stop working when the connection ends.
func (c *Connection) Config() *rest.Config { return rest.CopyConfig(c.config) }

// AllowsRestarts reports whether the member lets us restart its workloads, and watch its pods.
func (c *Connection) AllowsRestarts() bool { return c.access.Restarts }

// WatchedNamespaces is empty if the whole member is watched.
func (c *Connection) WatchedNamespaces() []string { return c.access.Namespaces }

// Kubeconfig returns a file with which the holder of token reaches the member.
func (c *Connection) Kubeconfig(namespace string, token sensitive.Value) (sensitive.Value, error) {
	return c.access.kubeconfig(c.member, namespace, token)
}

// connect returns once the caches have synced. The caller must close the connection, also after an error.
func connect(ctx context.Context, name string, access Access, fleet Config) (c *Connection, err error) {
	c = &Connection{access: access, checkSoon: make(chan struct{}, 1)}
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.config, err = fleet.config(c.ctx, access, c.requestCheck)
	if err != nil {
		return c, err
	}
	core, err := corev1client.NewForConfig(c.config)
	if err != nil {
		return c, err
	}
	c.namespaces = &namespaces{member: name, core: core}
	c.cluster, err = kube.New(c.config, kube.Options{
		Member: name, Namespaces: access.Namespaces, Lost: c.end,
		AnnotationPrefixes: fleet.AnnotationPrefixes, Predecessors: fleet.Predecessors,
	})
	if err != nil {
		return c, err
	}
	if _, err := c.version(); err != nil {
		return c, err
	}
	return c, c.syncCaches()
}

func (c *Connection) syncCaches() error {
	overdue := time.AfterFunc(syncTimeout, func() { c.end(context.DeadlineExceeded) })
	defer overdue.Stop()
	if err := c.start(c.ctx, c.access.Namespaces, c.run, c.end); err != nil {
		return err
	}
	c.run(c.cluster.Run)
	if _, err := c.cluster.WaitForSync(c.ctx); err != nil {
		return context.Cause(c.ctx)
	}
	return nil
}

// run starts a job that lasts as long as the connection.
func (c *Connection) run(job func(context.Context)) { c.running.Go(func() { job(c.ctx) }) }

func (c *Connection) close() {
	c.end(nil)
	c.running.Wait()
}

func (c *Connection) requestCheck() {
	select {
	case c.checkSoon <- struct{}{}:
	default:
	}
}

// monitor calls report after each check that succeeds. It returns why the connection must end.
func (c *Connection) monitor(report func(Health)) error {
	for {
		health, err := c.check()
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		if err != nil {
			return err
		}
		report(health)
		sleep(c.ctx, leastCheckInterval)
		select {
		case <-c.checkSoon:
		case <-time.After(checkInterval):
		case <-c.ctx.Done():
		}
	}
}

func (c *Connection) check() (Health, error) {
	version, err := c.version()
	if err != nil {
		return Health{}, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, checkInterval+callTimeout)
	defer cancel()
	if err := c.poll(ctx); err != nil {
		return Health{}, err
	}
	const mostNamed = 6
	health := Health{Version: version}
	unlisted, noSecrets := c.cluster.Unlisted()
	switch {
	case noSecrets:
		health.Problem = problem.Retry(problem.MemberDenied, "the credential may not list Secrets; grant that, or name the namespaces to watch")
	case len(unlisted) > 0:
		health.Caveat = "the credential may not list " + problem.List(unlisted, mostNamed)
	}
	return health, nil
}

var versionPattern = regexp.MustCompile(`^v[0-9][-+.\w]{0,63}$`)

func (c *Connection) version() (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, callTimeout)
	defer cancel()
	body, err := c.core.RESTClient().Get().AbsPath("/version").SetHeader("Accept", "application/json").MaxRetries(0).Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || !versionPattern.MatchString(info.GitVersion) {
		return "", problem.Retry(problem.MemberUnreachable, "what answers is not a Kubernetes API server; check the server")
	}
	return info.GitVersion, nil
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
