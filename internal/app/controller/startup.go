package controller

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube"
)

// dialectStartTimeout is how long copies wait for a dialect that is slow to start, or may not list its kinds.
const dialectStartTimeout = 10 * time.Second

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

// sync returns when the caches that the engines need are filled. It returns the kinds that may not be listed.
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

// awaitDialects holds the first copies back until it is known which names have an owner.
func (c *controller) awaitDialects(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, dialectStartTimeout)
	defer cancel()
	c.host.Startup.Await(ctx)
}
