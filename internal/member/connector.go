package member

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"keyward.dev/keyward/internal/base/problem"
)

// reconnectBackOff spaces the attempts to connect. It starts again after a connection that has outlasted its cap.
var reconnectBackOff = wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 10 * time.Second}

// connector connects to one member with one Access, and again whenever the connection ends.
type connector struct {
	fleet  *Fleet
	member string
	access Access
	// use is called with each connection that is made.
	use           func(*Connection)
	healthChanged func()

	// health is nil until the first attempt has ended.
	health atomic.Pointer[Health]
	// tried is closed at the same moment.
	tried chan struct{}

	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (c *connector) start(ctx context.Context) {
	c.tried = make(chan struct{})
	ctx, c.cancel = context.WithCancel(ctx)
	c.running.Go(func() { c.run(ctx) })
}

// stop returns when the connection is closed, and the subscribers' jobs have returned.
func (c *connector) stop() {
	c.cancel()
	c.running.Wait()
}

// run returns when ctx ends, or when only another Access could help.
func (c *connector) run(ctx context.Context) {
	backOff := reconnectBackOff
	for {
		began := time.Now()
		connected, err := c.connectOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		if connected {
			// One failed check is not reported. The next attempt shows whether the member is down.
			c.fleet.subscribers.disconnected(c.member, nil)
			if time.Since(began) > reconnectBackOff.Cap {
				backOff = reconnectBackOff
			}
		} else {
			health := c.healthAfter(err)
			c.fleet.subscribers.disconnected(c.member, health.Problem)
			c.setHealth(health)
			if health.Problem.Class == problem.Stalled {
				return
			}
		}
		sleep(ctx, backOff.Step())
	}
}

// connectOnce returns why a connection could not be made or, if connected, why it has ended.
func (c *connector) connectOnce(ctx context.Context) (connected bool, err error) {
	connection, err := connect(ctx, c.member, c.access, c.fleet.Config)
	defer connection.close()
	if err != nil {
		return false, err
	}
	c.use(connection)
	return true, connection.monitor(c.setHealth)
}

// healthAfter describes a failed attempt. During an outage it keeps the first message: a member
// that is going down or coming up fails in several ways, and each would rewrite many objects' status.
func (c *connector) healthAfter(err error) Health {
	health := Health{Problem: explain(err)}
	if last := c.health.Load(); last != nil && last.isUnreachable() && health.isUnreachable() {
		return *last
	}
	return health
}

func (c *connector) setHealth(health Health) {
	last := c.health.Swap(&health)
	if last == nil {
		close(c.tried)
	}
	if last == nil || !last.equal(health) {
		c.healthChanged()
	}
}
