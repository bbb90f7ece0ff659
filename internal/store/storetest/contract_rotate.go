package storetest

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

func (t *trial) rotation(request, candidate string) store.Rotation {
	return store.Rotation{Key: t.key, Owner: owner, Request: request, Shared: true, Payload: new(Raw(candidate)), Now: time.Now()}
}

func (t *trial) rotate(r store.Rotation, want string) store.Rotated {
	t.Helper()
	result, err := store.Rotate(t.Context(), t.client, r)
	t.must(err)
	if !result.Done {
		t.Fatalf("got %+v, want it done", result)
	}
	t.wantValue("", want)
	return result
}

func rotate(t *trial) {
	if !t.client.SettlesRaces() {
		t.silently(func() {
			result, err := store.Rotate(t.Context(), t.client, t.rotation("1", "B"))
			t.must(err)
			if result.Refusal == nil || result.Refusal.Reason != problem.InvalidSpec {
				t.Fatalf("got %+v, want a refusal", result)
			}
		})
		return
	}
	first := t.getOrCreate("A", "A")
	purge := t.rotation("leak", "B")
	purge.Purge = true
	t.rotate(purge, "B")
	second := t.getOrCreate("unused", "B")
	journal := t.rotate(t.rotation("2", "C"), "C").Journal
	t.silently(func() { t.rotate(purge, "C") })

	for version, want := range map[store.VersionRef]bool{first.Ref(): true, second.Ref(): false} {
		if isPurged, isKnown := journal.HasPurged(version); isPurged != want || !isKnown {
			t.Fatalf("version %s: purged is %t and known is %t, want %t and true", version.ID, isPurged, isKnown, want)
		}
	}
	keys, err := store.List(t.Context(), t.client, store.Query{Prefix: t.key})
	t.must(err)
	if len(keys) != 1 {
		t.Fatalf("a search finds %v, want no journal", keys)
	}
}

func rotateInARace(t *trial) {
	if !t.client.SettlesRaces() {
		t.Skip("the service cannot settle one")
	}
	const callers = 4
	t.getOrCreate("A", "A")
	// The first race also has to create the journal.
	for round, request := range []string{"", "from Git"} {
		var (
			group   sync.WaitGroup
			results [callers]store.Rotated
			errs    [callers]error
		)
		from := t.inspect().Current
		for i := range callers {
			client, r := t.Connect(t.T, t.proxy.URL), t.rotation(request, fmt.Sprint("round ", round, " of cluster ", i))
			if request == "" {
				r.From = from
			}
			group.Go(func() { results[i], errs[i] = store.Rotate(t.Context(), client, r) })
		}
		group.Wait()
		t.must(errors.Join(errs[:]...))
		winner := t.current()
		if !strings.HasPrefix(winner, fmt.Sprint("round ", round)) {
			t.Fatalf("round %d left %q", round, winner)
		}
		for _, result := range results {
			t.wantValue(result.Current, winner)
		}
		// With no compare-and-set there may be several versions, but they all have the one value.
		before, _ := strconv.Atoi(from)
		after, _ := strconv.Atoi(t.inspect().Current)
		for version := before + 1; version <= after; version++ {
			t.wantValue(strconv.Itoa(version), winner)
		}
		if t.CompareAndSet && after > before+1 {
			t.Fatalf("round %d added %d versions", round, after-before)
		}
	}
}

func rotateThroughFailedWrites(t *trial) {
	if !t.client.SettlesRaces() {
		t.Skip("the service cannot rotate")
	}
	for name, fault := range map[string]Fault{"dropped reply": DropReply, "503": http.StatusServiceUnavailable} {
		for n, reached := 1, true; reached; n++ {
			reached = false
			t.sub(fmt.Sprint(name, " ", n), func(t *trial) {
				t.getOrCreate("A", "A")
				before := t.proxy.Count(Write)
				t.proxy.Inject(Nth(n, Write, fault))
				_, _ = store.Rotate(t.Context(), t.client, t.rotation("1", "first"))
				reached = t.proxy.Count(Write)-before >= n
				t.proxy.Inject(nil)

				journal, _, err := store.ReadJournal(t.Context(), t.client, t.key)
				t.must(err)
				want := "first"
				if journal.Pending == nil && journal.Last == nil {
					want = "second"
				}
				t.wantNth(t.rotate(t.rotation("1", "second"), want).Current, 2)
			})
		}
	}
}
