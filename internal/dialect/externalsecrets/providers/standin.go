package providers

import (
	"context"

	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/dialect/connect"
	"keyward.dev/keyward/internal/kube"
)

// WithStandIns returns a connector for one store whose credentials are not at hand. It has nothing of this machine's,
// and no identity of its own, as some SDKs look for that as soon as a client is made. Its clients are good only for Accepts.
func (c *Connector) WithStandIns(needs Needs) *Connector {
	standIn := *c
	standIn.Cluster = standInCluster{c.Cluster, needs}
	standIn.Getenv = func(string) string { return "" }
	standIn.GoogleMetadata = func(context.Context, string) (string, error) { return "unknown", nil }
	standIn.hasNoIdentity = true
	return &standIn
}

// standInCluster has every object that a store asks for, with the keys that it asks for.
type standInCluster struct {
	Cluster
	needs Needs
}

func (c standInCluster) Read(_ context.Context, ref kube.Ref) (*kube.Object, error) {
	object := &kube.Object{Meta: kube.Meta{Ref: ref}, Data: sensitive.Data{}}
	for _, input := range c.needs.Inputs {
		if input.Object == ref && input.Key != "" {
			object.Data[input.Key] = connect.StandInCredential
		}
	}
	return object, nil
}
