package store_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/storetest"
)

var rotationTime = time.Date(2030, time.March, 1, 4, 0, 0, 0, time.UTC)

func rotationTo(candidate, request string) store.Rotation {
	return store.Rotation{Key: "app", Owner: "home", Payload: new(storetest.Raw(candidate)), Request: request, Shared: true, Now: rotationTime}
}

func mustRotate(t *testing.T, c store.Client, r store.Rotation) store.Rotated {
	t.Helper()
	result, err := store.Rotate(t.Context(), c, r)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// racy is a store that numbers its versions and has no compare-and-set, as Google and Parameter Store do.
type racy struct {
	*storetest.InMemory
	// beforeAppend runs between a writer's last look and its write.
	beforeAppend func(key string)
}

func (r racy) Append(_ context.Context, key string, _ store.State, payload store.Payload) (string, error) {
	r.beforeAppend(key)
	r.Put(key, string(payload.Bytes.Reveal()))
	return fmt.Sprint(len(r.Versions(key))), nil
}

// cutOff fails every call from the first write to a key on.
type cutOff struct {
	*storetest.InMemory
	key string
	// landed says that this write is still made.
	landed bool
}

func (c cutOff) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if key != c.key {
		return c.InMemory.Append(ctx, key, seen, payload)
	}
	if c.landed {
		_, _ = c.InMemory.Append(ctx, key, seen, payload)
	}
	return "", problem.Retry(problem.StoreError, "cut off")
}

func TestRotate(t *testing.T) {
	type memory = *storetest.InMemory
	scheduled := func(from string, due time.Duration) store.Rotation {
		r := rotationTo("new", "")
		r.From, r.Due = from, rotationTime.Add(due)
		return r
	}
	earlier := func(request string, at time.Duration, purge bool) func(memory) {
		return func(m memory) {
			r := rotationTo("other", request)
			r.Now, r.Purge = rotationTime.Add(at), purge
			mustRotate(t, m, r)
		}
	}
	crashed := func(landed bool, byHand ...string) func(memory) {
		return func(m memory) {
			_, _ = store.Rotate(t.Context(), cutOff{m, "app", landed}, rotationTo("other", "1"))
			for _, text := range byHand {
				m.Put("app", text)
			}
		}
	}
	manyFromTheCommandLine := func(m memory) {
		mustRotate(t, m, rotationTo("other", "1"))
		for i := range 100 {
			r := rotationTo("other", fmt.Sprint("own ", i))
			r.Shared = false
			mustRotate(t, m, r)
		}
	}
	rollback := rotationTo("old", "undo")
	rollback.Restores = store.VersionRef{ID: "1"}
	onlyAsking := rotationTo("", "1")
	onlyAsking.Payload = nil

	for name, test := range map[string]struct {
		before   func(memory)
		rotation store.Rotation
		want     string
	}{
		"a request":                             {func(memory) {}, rotationTo("new", "1"), "done: old new"},
		"a request that has been answered":      {earlier("1", -9*time.Hour, false), rotationTo("new", "1"), "done: old other"},
		"another request":                       {earlier("1", 0, false), rotationTo("new", "2"), "done: old other new"},
		"a request behind many others":          {manyFromTheCommandLine, rotationTo("new", "1"), "done: old other"},
		"only asking":                           {func(memory) {}, onlyAsking, "open: old"},
		"a schedule":                            {func(memory) {}, scheduled("1", 0), "done: old new"},
		"a schedule after a write by hand":      {func(m memory) { m.Put("app", "theirs") }, scheduled("1", 0), "open: old theirs"},
		"a schedule that a faster clock met":    {earlier("1", 0, false), scheduled("2", 0), "done: old other"},
		"the next time of a schedule":           {earlier("1", -time.Hour, false), scheduled("2", 0), "done: old other new"},
		"a schedule after a far too fast clock": {earlier("1", 900*time.Hour, false), scheduled("2", 0), "done: old other new"},
		"a crash before the value":              {crashed(false), rotationTo("new", "1"), "done: old other"},
		"a crash after the value":               {crashed(true), rotationTo("new", "1"), "done: old other"},
		"a crash, and a schedule":               {crashed(false), scheduled("1", 0), "done: old other"},
		"a crash, and a write in its place":     {crashed(false, "theirs"), rotationTo("new", "1"), "done: old theirs new"},
		"a crash, and a write after it":         {crashed(true, "theirs"), rotationTo("new", "1"), "done: old other theirs"},
		"a rollback":                            {earlier("1", 0, false), rollback, "done: old other old"},
		"a rollback past a purge":               {earlier("1", 0, true), rollback, "RequestRefused: old other"},
		"someone's secret in the way":           {func(m memory) { m.Put(store.JournalKey("app"), "theirs") }, rotationTo("new", "1"), "failed Conflict: old"},
		"a later release's journal":             {func(m memory) { m.Put(store.JournalKey("app"), `{"keywardJournal":2,"last":7}`) }, rotationTo("new", "1"), "failed LaterFormat: old"},
		"a secret that a delivery publishes": {
			func(m memory) { _ = m.SetRecord(t.Context(), "app", store.State{}, store.Record{Owner: "delivery"}) }, rotationTo("new", "1"), "Conflict: old",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := &storetest.InMemory{}
			m.Put("app", "old")
			test.before(m)
			result, err := store.Rotate(t.Context(), m, test.rotation)
			got := map[bool]string{true: "done", false: "open"}[result.Done]
			if err != nil {
				got = "failed " + string(problem.From(err).Reason)
			} else if result.Refusal != nil {
				got = string(result.Refusal.Reason)
			}
			if got += ": " + strings.Join(slices.Compact(m.Versions("app")), " "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if journal := m.Versions(store.JournalKey("app")); result.Done && strings.Contains(journal[len(journal)-1], `"value"`) {
				t.Error("the journal still has a value")
			}
		})
	}
}

