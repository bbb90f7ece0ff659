package vault

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/cloud/hashicorp"
	"keyward.dev/keyward/internal/store"
)

// Settings are the store.Settings of both versions of the engine.
type Settings struct {
	// Tag is kept in a secret's custom metadata. KV version 1 has none, so there it is kept in the data, under markMember.
	Tag store.Tag
}

// markMember is the member of a secret of KV version 1 that stands in for its custom metadata.
const markMember = "custom_metadata"

// Configure implements store.Settings.
func (s Settings) Configure(c store.Client) (store.Client, error) {
	switch kv := c.(type) {
	case *client:
		return &tagged{kv, s.Tag}, nil
	case *unversioned:
		return &taggedInData{kv, s.Tag}, nil
	}
	return nil, problem.Stall(problem.InvalidStore, "the store is not a KV engine of Vault, and cannot take the settings of one")
}

// tagged is a client of KV version 2 whose secrets have a tag.
type tagged struct {
	*client
	tag store.Tag
}

func (t *tagged) Inspect(ctx context.Context, key string) (store.State, error) {
	m, err := t.freshMetadata(ctx, key)
	if err != nil {
		return store.State{}, err
	}
	state := m.state()
	state.Mark = t.tag.MarkIn(m.Custom)
	return state, nil
}

func (t *tagged) Create(ctx context.Context, key string, record store.Record) error {
	return t.create(ctx, key, withRecord(t.tag.AddTo(nil), record))
}

// SetRecord writes all of the custom metadata again. A policy that was made for another tool need not allow a patch.
func (t *tagged) SetRecord(ctx context.Context, key string, seen store.State, record store.Record) error {
	m, err := t.unchanged(ctx, key, seen)
	if err != nil {
		return err
	}
	body := metadataBody{Custom: withRecord(m.Custom, record), CAS: m.Revision}
	return t.do(ctx, key, hashicorp.Request{What: "updating the metadata of", Method: http.MethodPost, Path: "metadata", Body: body})
}

// taggedInData is a client of KV version 1 whose secrets have a tag. It hides the member that holds it.
type taggedInData struct {
	*unversioned
	tag store.Tag
}

func (t *taggedInData) Accepts(key string, payload *store.Payload) error {
	if payload == nil {
		return t.unversioned.Accepts(key, nil)
	}
	marked, err := t.marked(*payload)
	if err != nil {
		return err
	}
	return t.unversioned.Accepts(key, &marked)
}

func (t *taggedInData) Inspect(ctx context.Context, key string) (store.State, error) {
	state, err := t.unversioned.Inspect(ctx, key)
	if err != nil || state.Current == "" {
		return state, err
	}
	members, err := t.readMembers(ctx, key, "")
	if errors.Is(err, store.ErrNotFound) {
		return store.State{}, store.Changed("reading " + key)
	}
	var tags map[string]string
	_ = json.Unmarshal(members[markMember], &tags) // Anything but an object of texts has no tag.
	state.Mark = t.tag.MarkIn(tags)
	return state, err
}

func (t *taggedInData) Read(ctx context.Context, key, version string) (store.Version, error) {
	members, err := t.readMembers(ctx, key, version)
	if err != nil {
		return store.Version{}, err
	}
	delete(members, markMember)
	return store.VersionOfObject(onlyVersion, objectOf(members))
}

func (t *taggedInData) readMembers(ctx context.Context, key, version string) (map[string]json.RawMessage, error) {
	v, err := t.unversioned.Read(ctx, key, version)
	if err != nil {
		return nil, err
	}
	if v.Fields.Len() > 0 {
		return membersOf(store.Payload{Bytes: v.Fields, Object: true})
	}
	return membersOf(v.Payload)
}

func (t *taggedInData) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	marked, err := t.marked(payload)
	if err != nil {
		return "", err
	}
	return t.unversioned.Append(ctx, key, seen, marked)
}

func (t *taggedInData) marked(payload store.Payload) (store.Payload, error) {
	members, err := membersOf(payload)
	if err != nil {
		return store.Payload{}, err
	}
	if _, isTaken := members[markMember]; isTaken {
		return store.Payload{}, problem.Stall(problem.InvalidSpec, "in KV version 1 the member %s holds the secret's mark, so no value can have that name; rename it", markMember)
	}
	members[markMember], _ = json.Marshal(t.tag.AddTo(nil)) // These are texts.
	return store.Payload{Bytes: objectOf(members), Object: true}, nil
}

func membersOf(payload store.Payload) (members map[string]json.RawMessage, _ error) {
	object, err := payload.AsObject()
	if err != nil {
		return nil, err
	}
	_ = json.Unmarshal(object.Reveal(), &members) // AsObject has encoded it.
	return members, nil
}

func objectOf(members map[string]json.RawMessage) sensitive.Value {
	text, _ := json.Marshal(members) // They have been parsed.
	return sensitive.New(text)
}
