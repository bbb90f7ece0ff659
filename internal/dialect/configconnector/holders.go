package configconnector

import (
	"context"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
	"keyward.dev/keyward/internal/store/gcp"
)

// heldByAnother reports whether a Version other than o stands for a version.
// The cache lags behind our own writes, which holders makes up for.
func (c *connector) heldByAnother(ctx context.Context, o *version, at address) (bool, error) {
	var all api.SecretManagerSecretVersionList
	if err := c.host.Views.Cached.List(ctx, &all); err != nil {
		return false, err
	}
	holders := c.holders.to(at)
	return slices.ContainsFunc(all.Items, func(other version) bool {
		switch records := versionRecords(&other); {
		case other.UID == o.UID, other.DeletionTimestamp != nil && o.DeletionTimestamp != nil:
			return false
		case slices.Contains(holders, client.ObjectKeyFromObject(&other)):
			return true
		case len(records) > 0 || other.Spec.ResourceID != at.version || !c.served.Match(other.Namespace):
			return at.mayBe(records)
		}
		parent, err := c.parentOf(ctx, &other)
		parent.version = at.version
		return err == nil && at.mayBe([]address{parent})
	}), nil
}

// takeTurn returns the client for at, once no other Version is at work on its secret.
func (c *connector) takeTurn(ctx context.Context, at address) (google *gcp.Client, done func(), err error) {
	if google, err = c.google(ctx, at.project); err != nil {
		return nil, nil, err
	}
	done, err = c.turns.take(ctx, at)
	return google, done, err
}

// turns has the Versions of one secret act one at a time, so that none takes a
// version that another has just added.
type turns struct{ busy sync.Map }

func (t *turns) take(ctx context.Context, at address) (done func(), err error) {
	at.version = ""
	mine := make(chan struct{})
	for {
		other, busy := t.busy.LoadOrStore(at, mine)
		if !busy {
			return func() {
				t.busy.Delete(at)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
