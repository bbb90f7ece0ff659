package pool

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"keyward.dev/keyward/internal/base/pattern"
	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/store"
)

// folder is a fakeServer that lists some keys. Like Vault with tags, it makes a call for each.
type folder struct {
	*fakeServer
	keys []string
}

func folderOf(server *fakeServer, prefix string, keys int) *folder {
	f := &folder{fakeServer: server}
	for i := range keys {
		f.keys = append(f.keys, fmt.Sprintf("%s%04d", prefix, i))
	}
	return f
}

func (f *folder) List(ctx context.Context, listing *store.Listing) error {
	for _, key := range f.keys {
		if err := f.call(ctx, "listing", ""); err != nil {
			return err
		}
		if err := listing.Add(key, nil); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) request(root string, search Search) Request {
	remote := RemoteSecret{Store: shared, Key: root + search.Prefix, Setup: "first", Connect: func(context.Context) (store.Client, error) { return f, nil }}
	return Request{Remote: remote, Search: &search, Interval: 1000 * time.Hour}
}

var shopper = User{Namespace: "shop", Name: "app"}

// readAnew returns the result of a read that begins now.
func readAnew(r *Reader, request Request) Reading {
	request.After = r.Now()
	for {
		woken := make(chan struct{}, 1)
		if reading := r.Get(request, shopper, func() { woken <- struct{}{} }); !reading.Pending {
			return reading
		}
		<-woken
	}
}

func namesIn(reading Reading) string {
	var names []string
	for _, match := range reading.Matches {
		names = append(names, match.Name)
	}
	return strings.Join(names, " ")
}

func wantNothingHeld(t *testing.T, r *Reader) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if left := len(r.answers) + len(r.backlogs) + len(r.budget); left > 0 {
		t.Errorf("%d entries are left: %v", left, r.budget)
	}
}

func TestAThousandDistantMatchesAreReadAndDelayNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, f := startReader(t), folderOf(newServer(distant), "apps/", store.MaxMatches)
		request := f.request("", Search{Prefix: "apps/"})
		r.Get(request, shopper, func() {})
		// The first of these comes during the listing, and the second among the reads of the matches.
		for _, pause := range []time.Duration{50 * time.Second, 60 * time.Second} {
			time.Sleep(pause)
			start := time.Now()
			if got := readAnew(r, Request{Remote: f.secret(shared, "other"), Interval: time.Hour}); !got.Known || time.Since(start) > 3*distant.delay {
				t.Errorf("another read of the same namespace took %v", time.Since(start))
			}
			if got := r.Get(request, shopper, func() {}); !got.Pending || len(got.Matches) > 0 {
				t.Errorf("%d matches are shown before the search has ended", len(got.Matches))
			}
		}
		time.Sleep(time.Minute)
		if got := r.Get(request, shopper, func() {}); got.Problem != nil || len(got.Matches) != store.MaxMatches || f.mostAtOnce > CallsPerStore {
			t.Errorf("there are %d matches after %d calls at once, and the problem %v", len(got.Matches), f.mostAtOnce, got.Problem)
		}
		r.Release(shopper, nil)
		wantNothingHeld(t, r)
	})
}

func TestASearchGivesAllItsMatchesOrFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, f := startReader(t), folderOf(newServer(nearby), "shop/db/", 12)
		f.keys = append(f.keys, "bank/db/0001")
		f.behaveFor("shop/db/0001", missing)
		f.behaveFor("shop/db/0002", behaviour{err: store.ErrUnreadable})
		firstFive, _ := pattern.NewSearch("^db/000[0-4]$")
		request := f.request("shop/", Search{Prefix: "db/", Pattern: firstFive})
		const live = "db/0000 db/0003 db/0004"
		first := readAnew(r, request)
		if namesIn(first) != live || first.Problem != nil || first.OmissionsConfirmed {
			t.Errorf("the matches are %s, and the problem is %v", namesIn(first), first.Problem)
		}
		if again := readAnew(r, request); again.Changes != first.Changes {
			t.Error("the same result counts as a change")
		}
		time.Sleep(store.MaxLag)
		if !readAnew(r, request).OmissionsConfirmed {
			t.Error("a listing that has stayed the same is still doubted")
		}

		for _, failing := range []string{"shop/db/0003", ""} {
			f.behaveFor(failing, denying)
			if got := readAnew(r, request); namesIn(got) != live || got.Problem == nil || got.Problem.Reason != problem.StoreDenied {
				t.Errorf("while %q fails, the matches are %s, and the problem is %v", failing, namesIn(got), got.Problem)
			}
			f.behaveFor(failing, nearby)
		}
		f.keys = f.keys[1:]
		if readAnew(r, request).OmissionsConfirmed {
			t.Error("one listing confirms that a name has gone")
		}
	})
}

func TestASearchThatIsTooLargeStopsAndHoldsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, f := startReader(t), folderOf(newServer(nearby), "", 100)
		for _, key := range f.keys {
			f.written[key] = &store.Payload{Bytes: oneMiB}
		}
		got := readAnew(r, f.request("", Search{}))
		synctest.Wait()
		if got.Problem == nil || got.Problem.Reason != problem.TooLarge || len(f.reads) > 3*CallsPerStore || len(r.budget) > 0 {
			t.Errorf("after %d reads the problem is %v, and the budget %v", len(f.reads), got.Problem, r.budget)
		}
	})
}

func TestASearchEndsWhenItIsReleased(t *testing.T) {
	for _, after := range []time.Duration{time.Second, 11 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r, f := startReader(t), folderOf(newServer(distant), "", 100)
			request := f.request("", Search{})
			r.Get(request, shopper, func() {})
			time.Sleep(after)
			r.Release(shopper, nil)
			time.Sleep(time.Minute)
			wantNothingHeld(t, r)
			if f.readsOf("0099") > 0 {
				t.Errorf("it went on after its release at %v", after)
			}
			if got := readAnew(r, request); len(got.Matches) != 100 {
				t.Errorf("the next search has %d matches", len(got.Matches))
			}
		})
	}
}
