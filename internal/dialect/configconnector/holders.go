package configconnector

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "keyward.dev/keyward/api/compat/configconnector"
)

// secretHeldByAnother reports whether a SecretManagerSecret other than o manages a secret, or is about to.
func (c *connector) secretHeldByAnother(ctx context.Context, o *secret, at address) (bool, error) {
	var all api.SecretManagerSecretList
	if err := c.host.Views.Cached.List(ctx, &all); err != nil {
		return false, err
	}
	for _, other := range all.Items {
		if other.UID == o.UID || other.DeletionTimestamp != nil {
			continue
		}
		if holds, err := c.holdsSecret(ctx, &other, at); holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

func (c *connector) holdsSecret(ctx context.Context, o *secret, at address) (bool, error) {
	if records := secretRecords(o); len(records) > 0 {
		return at.mayBe(records), nil
	}
	if wantedBy(o).secret != at.secret || !c.served.Match(o.Namespace) {
		return false, nil
	}
	o = o.DeepCopy()
	if err := c.defaultProject(ctx, o); err != nil {
		return false, err
	}
	return at.mayBe([]address{wantedBy(o)}), nil
}

// versionHeldByAnother reports whether a Version other than o manages a version, or is about to.
func (c *connector) versionHeldByAnother(ctx context.Context, o *version, at address) (bool, error) {
	var all api.SecretManagerSecretVersionList
	if err := c.host.Views.Cached.List(ctx, &all); err != nil {
		return false, err
	}
	return slices.ContainsFunc(all.Items, func(other version) bool {
		bothAreDeleted := other.DeletionTimestamp != nil && o.DeletionTimestamp != nil
		return other.UID != o.UID && !bothAreDeleted && c.holdsVersion(ctx, &other, at)
	}), nil
}

func (c *connector) holdsVersion(ctx context.Context, o *version, at address) bool {
	// The cache may not show yet a status that we have just written.
	if c.holders.Has(client.ObjectKeyFromObject(o), at) {
		return true
	}
	if records := versionRecords(o); len(records) > 0 {
		return at.mayBe(records)
	}
	if o.Spec.ResourceID != at.version || !c.served.Match(o.Namespace) {
		return false
	}
	wanted, err := c.parentOf(ctx, o)
	wanted.version = at.version
	return err == nil && at.mayBe([]address{wanted})
}
