package gcp

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/gcp/gcptest"
	"keyward.dev/keyward/internal/store/storetest"
)

func TestSimulationSeesItsOwnWrites(t *testing.T) {
	server, c := emulated(t)
	server.PutVersion(name, []byte("A"))
	ctx, r := t.Context(), c.Simulate()

	number, err := r.Client.Append(ctx, key, store.State{Current: "1"}, payload("B"))
	ok(t, err)
	got, err := r.Client.Read(ctx, key, "")
	ok(t, err)
	equal(t, "the newest version", number+got.ID+string(got.Payload.Bytes.Reveal()), "22B")

	ok(t, r.Client.Retire(ctx, key, "1", true))
	_, err = r.Client.Read(ctx, key, "1")
	wantIs(t, err, store.ErrUnreadable)

	ok(t, r.Client.Delete(ctx, key, store.State{Current: "2"}))
	_, err = r.Client.Inspect(ctx, key)
	wantIs(t, err, store.ErrNotFound)

	ok(t, r.Client.Create(ctx, key, store.Record{}))
	_, err = r.Client.Read(ctx, key, "")
	wantIs(t, err, store.ErrNotFound)
	_, err = r.Client.CanonicalName(ctx, key)
	wantIs(t, err, ErrUnforeseeable)

	equal(t, "changes", fmt.Sprint(r.Drain()), fmt.Sprintf("[add a version to %s destroy %[1]s/versions/1 delete %[1]s create %[1]s]", name))
	equal(t, "writes", server.Writes(), 0)
}

func TestSimulationWaitsOnce(t *testing.T) {
	server := start(t)
	proxy := storetest.NewProxy(t, server.URL)
	r := connect(t, proxy.URL).Simulate()
	wantUnread := func(ctx context.Context, calls int) {
		t.Helper()
		_, err := r.Client.Inspect(ctx, key)
		if _, unread := errors.AsType[*UnreadError](err); !unread {
			t.Fatalf("got %v", err)
		}
		equal(t, "calls", len(proxy.Calls()), calls)
	}
	// A denial may be for one secret.
	server.Fail(gcptest.PermissionDenied)
	wantUnread(t.Context(), 1)
	wantUnread(t.Context(), 2)

	ctx, giveUp := context.WithTimeout(t.Context(), time.Minute)
	defer giveUp()
	proxy.Inject(func(storetest.Call) storetest.Fault {
		giveUp()
		return storetest.Hang
	})
	wantUnread(ctx, 3)
	wantUnread(t.Context(), 3)
}
