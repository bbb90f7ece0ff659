package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/internal/dialect"
	"keyward.dev/keyward/internal/kube/owned"
)

// Report is what starting Keyward on a cluster would do.
type Report struct {
	Findings []owned.Finding `json:"findings"`
	// Predecessors has an entry for each dialect.
	Predecessors []Predecessor `json:"predecessors"`
	// Unseen says what the caller could not read, and the report therefore lacks.
	Unseen []string `json:"unseen,omitempty"`
	// Advice is what to do or know before the takeover, beyond single objects.
	Advice []string `json:"advice,omitempty"`
}

// DryRun reports what Run would do first with those options. It writes nothing.
func DryRun(ctx context.Context, config *rest.Config, options Options) (Report, error) {
	options, err := options.forCluster(config)
	if err != nil {
		return Report{}, err
	}
	options.Restarts = nil
	clients, err := readOnlyClients(config, options)
	if err != nil {
		return Report{}, err
	}
	c, err := assemble(options, clients)
	if err != nil {
		return Report{}, err
	}
	if err := c.host.Views.Live.List(ctx, &corev1.NamespaceList{}, client.Limit(1)); err != nil {
		return Report{}, fmt.Errorf("cannot use the cluster: %w", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	unseen, err := c.fillCaches(ctx)
	if err != nil {
		return Report{}, err
	}
	findings, err := c.collectFindings(ctx)
	if err != nil {
		return Report{}, err
	}
	advice, err := c.collectAdvice(ctx)
	if err != nil {
		return Report{}, err
	}
	return Report{
		Advice:       advice,
		Findings:     findings,
		Predecessors: predecessors(ctx, c.host.Views.Live, options.Dialects),
		Unseen:       unseen,
	}, nil
}

// fillCaches starts the watches and the dialects, which queue every owner. It returns what could not be read.
func (c *controller) fillCaches(ctx context.Context) (unseen []string, err error) {
	go func() { _ = c.host.Cache.Start(ctx) }() // It fails only if it is started twice.
	go c.host.Cluster.Run(ctx)
	c.host.Cache.WaitForCacheSync(ctx)
	refused, err := c.sync(ctx)
	if err != nil {
		return nil, err
	}
	for _, kind := range refused {
		unseen = append(unseen, fmt.Sprintf("you may not list the kind %s", kind))
	}
	for _, start := range c.starters {
		err := start(ctx)
		switch {
		case errors.Is(err, dialect.ErrUnavailable):
			unseen = append(unseen, err.Error())
		case err != nil:
			return nil, err
		}
	}
	slices.Sort(unseen)
	return slices.Compact(unseen), nil
}

// collectFindings asks each dialect and engine for its Decisions. The members are connected before deliveries to them are decided.
func (c *controller) collectFindings(ctx context.Context) (all []owned.Finding, err error) {
	h := c.host
	for _, dryRun := range append(h.DryRuns, h.Members.DryRun, h.Produce.DryRun, h.Deliver.DryRun) {
		findings, err := dryRun(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, findings...)
	}
	return all, nil
}

func (c *controller) collectAdvice(ctx context.Context) (all []string, err error) {
	for _, advise := range c.host.Advisers {
		advice, err := advise(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, advice...)
	}
	return all, nil
}
