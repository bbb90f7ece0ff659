package google

import (
	"context"
	"net/url"
	"strings"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"

	"keyward.dev/keyward/internal/base/egress"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
)

// The paths at which the metadata server says where the controller runs.
const (
	ProjectPath  = "project/project-id"
	locationPath = "instance/attributes/cluster-location"
	clusterPath  = "instance/attributes/cluster-name"
)

// Metadata asks the controller's metadata server. No user may choose the path.
type Metadata func(ctx context.Context, path string) (string, error)

// NewMetadata uses the client of Google's library, since the guarded one would refuse that address.
func NewMetadata(network egress.Network) Metadata {
	return func(ctx context.Context, path string) (string, error) {
		subject, _, _ := strings.Cut(path, "?")
		if network.LoopbackOnly {
			return "", invalidStore("it needs %s from Google's metadata server, which --stores-loopback-only rules out", subject)
		}
		ctx, cancel := context.WithTimeout(ctx, egress.Timeout)
		defer cancel()
		text, err := metadata.GetWithContext(ctx, path)
		if err != nil {
			return "", problem.Retry(problem.StoreError, "Google's metadata server did not give %s; outside Google Cloud, the spec must name the project, the cluster and a credential", subject)
		}
		return strings.TrimSpace(text), nil
	}
}

// IdentityToken returns a JWT that proves the controller's own identity.
func (m Metadata) IdentityToken(ctx context.Context, audience string) (sensitive.Value, error) {
	token, err := m(ctx, "instance/service-accounts/default/identity?"+url.Values{"audience": {audience}, "format": {"full"}}.Encode())
	return sensitive.FromString(token), err
}

// completedCredential is the credential of a GKE that leaves its cluster to the metadata server.
func (g GKE) completedCredential(ctx context.Context) (oauth2.TokenSource, error) {
	gaps := []struct {
		field *string
		path  string
	}{{&g.Project, ProjectPath}, {&g.Location, locationPath}, {&g.Cluster, clusterPath}}
	for _, gap := range gaps {
		if *gap.field != "" {
			continue
		}
		found, err := g.Metadata(ctx, gap.path)
		if err != nil {
			return nil, err
		}
		*gap.field = found
	}
	g.Metadata = nil
	complete, err := g.credential()
	if err != nil {
		return nil, err
	}
	return complete(ctx)
}
