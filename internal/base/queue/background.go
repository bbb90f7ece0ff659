package queue

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

const (
	// maxHeldBytes bounds the input that one tenant's unfinished computations keep in memory.
	maxHeldBytes = 32 << 20
	// computationTimeout is never meant to be reached. On a starved processor, every retry would time out too.
	computationTimeout = 24 * time.Hour
)

// Computation is work that takes too long to be done in a job, because it needs a processor or waits for a server.
type Computation struct {
	// Key differs between any two computations of one owner that could give different results.
	Key string
	// Size is about how many bytes of input Run keeps in memory.
	Size int
	// Group names the server that Run calls, if any.
	Group string
	// Origin, unless nil, is what the owner has made the computation from. OriginOnceStarted gives it back. It counts towards Size.
	Origin any
	// Run should return soon after ctx ends, and its result is then dropped.
	Run func(ctx context.Context) any
}

// BackgroundConfig describes a Background. Tenant and Wake are required.
type BackgroundConfig[Owner comparable] struct {
	// Name labels the metrics, as it does a queue's.
	Name string
	Log  logr.Logger
	// Slots is how many computations run at once. The default is one for each processor, and at least two.
	Slots  int
	Tenant func(Owner) string
	// TenantLimit is as in Config. GroupLimit, unless zero, is how many of one tenant's computations run at once in one group.
	TenantLimit, GroupLimit int
	// Dropped, unless nil, gets each result that is no longer wanted. It must not block, or call the Background.
	Dropped func(owner Owner, result any)
	// Wake has the owner's job run again. It must not block.
	Wake func(Owner)
}

// Background runs computations beside the workers of a queue. An owner's job says what it
// wants and returns. It is woken when there is a result, which stays for as long as it is wanted.
//
// Tenants take turns at the slots, and one tenant holds at most half of them.
type Background[Owner comparable] struct {
	config BackgroundConfig[Owner]
	queue  *Queue[*task[Owner]]

	mu sync.Mutex
	// tasks has what each owner wants, by key.
	tasks map[Owner]map[string]*task[Owner]
	// heldBytes adds up the sizes of each tenant's admitted tasks.
	heldBytes counter
	// deferred has each tenant's tasks that wait to be admitted, the oldest first.
	deferred map[string][]*task[Owner]
}

type taskState int

const (
	// deferred tasks wait for room in their tenant's memory, and keep no input meanwhile.
	deferred taskState = iota
	// admitted tasks have that room. One that was deferred waits for its owner to bring the input again.
	admitted
	finished
	dropped
)

type task[Owner comparable] struct {
	owner Owner
	group string
	size  int
	state taskState
	// run is set only while the task is in the queue, so that its input can be freed otherwise.
	run        func(context.Context) any
	origin     any
	hasStarted bool
	result     any
}

// String keeps the task's input and result out of the log.
func (*task[Owner]) String() string { return "a computation" }

// NewBackground returns a Background that computes nothing until Run.
func NewBackground[Owner comparable](config BackgroundConfig[Owner]) *Background[Owner] {
	if config.Slots == 0 {
		config.Slots = max(runtime.GOMAXPROCS(0), 2)
	}
	b := &Background[Owner]{
		config: config, tasks: map[Owner]map[string]*task[Owner]{},
		heldBytes: counter{}, deferred: map[string][]*task[Owner]{},
	}
	b.queue = New(Config[*task[Owner]]{
		Name: config.Name, Log: config.Log, Job: b.compute, Workers: config.Slots, Timeout: computationTimeout,
		Tenant: func(t *task[Owner]) string { return config.Tenant(t.owner) }, TenantLimit: config.TenantLimit,
		Group: func(t *task[Owner]) string { return config.Tenant(t.owner) + " " + t.group }, GroupLimit: config.GroupLimit,
	})
	return b
}

// Run works until ctx ends.
func (b *Background[Owner]) Run(ctx context.Context) { b.queue.Run(ctx) }

// Results returns the results that owner has, by key.
func (b *Background[Owner]) Results(owner Owner) map[string]any {
	b.mu.Lock()
	defer b.mu.Unlock()
	results := map[string]any{}
	for key, t := range b.tasks[owner] {
		if t.state == finished {
			results[key] = t.result
		}
	}
	return results
}

