package storetest

import (
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func laterFormats(t *trial) {
	t.sub("a list of versions that cannot be read", func(t *trial) {
		t.publish(t.publication("A"), true)
		t.must(t.client.SetRecord(t.Context(), t.key, t.inspect(), store.Record{Owner: owner, Versions: "1_pinned.1"}))
		t.wantUntouched()
	})
	t.sub("a format number", func(t *trial) {
		if t.SetFormat == nil {
			t.Skip("the subject cannot write one")
		}
		t.publish(t.publication("A"), true)
		t.SetFormat(t.T, t.key, "2")
		t.wantUntouched()
	})
	t.sub("an empty secret", func(t *trial) {
		t.createEmpty(store.Record{Owner: rival, Versions: "lease.1"})
		t.silently(func() {
			t.wantProblem(errorOf(store.GetOrCreate(t.Context(), t.client, t.key, owner, Raw("A"))), problem.LaterFormat)
		})
	})
}

// wantUntouched checks that a secret that holds "A" can be read, and is neither changed nor deleted.
func (t *trial) wantUntouched() {
	t.Helper()
	t.silently(func() {
		for _, value := range []string{"A", "B"} {
			t.wantProblem(errorOf(store.Publish(t.Context(), t.client, t.publication(value))), problem.LaterFormat)
		}
		t.wantProblem(Withdraw(t.Context(), t.client, t.key, owner), problem.LaterFormat)
		t.wantValue("", "A")
		if t.client.SettlesRaces() {
			t.getOrCreate("B", "A")
		}
	})
}

// claimFromTheFuture is what a crashed cluster with a wrong clock leaves.
func claimFromTheFuture(t *trial) {
	t.createEmpty(store.Record{Owner: rival, Versions: "claim.99999999999.A"})
	t.getOrCreate("first", "first")
}
