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
	// A member that is well is checked every checkInterval, and after each call that fails.
	checkInterval = 10 * time.Second
	leastInterval = 250 * time.Millisecond
	callTimeout   = 10 * time.Second
	syncTimeout   = 2 * time.Minute
)

// connection is one spell of contact with a member. It ends at the first sign of
// trouble, and takes its caches along, so nothing is ever judged by a stale one.
type connection struct {
	*namespaces
	access  Access
	cluster *kube.Cluster
	client  rest.Interface
	doubts  chan struct{}

	ctx     context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// connect returns once the caches have synced. The caller must close the connection, also after an error.
func connect(ctx context.Context, name string, access Access, settings Settings, prefixes []string) (*connection, error) {
	c := &connection{access: access, doubts: make(chan struct{}, 1)}
	c.ctx, c.end = context.WithCancelCause(ctx)
	config, err := settings.config(c.ctx, access, c.doubt)
	if err != nil {
		return c, err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return c, err
	}
	c.client, c.namespaces = core.RESTClient(), &namespaces{member: name, core: core}
	if c.cluster, err = kube.New(config, kube.Options{Member: name, Namespaces: access.Namespaces, AnnotationPrefixes: prefixes, Lost: c.end}); err != nil {
		return c, err
	}
	if _, err := c.version(); err != nil {
		return c, err
	}

	overdue := time.AfterFunc(syncTimeout, func() { c.end(context.DeadlineExceeded) })
	defer overdue.Stop()
	if err := c.start(c.ctx, access.Namespaces, c.run, c.end); err != nil {
		return c, err
	}
	c.run(c.cluster.Run)
	if _, err := c.cluster.WaitForSync(c.ctx); err != nil {
		return c, context.Cause(c.ctx)
	}
	return c, nil
}

func (c *connection) run(job func(context.Context)) { c.running.Go(func() { job(c.ctx) }) }

func (c *connection) close() {
	c.end(nil)
	c.running.Wait()
}

func (c *connection) doubt() {
	select {
	case c.doubts <- struct{}{}:
	default:
	}
}

// monitor tells how the member is after each check, and returns why the connection must end.
func (c *connection) monitor(tell func(Health)) error {
	for {
		health, err := c.check()
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		} else if err != nil {
			return err
		}
		tell(health)
		pause(c.ctx, leastInterval)
		select {
		case <-c.doubts:
		case <-time.After(checkInterval):
		case <-c.ctx.Done():
		}
	}
}

func (c *connection) check() (health Health, err error) {
	if health.Version, err = c.version(); err != nil {
		return health, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, checkInterval+callTimeout)
	defer cancel()
	if err := c.poll(ctx); err != nil {
		return health, err
	}
	const listed = 6
	switch watches, noSecrets := c.cluster.Unlisted(); {
	case noSecrets:
		health.Problem = problem.Retry(problem.MemberDenied, "the credential may not list Secrets; grant that, or name the namespaces to watch")
	case len(watches) > 0:
		health.Caveat = "the credential may not list " + problem.List(watches, listed)
	}
	return health, nil
}

var versionPattern = regexp.MustCompile(`^v[0-9][-+.\w]{0,63}$`)

func (c *connection) version() (string, error) {
	ctx, cancel := context.WithTimeout(c.ctx, callTimeout)
	defer cancel()
	body, err := c.client.Get().AbsPath("/version").SetHeader("Accept", "application/json").MaxRetries(0).Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	var info version.Info
	if json.Unmarshal(body, &info) != nil || !versionPattern.MatchString(info.GitVersion) {
		return "", problem.Retry(problem.MemberUnreachable, "what answers is not a Kubernetes API server; check the server")
	}
	return info.GitVersion, nil
}

func (c *connection) Cluster() *kube.Cluster { return c.cluster }

func (c *connection) Kubeconfig(namespace string, token sensitive.Value) (sensitive.Value, error) {
	return c.access.kubeconfig(c.member, namespace, token)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