// OriginOnceStarted returns the Origin with which a computation was last wanted, or nil if it has yet to start.
func (b *Background[Owner]) OriginOnceStarted(owner Owner, key string) any {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.tasks[owner][key]; t != nil && t.hasStarted {
		return t.origin
	}
	return nil
}

// Want replaces all that owner wants. It starts the computations that are new. It cancels
// those that are not listed, and forgets their results. One that has a result needs only its Key.
func (b *Background[Owner]) Want(owner Owner, computations ...Computation) {
	for _, woken := range b.want(owner, computations) {
		b.config.Wake(woken)
	}
}

func (b *Background[Owner]) want(owner Owner, computations []Computation) (wake []Owner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, t := range b.tasks[owner] {
		if !slices.ContainsFunc(computations, func(c Computation) bool { return c.Key == key }) {
			b.drop(key, t)
		}
	}
	tenant := b.config.Tenant(owner)
	wake = b.admitDeferred(tenant)
	for _, computation := range computations {
		t := b.tasks[owner][computation.Key]
		if t == nil && computation.Run != nil {
			t = b.add(owner, computation)
		}
		if t == nil || t.state == deferred {
			continue
		}
		t.origin = computation.Origin
		if t.state == admitted && t.run == nil {
			t.run = computation.Run
			b.queue.Add(Bulk, t)
		}
	}
	return wake
}

// compute is the job for one task.
func (b *Background[Owner]) compute(ctx context.Context, t *task[Owner]) error {
	b.mu.Lock()
	run := t.run
	t.hasStarted = true
	b.mu.Unlock()
	if run == nil {
		return nil // It was dropped just as its turn came.
	}
	result := run(ctx)
	if ctx.Err() != nil {
		b.discard(t.owner, result)
		return ctx.Err()
	}
	for _, woken := range b.finish(t, result) {
		b.config.Wake(woken)
	}
	return nil
}

func (b *Background[Owner]) finish(t *task[Owner], result any) (wake []Owner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.state != admitted {
		b.discard(t.owner, result)
		return nil
	}
	tenant := b.config.Tenant(t.owner)
	b.heldBytes.add(tenant, -t.size)
	t.state = finished
	t.run = nil
	t.result = result
	return append(b.admitDeferred(tenant), t.owner)
}

func (b *Background[Owner]) discard(owner Owner, result any) {
	if b.config.Dropped != nil {
		b.config.Dropped(owner, result)
	}
}

// The methods below need the lock.

func (b *Background[Owner]) add(owner Owner, computation Computation) *task[Owner] {
	t := &task[Owner]{owner: owner, group: computation.Group, size: computation.Size}
	if b.tasks[owner] == nil {
		b.tasks[owner] = map[string]*task[Owner]{}
	}
	b.tasks[owner][computation.Key] = t

	tenant := b.config.Tenant(owner)
	if len(b.deferred[tenant]) == 0 && b.hasRoom(tenant, t) {
		b.admit(tenant, t)
	} else {
		b.deferred[tenant] = append(b.deferred[tenant], t)
	}
	return t
}

func (b *Background[Owner]) drop(key string, t *task[Owner]) {
	if t.state == admitted {
		b.heldBytes.add(b.config.Tenant(t.owner), -t.size)
		b.queue.Remove(t)
	}
	if t.state == finished {
		b.discard(t.owner, t.result)
	}
	t.state = dropped
	t.run = nil
	t.origin = nil
	delete(b.tasks[t.owner], key)
	if len(b.tasks[t.owner]) == 0 {
		delete(b.tasks, t.owner)
	}
}

// hasRoom is true for a tenant's only task, however large that is.
func (b *Background[Owner]) hasRoom(tenant string, t *task[Owner]) bool {
	return b.heldBytes[tenant] == 0 || b.heldBytes[tenant]+t.size <= maxHeldBytes
}

func (b *Background[Owner]) admit(tenant string, t *task[Owner]) {
	t.state = admitted
	b.heldBytes.add(tenant, t.size)
}

// admitDeferred admits the oldest tasks that now have room, and returns their owners.
func (b *Background[Owner]) admitDeferred(tenant string) (owners []Owner) {
	for len(b.deferred[tenant]) > 0 {
		t := b.deferred[tenant][0]
		if t.state == deferred {
			if !b.hasRoom(tenant, t) {
				return owners
			}
			b.admit(tenant, t)
			owners = append(owners, t.owner)
		}
		b.deferred[tenant] = b.deferred[tenant][1:]
	}
	delete(b.deferred, tenant)
	return owners
}
