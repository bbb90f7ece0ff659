package store

import (
	"context"
	"maps"
	"time"

	"keyward.dev/keyward/internal/base/problem"
)

// descriptionID is the ID of every Version that holds a Description. Services keep no history of metadata.
const descriptionID = "metadata"

// Description is the metadata that a secret's own users see. It leaves out our Record, so that a secret
// is described alike before and after we publish to it. What a service does not keep is zero.
type Description struct {
	// Tags are the secret's tags, labels or custom metadata.
	Tags, Annotations map[string]string

	Created, Updated, NotBefore, Expires time.Time

	// CurrentVersion is the number of the newest version.
	CurrentVersion int64
	// DeleteVersionAfter is how long the service keeps each version.
	DeleteVersionAfter time.Duration
}

// Describer is a Client that can read a secret's metadata.
type Describer interface {
	// Describe ignores version, unless each version has metadata of its own. An empty one is the current one.
	Describe(ctx context.Context, key, version string) (Description, error)
}

// Describe returns a Version that has a secret's Description, and no payload.
func Describe(ctx context.Context, c Client, key, version string) (Version, error) {
	describer, canDescribe := c.(Describer)
	if !canDescribe {
		return Version{}, problem.Stall(problem.InvalidSpec, "this kind of store keeps no metadata for its secrets; read the value instead")
	}
	description, err := describer.Describe(ctx, key, version)
	if err != nil {
		return Version{}, err
	}
	return Version{ID: descriptionID, Description: &description}, nil
}

// Equal takes nil for either.
func (d *Description) Equal(other *Description) bool {
	if d == nil || other == nil {
		return d == other
	}
	sameMaps := maps.Equal(d.Tags, other.Tags) && maps.Equal(d.Annotations, other.Annotations)
	sameHistory := d.Created.Equal(other.Created) && d.Updated.Equal(other.Updated) && d.CurrentVersion == other.CurrentVersion
	sameLifetime := d.NotBefore.Equal(other.NotBefore) && d.Expires.Equal(other.Expires) && d.DeleteVersionAfter == other.DeleteVersionAfter
	return sameMaps && sameHistory && sameLifetime
}

// Size is the bytes of the tags and annotations. It is 0 for nil.
func (d *Description) Size() int {
	if d == nil {
		return 0
	}
	size := 0
	for _, entries := range []map[string]string{d.Tags, d.Annotations} {
		for name, value := range entries {
			size += len(name) + len(value)
		}
	}
	return size
}

// Without returns a copy of tags that lacks some names. It is never nil.
func Without(tags map[string]string, names ...string) map[string]string {
	rest := make(map[string]string, len(tags))
	maps.Copy(rest, tags)
	for _, name := range names {
		delete(rest, name)
	}
	return rest
}