func TestHasPurgedWhereVersionsHaveNoNumbers(t *testing.T) {
	at := func(id string, hours int) store.VersionRef {
		return store.VersionRef{ID: id, Created: rotationTime.Add(time.Duration(hours) * time.Hour)}
	}
	purge := &store.Change{From: at("leaked", 0), To: "clean", Purge: true}
	journal := store.Journal{Last: purge, LastPurge: purge}
	for version, want := range map[store.VersionRef][2]bool{
		at("leaked", 0): {true, true}, at("older", -1): {true, true}, at("clean", 1): {false, true}, at("by hand", 2): {false, true},
		at("clean", 0): {false, true}, at("by hand", 0): {false, false},
		{ID: "leaked"}: {true, true}, {ID: "clean"}: {false, true}, {ID: "by hand"}: {false, false}, {}: {false, false},
	} {
		if isPurged, isKnown := journal.HasPurged(version); [2]bool{isPurged, isKnown} != want {
			t.Errorf("%v: got %t and %t, want %v", version, isPurged, isKnown, want)
		}
	}
}

func TestRacesWithoutCompareAndSetGiveOneValue(t *testing.T) {
	for seed := range uint64(200) {
		random, m := rand.New(rand.NewPCG(seed, 0)), &storetest.InMemory{}
		m.Put("app", "old")
		for round := range 3 {
			clusters := 0
			var client racy
			oneMore := func() {
				clusters++
				mustRotate(t, client, rotationTo(fmt.Sprint(round, "-", clusters), fmt.Sprint("request ", round)))
			}
			client = racy{m, func(string) {
				if clusters < 5 && random.IntN(2) == 0 {
					oneMore()
				}
			}}
			oneMore()
			oneMore()
			if values := slices.Compact(m.Versions("app")); len(values) != round+2 {
				t.Fatalf("seed %d: %d requests gave %v", seed, round+1, values)
			}
		}
	}
}

func TestALateWriteWithoutCompareAndSetIsUndone(t *testing.T) {
	m := &storetest.InMemory{}
	m.Put("app", "old")
	isLate := true
	mustRotate(t, racy{m, func(key string) {
		if key == "app" && isLate {
			isLate = false
			mustRotate(t, m, rotationTo("second", "2"))
		}
	}}, rotationTo("first", "1"))
	if got := strings.Join(m.Versions("app"), " "); got != "old first second first second" {
		t.Errorf("got %q", got)
	}
}
