package history_test

import (
	"fmt"
	"testing"
	"time"

	"keyward.dev/keyward/internal/app/history"
	"keyward.dev/keyward/internal/base/sensitive"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/test/released"
)

func put(l *ledger.Ledger, name string) {
	parts := sensitive.Data{"value": sensitive.FromString("x")}
	l.Put(name, ledger.Version{Revision: l.Revision() + 1, Since: time.Unix(1e9+l.Revision(), 0), Parts: parts, Origin: ledger.Origin{Cause: ledger.BySchedule}})
}

func countStates(t *testing.T, l *ledger.Ledger) string {
	t.Helper()
	data, err := l.Encode()
	if err != nil {
		t.Fatal(err)
	}
	stored, err := ledger.Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, revision := range history.Of(stored) {
		counts[revision.Value+" "+string(revision.State)]++
	}
	return fmt.Sprint(counts)
}

func TestABusyValueDoesNotPushOutTheRecordsOfAnother(t *testing.T) {
	l := ledger.New()
	put(l, "key")
	put(l, "key")
	l.CutHistory("key", 0, ledger.WasPurged)
	for range 1000 {
		put(l, "busy")
	}
	if got, want := countStates(t, l), "map[busy aged out:50 busy current:1 busy kept:10 key current:1 key purged:1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for i := range 1000 {
		put(l, fmt.Sprint("value", i%10))
	}
	if len(l.Forgotten) != ledger.MaxForgotten {
		t.Errorf("the ledger has %d records", len(l.Forgotten))
	}
}

func TestRecordsFollowARenameAndGiveWayLast(t *testing.T) {
	l := ledger.New()
	for range 4 {
		put(l, "old")
	}
	l.Shrink()
	l.Rename("old", "new")
	if got, want := countStates(t, l), "map[new aged out:1 new current:1 new kept:2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for l.Shrink() {
		t.Log(countStates(t, l))
	}
	if got, want := countStates(t, l), "map[new current:1 new kept:1]"; got != want {
		t.Errorf("at its smallest, got %s, want %s", got, want)
	}
}

func TestReleasedLedgersShowWhatTheyKnow(t *testing.T) {
	released.Each(t, func(t *testing.T, release released.Release) {
		states := map[history.State]int{}
		for _, secret := range release.Stored(t).Hub.Ledgers(t) {
			content, err := ledger.Decode(sensitive.FromBytes(released.DataOf(t, secret)))
			if err != nil {
				t.Fatal(err)
			}
			for _, revision := range history.Of(content) {
				states[revision.State]++
				if revision.Time.IsZero() || revision.Revision == 0 || revision.Cause == "" {
					t.Errorf("%s: %+v", released.NameOf(secret), revision)
				}
			}
		}
		if states[history.Current] == 0 || states[history.Kept] == 0 {
			t.Errorf("the revisions are %v", states)
		}
	})
}
