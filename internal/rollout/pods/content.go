package pods

import (
	"time"

	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

const (
	// StartMargin is how long after a change a container must have started to count as new. Both times are
	// in whole seconds, and the kubelet reads the values a moment before the container starts.
	StartMargin = 3 * time.Second
	// fileLag is how long the kubelet may take to update a volume. With its default settings that is up to a minute and a half.
	fileLag = 2 * time.Minute
)

// Content tells since when the keys of one Secret or ConfigMap have been as they are.
type Content struct {
	ref kube.Ref
	// digest is nil if the object is absent or unread.
	digest   *kube.Digest
	isUnread bool
	changes  owned.Changes
}

// ContentOf describes an object. digest is nil if there is no such object.
func ContentOf(ref kube.Ref, digest *kube.Digest) Content {
	if digest == nil {
		return Content{ref: ref}
	}
	return Content{ref: ref, digest: digest, changes: owned.ChangesOf(digest)}
}

// Unread describes an object that may exist, and whose content is not known.
func Unread(ref kube.Ref) Content { return Content{ref: ref, isUnread: true} }

// lacks reports whether the object is known to have nothing under a key, or under any key if that is empty.
func (c Content) lacks(key string) bool {
	if c.digest == nil {
		return !c.isUnread
	}
	_, has := c.digest.Data[key]
	return len(c.digest.Data) == 0 || key != "" && !has
}

// FreshFrom returns the earliest start at which a container has surely got the present content of
// a key, or of all keys if that is empty. It is zero if there is no telling.
func (c Content) FreshFrom(key string) (from time.Time) {
	if c.digest == nil || c.lacks(key) {
		return time.Time{}
	}
	if key != "" {
		return freshAfter(c.changes.Of(key))
	}
	for key := range c.digest.Data {
		next := freshAfter(c.changes.Of(key))
		if next.IsZero() {
			return next
		}
		if next.After(from) {
			from = next
		}
	}
	return from
}

// isAsCreated reports whether content that is fresh from some time is the first that the object has had.
func (c Content) isAsCreated(freshFrom time.Time) bool {
	return c.digest != nil && freshFrom.Equal(c.digest.Created)
}

// freshAfter allows no margin after a creation, since pods wait for their objects and start as soon as those exist.
func freshAfter(change owned.Change) time.Time {
	if change.IsCreation || change.Time.IsZero() {
		return change.Time
	}
	return change.Time.Add(StartMargin)
}
