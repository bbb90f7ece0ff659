package configconnector

import (
	"context"

	"k8s.io/utils/lru"

	"keyward.dev/keyward/internal/cloud/google"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/store/gcp"
)

// maxClients bounds what users can make us hold by naming projects.
const maxClients = 256

// clients returns the client for a project, under this process's own identity.
type clients func(ctx context.Context, project string) (*gcp.Client, error)

func realClients(settings connect.Settings) clients {
	known := lru.New(maxClients)
	return func(ctx context.Context, project string) (*gcp.Client, error) {
		if client, ok := known.Get(project); ok {
			return client.(*gcp.Client), nil
		}
		made, err := gcp.New(context.WithoutCancel(ctx), gcp.Config{
			Project: project, Identity: google.Identity{Ambient: true}, Endpoint: settings.GCPEndpoint, Network: settings.Network, RefusesBackups: true,
		})
		if err == nil {
			known.Add(project, made)
		}
		return made, err
	}
}

// simulations has a client for each project that only records its writes.
type simulations struct {
	real      clients
	byProject map[string]*gcp.Simulation
}

func (s simulations) client(ctx context.Context, project string) (*gcp.Client, error) {
	if s.byProject[project] == nil {
		client, err := s.real(ctx, project)
		if err != nil {
			return nil, err
		}
		s.byProject[project] = client.Simulate()
	}
	return s.byProject[project].Client, nil
}

func (s simulations) drain() (changes []gcp.Change) {
	for _, simulation := range s.byProject {
		changes = append(changes, simulation.Drain()...)
	}
	return changes
}
