package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/base/metrics"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/rollout/progress"
)

// memberPatience is how long a member's engine may take to catch up before a rotation names it. Naming it at once would change status at each start.
const memberPatience = 20 * time.Second

// Clusters has the engine of the hub, and one for each connected member that allows restarts.
// Each has workers and slots of its own, so a member that hangs delays nothing else.
type Clusters struct {
	Hub *Engine

	mu sync.Mutex
	// members has nil for a member that is connected, and does not allow restarts.
	members map[string]*Engine
	// connected has when each of those members was connected.
	connected map[string]time.Time
}

// New returns the engine of the hub. keys reads and creates the Secret that has the key of the markers, and must have no cache.
func New(config Config, hub Cluster, keys KeyClient) (*Clusters, error) {
	key := &digestKey{ref: kube.SecretRef(config.SystemNamespace, KeySecret), client: keys}
	engine, err := newEngine(config, hub, key)
	if err != nil {
		return nil, err
	}
	c := &Clusters{Hub: engine, members: map[string]*Engine{}, connected: map[string]time.Time{}}
	hub.Objects.Subscribe(func(ref kube.Ref) {
		if ref != key.ref {
			return
		}
		key.stale.Store(true)
		for _, e := range c.engines() {
			e.reconcileReaders(ref)
		}
	})
	return c, nil
}

// KeyClient is a live reader and a writer of the hub.
type KeyClient struct {
	client.Reader
	client.Writer
}

// Connect returns the job that serves a member until its context ends, after which the caller must Disconnect.
func (c *Clusters) Connect(member Cluster) (run func(context.Context), err error) {
	engine, err := newEngine(c.Hub.Config, member, c.Hub.key)
	if err != nil {
		return nil, err
	}
	c.set(member.Member, engine)
	return func(ctx context.Context) {
		if engine.Follow(ctx) == nil {
			engine.Run(ctx)
		}
	}, nil
}

// ConnectWithoutRestarts notes a member whose workloads are not to be looked at.
func (c *Clusters) ConnectWithoutRestarts(member string) { c.set(member, nil) }

// Disconnect says that a member cannot be seen.
func (c *Clusters) Disconnect(member string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.members, member)
	delete(c.connected, member)
}

func (c *Clusters) set(member string, engine *Engine) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members[member] = engine
	c.connected[member] = c.Hub.Clock.Now()
}

// isOverdue reports whether a member's engine has had its time to catch up. It is false for the hub.
func (c *Clusters) isOverdue(member string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	since, isConnected := c.connected[member]
	return isConnected && c.Hub.Clock.Since(since) > memberPatience
}

func (c *Clusters) engineOf(member string) (engine *Engine, isConnected bool) {
	if member == "" {
		return c.Hub, true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	engine, isConnected = c.members[member]
	return engine, isConnected
}

func (c *Clusters) engines() []*Engine {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := []*Engine{c.Hub}
	for _, engine := range c.members {
		if engine != nil {
			all = append(all, engine)
		}
	}
	return all
}

// CaughtUp reports whether every workload that the hub had at the start has been reconciled.
func (c *Clusters) CaughtUp() bool { return c.Hub.caughtUp() }

// ConsumersOf says which workloads and pods lack the present content of an object, in whichever cluster that is.
func (c *Clusters) ConsumersOf(object kube.Ref) progress.Consumers {
	engine, isConnected := c.engineOf(object.Member)
	switch {
	case !isConnected:
		return progress.Consumers{}
	case engine == nil:
		return progress.Consumers{Known: true, Unchecked: UncheckedMember(object.Member)}
	case engine.caughtUp():
		return engine.consumersOf(object)
	case c.isOverdue(object.Member):
		return progress.Consumers{Known: true, Obstacle: "workloads and pods" + engine.onMember() + " that have not been read yet, as it is slow to answer"}
	}
	return progress.Consumers{}
}

// UncheckedMember is what every message says of a member that does not allow restarts.
func UncheckedMember(member string) string {
	return fmt.Sprintf("the consumers on member %s were not checked, as it was not joined with --restarts", member)
}

// ReconcileReaders has the workloads that read an object reconciled again.
func (c *Clusters) ReconcileReaders(object kube.Ref) {
	if engine, _ := c.engineOf(object.Member); engine != nil {
		engine.reconcileReaders(object)
	}
}

// CollectMetrics counts the workloads by their state.
func (c *Clusters) CollectMetrics(scrape metrics.Scrape) {
	for _, engine := range c.engines() {
		engine.collectMetrics(scrape)
	}
}
