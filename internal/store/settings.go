package store

import (
	"context"
	"errors"

	"keyward.dev/keyward/internal/base/problem"
)

// Settings are one vendor's choices for a remote secret, such as its tags and its encryption key.
// A vendor's package defines the type, and only a client of that vendor takes it.
type Settings interface {
	// Configure returns a Writer or a Sender that has the client's login, and follows the settings. It makes no call.
	// Such a Writer creates secrets with the settings and their Tag, and its Inspect sets State.Mark and State.Adjust.
	Configure(Client) (Client, error)
}

// CumulativeSettings add to the settings that were given earlier for the same secret, and do not replace them.
type CumulativeSettings interface {
	Settings
	// After returns what comes of applying earlier, and then these.
	After(earlier Settings) Settings
}

// Configured returns the client as settings have it, which may be nil.
func Configured(c Client, settings Settings) (Client, error) {
	if settings == nil {
		return c, nil
	}
	return settings.Configure(c)
}

// Tag is a tag, label or entry of custom metadata by which a group of publishers know their secrets.
// It lets Keyward take turns with another tool that keeps no Record.
type Tag struct{ Name, Value string }

// Mark says whether a secret has the Tag that its Writer's Settings name. It is zero if they name none.
//
// On a secret that has the Tag, whatever has no owner in the Record is free to take.
// One that lacks it is neither written nor deleted, whatever its Record says.
type Mark struct {
	tag       Tag
	isPresent bool
}

// MarkIn returns the mark of a secret that has these tags.
func (t Tag) MarkIn(tags map[string]string) Mark {
	return Mark{tag: t, isPresent: t.Name != "" && tags[t.Name] == t.Value}
}

func (m Mark) isMissing() bool { return m.tag.Name != "" && !m.isPresent }

// AddTo returns a copy of tags that has t, unless that is zero.
func (t Tag) AddTo(tags map[string]string) map[string]string {
	all := Without(tags)
	if t.Name != "" {
		all[t.Name] = t.Value
	}
	return all
}

// checkMark is transient, because no watch shows when a remote secret is tagged or deleted.
func (s State) checkMark(key string) error {
	if !s.Mark.isMissing() {
		return nil
	}
	return problem.Retry(problem.Conflict, "%q exists in the store and is not marked as one that may be written; choose another key, or give it the mark %s: %s", key, s.Mark.tag.Name, s.Mark.tag.Value)
}

func (s State) adjust(ctx context.Context) error {
	if s.Adjust == nil {
		return nil
	}
	return s.Adjust(ctx)
}

// Release takes owner out of the record of a secret that has its Mark, and leaves its value. Another publisher can then
// take over. Any other secret keeps its record, as that is all by which owner would know it again.
func Release(ctx context.Context, c Writer, key, owner string) (found bool, err error) {
	if err := errors.Join(checkOwner(owner), c.Accepts(key, nil)); err != nil {
		return false, err
	}
	err = untilSteady(key, func() error {
		state, err := c.Inspect(ctx, key)
		if err != nil || !state.Mark.isPresent {
			return unlessNotFound(err)
		}
		released := Record{}
		if state.Record.Owner != owner {
			if !state.Record.isSharedByProperty() {
				return nil
			}
			record, err := parsePropertyRecord(key, state)
			if err != nil || !record.hasOwner(owner) {
				return err
			}
			released = record.without(owner).encode()
		}
		if err := CheckFormat(key, state.Format); err != nil {
			return err
		}
		found = true
		return c.SetRecord(ctx, key, state, released)
	})
	return found, err
}

// Sender is a Client of a service that takes values, and has no place for a Record. Nothing
// is compared and nobody owns a secret there, so a value is sent whenever it is due.
type Sender interface {
	Client
	// Has reports whether the service has a value for the key.
	Has(ctx context.Context, key string) (bool, error)
	Send(ctx context.Context, key string, payload Payload) error
	// Recall deletes the key. One that is absent is no error.
	Recall(ctx context.Context, key string) error
}

// Send sends a payload unless ifAbsent is set and the key has a value. There is no version to return.
func Send(ctx context.Context, c Sender, key string, payload Payload, ifAbsent bool) (Published, error) {
	if err := c.Accepts(key, &payload); err != nil {
		return Published{}, err
	}
	if ifAbsent {
		if has, err := c.Has(ctx, key); has || err != nil {
			return Published{}, err
		}
	}
	err := c.Send(ctx, key, payload)
	return Published{Added: err == nil}, err
}
