package kube

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// View is what a dialect may read while it translates. The engines pass the
// cached view as a rule, and the live one before they destroy anything.
type View interface {
	client.Reader
	// Meta returns the metadata of a Secret or ConfigMap, or nil if there is none.
	Meta(ctx context.Context, ref Ref) (*Meta, error)
}

// Views is the two views of one cluster.
type Views struct{ Cached, Live View }

// Views joins the cluster with readers of other kinds.
func (c *Cluster) Views(cached, live client.Reader) Views {
	return Views{cachedView{cached, c}, liveView{live, c}}
}

type cachedView struct {
	client.Reader
	cluster *Cluster
}

func (v cachedView) Meta(_ context.Context, ref Ref) (*Meta, error) { return v.cluster.Known(ref) }

type liveView struct {
	client.Reader
	cluster *Cluster
}

func (v liveView) Meta(ctx context.Context, ref Ref) (*Meta, error) {
	_, digest, err := v.cluster.read(ctx, ref)
	if digest == nil {
		return nil, err
	}
	return digest.Meta, nil
}

// Find reads one object into a new T. It returns nil only if the API server, or
// a synced cache, says that there is none.
func Find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, reader client.Reader, namespace, name string) (P, error) {
	object := P(new(T))
	err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	if IsGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return object, nil
}
