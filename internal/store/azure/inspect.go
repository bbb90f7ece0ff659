package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// maxVersionPages allows 10,000 versions. Azure advises against more than 500.
const maxVersionPages = 400

// version is the metadata of one version.
type version struct {
	id          string
	created     time.Time
	enabled     bool
	tags        tags
	contentType *string
	// expires is zero for never. It is known only for a current version that is enabled.
	expires time.Time
	// managed says that the secret holds a certificate and its key, which Key Vault itself writes.
	managed bool
}

// description is what we know of a secret that exists.
type description struct {
	current version
	// recorded is the newest version that has a record, if there is one. A new version inherits
	// no tags, so it is not the current one after someone else has written.
	recorded version
}

func (d description) state() store.State {
	return store.State{Current: d.current.id, Record: d.recorded.tags.record(), Format: d.recorded.tags.get(formatTag)}
}

func (d description) hasOlderRecord() bool {
	return d.recorded.id != "" && d.recorded.id != d.current.id
}

// Inspect reports a soft-deleted secret as absent. Append then recovers it, if it is ours.
func (c *client) Inspect(ctx context.Context, key string) (store.State, error) {
	secret, err := c.describeSecret(ctx, key)
	return secret.state(), err
}

// describeSecret has to read the value, since no other call says which version is the current one.
func (c *client) describeSecret(ctx context.Context, key string) (description, error) {
	secret, id, err := c.get(ctx, key, "")
	if errors.Is(err, store.ErrUnreadable) {
		return c.searchVersions(ctx, key)
	}
	if err != nil {
		return description{}, err
	}
	current := version{id: id, tags: secret.Tags, contentType: secret.ContentType, managed: ptr.Deref(secret.Managed, false)}
	current.enabled = true
	if secret.Attributes != nil {
		current.expires = ptr.Deref(secret.Attributes.Expires, time.Time{})
	}
	if current.tags.hasRecord() {
		return description{current: current, recorded: current}, nil
	}
	found, err := c.searchVersions(ctx, key)
	if err != nil {
		return description{}, err
	}
	return description{current: current, recorded: found.recorded}, nil
}

// searchVersions looks at every version, since they come in no order.
func (c *client) searchVersions(ctx context.Context, key string) (description, error) {
	what := fmt.Sprintf("listing the versions of %q", key)
	var found description
	pager := c.sdk.NewListSecretPropertiesVersionsPager(key, nil)
	for pages := 0; pager.More(); pages++ {
		if pages == maxVersionPages {
			return description{}, problem.Retry(problem.TooLarge, "%s: the list has not ended after %d pages; choose another key", what, maxVersionPages)
		}
		page, err := pager.NextPage(ctx)
		if err != nil {
			return description{}, describe(what, err)
		}
		if page.Value == nil {
			return description{}, malformed(what)
		}
		for _, item := range page.Value {
			if item == nil || versionIn(item.ID, key) == "" {
				return description{}, malformed(what)
			}
			found.consider(version{
				id: versionIn(item.ID, key), created: createdAt(item.Attributes), enabled: isEnabled(item.Attributes),
				tags: item.Tags, contentType: item.ContentType, managed: ptr.Deref(item.Managed, false),
			})
		}
	}
	if found.current.id == "" {
		// The secret was there a moment ago, so this must not pass for "absent".
		return description{}, problem.Retry(problem.StoreError, "%s: Azure gave none, although the secret exists", what)
	}
	return found, nil
}

func (d *description) consider(v version) {
	if d.current.id == "" || compareAges(v, d.current, disabledIsNewer) > 0 {
		d.current = v
	}
	if !v.tags.hasRecord() {
		return
	}
	if d.recorded.id == "" || compareAges(v, d.recorded, higherRevisionIsNewer) > 0 {
		d.recorded = v
	}
}

// compareAges is positive if a is the newer. Azure dates versions in whole
// seconds, so it takes a rule for ties. The ID keeps any other choice steady.
func compareAges(a, b version, tie func(a, b version) int) int {
	return cmp.Or(a.created.Compare(b.created), tie(a, b), cmp.Compare(a.id, b.id))
}

// disabledIsNewer holds because the list is asked for the current version only when that is disabled.
func disabledIsNewer(a, b version) int {
	switch {
	case a.enabled == b.enabled:
		return 0
	case a.enabled:
		return -1
	}
	return 1
}

func higherRevisionIsNewer(a, b version) int {
	return cmp.Compare(a.tags.revision(), b.tags.revision())
}
