package pool

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"keyward.dev/keyward/internal/store"
)

// taggedStore gives every secret one tag, whose value a test can change.
type taggedStore struct {
	*fakeServer
	team atomic.Value
}

func (s *taggedStore) Describe(context.Context, string, string) (store.Description, error) {
	return store.Description{Tags: map[string]string{"team": s.team.Load().(string)}}, nil
}

func TestMetadataIsAQuestionOfItsOwn(t *testing.T) {
	r, user := startReader(t), User{"shop", "app"}
	server := &taggedStore{fakeServer: newServer(nearby)}
	remote := RemoteSecret{Store: shared, Key: "db", Setup: "one", Connect: func(context.Context) (store.Client, error) { return server, nil }}
	read := func(metadata bool) Reading {
		answered := make(chan struct{}, 1)
		r.Get(Request{Remote: remote, Metadata: metadata, After: r.Now()}, user, func() { answered <- struct{}{} })
		<-answered
		return r.Get(Request{Remote: remote, Metadata: metadata, Interval: 1000 * time.Hour}, user, func() {})
	}

	server.team.Store("shop")
	first := read(true)
	if first.Version.Description.Tags["team"] != "shop" || server.readsOf("db") != 0 {
		t.Fatalf("got %+v after %d reads of the value", first.Version.Description, server.readsOf("db"))
	}
	if value := read(false).Version; value.Description != nil || !value.Payload.Bytes.Equal(payloadOf("db").Bytes) {
		t.Fatalf("the value's reader got %+v", value)
	}
	if again := read(true); again.Changes != first.Changes {
		t.Errorf("the same tags count as a change")
	}
	server.team.Store("data")
	if changed := read(true); changed.Changes == first.Changes || changed.Version.Description.Tags["team"] != "data" {
		t.Errorf("got %+v with %d changes", changed.Version.Description, changed.Changes)
	}
}
