package storetest

import (
	"errors"
	"fmt"
	"sync"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func (t *trial) getOrCreate(candidate, want string) store.Version {
	t.Helper()
	v, err := store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw(candidate))
	t.must(err)
	if got := string(v.Payload.Bytes.Reveal()); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
	return v
}

func getOrCreate(t *trial) {
	if !t.client.SettlesRaces() {
		t.silently(func() {
			t.wantProblem(errorOf(store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw("first"))), problem.InvalidSpec)
		})
		return
	}
	t.getOrCreate("first", "first")
	t.silently(func() { t.getOrCreate("second", "first") })
	t.write("rotated")
	t.silently(func() { t.getOrCreate("third", "rotated") })

	t.sub("left empty by a crash", func(t *trial) {
		t.createEmpty(store.Record{Owner: rival})
		t.getOrCreate("first", "first")
	})
}

func getOrCreateInARace(t *trial) {
	if !t.client.SettlesRaces() {
		t.Skip("the service cannot settle one")
	}
	const callers = 6
	for range 3 {
		t.key = NewKey()
		var (
			group    sync.WaitGroup
			versions [callers]store.Version
			errs     [callers]error
		)
		for i := range callers {
			client, name := t.Connect(t.T, t.proxy.URL), fmt.Sprint("cluster-", i)
			group.Go(func() { versions[i], errs[i] = store.GetOrCreate(t.Context(), client, t.key, name, Raw(name)) })
		}
		group.Wait()
		t.must(errors.Join(errs[:]...))
		for _, v := range versions {
			t.wantValue("", string(v.Payload.Bytes.Reveal()))
		}
	}
}
