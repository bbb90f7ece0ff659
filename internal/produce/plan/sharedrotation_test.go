package plan_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/produce/ledger"
	"keyward.dev/keyward/internal/produce/plan"
	"keyward.dev/keyward/internal/produce/rotation"
	"keyward.dev/keyward/internal/produce/value"
	"keyward.dev/keyward/internal/store"
	"keyward.dev/keyward/internal/store/pool"
	"keyward.dev/keyward/internal/store/storetest"
)

const firstShared = "the first shared value"

// sharer is one cluster that has a password with a home. It reads the home only when it is told to, or when a decision asks for an early read.
type sharer struct {
	*scene
	home    *storetest.InMemory
	results map[plan.CallID]plan.CallResult
	// intercept, unless nil, sees each read and write of this cluster's calls. For a write it gets land, which makes it.
	intercept func(key string, land func()) error
	// settlesRaces is false for a store such as Azure's.
	settlesRaces bool
	// status is the description of the last decision.
	status string
}

// sharersClient is the home as one cluster reaches it.
type sharersClient struct {
	*storetest.InMemory
	sharer *sharer
}

func (c sharersClient) SettlesRaces() bool { return c.sharer.settlesRaces }

func (c sharersClient) Read(ctx context.Context, key, version string) (store.Version, error) {
	if intercept := c.sharer.intercept; intercept != nil {
		if err := intercept(key, nil); err != nil {
			return store.Version{}, err
		}
	}
	return c.InMemory.Read(ctx, key, version)
}

func (c sharersClient) Append(ctx context.Context, key string, seen store.State, payload store.Payload) (string, error) {
	if intercept := c.sharer.intercept; intercept != nil {
		if err := intercept(key, func() { _, _ = c.InMemory.Append(ctx, key, seen, payload) }); err != nil {
			return "", err
		}
	}
	return c.InMemory.Append(ctx, key, seen, payload)
}

func newSharer(t *testing.T, home *storetest.InMemory, rules plan.Rotation, more ...option) *sharer {
	c := &sharer{home: home, settlesRaces: true}
	remote := app
	remote.Connect = func(context.Context) (store.Client, error) { return sharersClient{home, c}, nil }
	shared := withValue(&plan.Generated{Named: "password", Generator: value.UUID{}, Rotation: rules, Shared: &plan.Pull{Remote: remote, Interval: time.Hour}})
	c.scene = newScene(t, append([]option{shared, previous}, more...)...)
	c.adjust = func(snapshot *plan.Snapshot) { snapshot.CallResults = maps.Clone(c.results) }
	return c
}

func newSharers(t *testing.T, count int, rules plan.Rotation, more ...option) []*sharer {
	home := &storetest.InMemory{}
	home.Put(app.Key, firstShared)
	var clusters []*sharer
	for range count {
		c := newSharer(t, home, rules, more...)
		c.refresh()
		clusters = append(clusters, c)
	}
	return clusters
}

func (c *sharer) read() {
	version, err := c.home.Read(c.Context(), app.Key, "")
	c.readings[app.Key] = pool.Reading{Known: err == nil, Version: version, Problem: app.Explain(err), Absent: err != nil}
}

// turn applies one decision, and makes its calls. It reports whether another is needed.
func (c *sharer) turn() bool {
	c.Helper()
	readsEarly := false
	adjust := c.adjust
	c.adjust = func(snapshot *plan.Snapshot) {
		adjust(snapshot)
		readsEarly = len(snapshot.Answers.Readings) > 1
	}
	writes, decision := c.writes, c.decide()
	c.adjust = adjust
	for _, offer := range decision.Offers {
		c.home.Put(app.Key, string(offer.Payload.Bytes.Reveal()))
	}
	c.status = c.apply(decision)
	isBusy := c.writes != writes || asksForAnother(decision) || len(decision.Offers) > 0

	results := map[plan.CallID]plan.CallResult{}
	for _, call := range decision.Calls {
		result, finished := c.results[call.CallID]
		if !finished || !result.Again.IsZero() && !c.now.Before(result.Again) {
			result = call.Run(c.Context(), plan.CallEnv{Now: c.now})
			isBusy = true
		}
		if result.Err != nil && result.Again.IsZero() {
			result.Again = c.now.Add(time.Second)
		}
		results[call.CallID] = result
	}
	c.results = results
	if before := c.readings[app.Key].Version.ID; readsEarly {
		c.read()
		isBusy = isBusy || before != c.readings[app.Key].Version.ID
	}
	return isBusy
}

func (c *sharer) work() {
	c.Helper()
	for range 20 {
		if !c.turn() {
			return
		}
	}
	c.Fatalf("the decisions do not come to an end: %s", c.status)
}

func (c *sharer) refresh() {
	c.Helper()
	c.read()
	c.work()
}

func (c *sharer) crash() {
	c.restart()
	c.results = nil
}

// fromGit sets the request that all clusters get.
func (c *sharer) fromGit(text string) {
	c.request(text)
	c.requests[0].FromManifest = true
}

func (c *sharer) rebuild() {
	c.remove(secretRef, ledgerRef)
	c.past = plan.Past{}
	c.crash()
	c.read()
}

// shows describes the Secret by the versions of the home, as in "2 after 1, 1 former: Ready".
func (c *sharer) shows() string {
	versions := c.home.Versions(app.Key)
	numberOf := func(key string) int { return slices.Index(versions, c.key(key)) + 1 }
	text := fmt.Sprint(numberOf("password"))
	if c.key("old") != c.key("password") {
		text += fmt.Sprint(" after ", numberOf("old"))
	}
	history := must(ledger.Decode(c.objects[ledgerRef].Data)).Entries["password"].History
	_, status, _ := strings.Cut(c.status, "=> ")
	return fmt.Sprintf("%s, %d former: %s", text, len(history), status)
}

func failing(reason problem.Reason, fails func(key string, isWrite bool) bool) func(string, func()) error {
	return func(key string, land func()) error {
		if fails(key, land != nil) {
			return problem.Retry(reason, "it fails")
		}
		return nil
	}
}

func TestClustersRotateASharedValue(t *testing.T) {
	overlapping := plan.Rotation{KeepPrevious: time.Hour}
	nightly := plan.Rotation{Schedule: must(rotation.ParseCron("0 4 * * *", "")), KeepPrevious: time.Minute}
	ask := func(c *sharer, text string) {
		c.request(text)
		c.work()
	}
	push := func(c *sharer, text string) {
		c.fromGit(text)
		c.work()
	}
	pass := func(c *sharer, d time.Duration) {
		c.wait(d)
		c.work()
	}
	everything := func(string, bool) bool { return true }
	journal := func(key string, _ bool) bool { return key != app.Key }
	writes := func(_ string, isWrite bool) bool { return isWrite }

	for name, test := range map[string]struct {
		rules        plan.Rotation
		story        func(a, b *sharer)
		versions     int
		wantA, wantB string
	}{
		"a request, before the other has read": {overlapping, func(a, _ *sharer) { ask(a, "x") }, 2, "2 after 1, 1 former: Ready", "1, 0 former: Ready"},
		"one request in both, hours apart": {overlapping, func(a, b *sharer) {
			push(a, "x")
			pass(a, 5*time.Hour)
			b.wait(5 * time.Hour)
			push(b, "x")
		}, 2, "2, 1 former: Ready", "2 after 1, 1 former: Ready"},
		"a request that comes after its value": {overlapping, func(a, b *sharer) {
			push(a, "x")
			b.refresh()
			push(b, "x")
		}, 2, "2 after 1, 1 former: Ready", "2 after 1, 1 former: Ready"},
		"a cluster that is restored from before a request": {overlapping, func(a, b *sharer) {
			objects, past := maps.Clone(b.objects), b.past
			push(b, "x")
			push(a, "y")
			b.objects, b.past = objects, past
			b.crash()
			b.refresh()
		}, 3, "3 after 1, 1 former: Ready", "3 after 1, 1 former: Ready"},
		"a rebuilt cluster": {overlapping, func(a, _ *sharer) {
			push(a, "x")
			a.rebuild()
			a.work()
		}, 2, "2, 0 former: Ready", "1, 0 former: Ready"},
		"a schedule that is due in both": {nightly, func(a, b *sharer) {
			pass(a, day)
			pass(b, day)
		}, 2, "2 after 1, 1 former: Ready", "2 after 1, 1 former: Ready"},
		"a clock that is behind": {nightly, func(a, b *sharer) {
			pass(a, 16*time.Hour)
			b.wait(15 * time.Hour)
			b.refresh()
			pass(b, 2*time.Hour)
		}, 2, "2 after 1, 1 former: Ready", "2, 1 former: Ready"},
		"a purge": {overlapping, func(a, b *sharer) {
			ask(a, "x")
			b.refresh()
			ask(a, "y; purge")
			b.refresh()
		}, 3, "3, 0 former: Ready", "3, 0 former: Ready"},
		"a purge that the other has missed": {overlapping, func(a, b *sharer) {
			ask(a, "x; purge")
			ask(a, "y")
			b.refresh()
		}, 3, "3 after 2, 1 former: Ready", "3, 0 former: Ready"},
		"a rotation after a purge": {overlapping, func(a, b *sharer) {
			ask(a, "x; purge")
			b.refresh()
			a.home.Put(app.Key, "a value that was written by hand")
			b.refresh()
			ask(a, "y")
			b.refresh()
		}, 4, "4 after 2, 1 former: Ready", "4 after 3, 2 former: Ready"},
		"a home that is deleted after a purge": {overlapping, func(a, b *sharer) {
			ask(a, "x; purge")
			_ = a.home.Delete(a.Context(), app.Key, store.State{})
			b.refresh()
			a.readings[app.Key+"@2"] = pool.Reading{Absent: true}
			a.refresh()
		}, 1, "1, 0 former: Ready", "0, 0 former: Stale"},
		"a rollback from Git": {overlapping, func(a, b *sharer) {
			push(a, "x")
			push(a, "undo; rollback")
			push(b, "undo; rollback")
		}, 3, "1 after 2, 2 former: Ready", "1, 0 former: Ready"},
		"a rollback from Git that first reaches a cluster that is behind": {overlapping, func(a, b *sharer) {
			push(a, "x")
			push(b, "undo; rollback")
			push(a, "undo; rollback")
		}, 3, "1 after 2, 2 former: Ready", "1 after 2, 2 former: Ready"},
		"a rollback from Git to a revision": {overlapping, func(a, _ *sharer) {
			push(a, "x")
			push(a, "undo; rollback=1")
		}, 2, "2 after 1, 1 former: Ready but RequestRefused", "1, 0 former: Ready"},
		"a rollback of what has been replaced": {overlapping, func(a, b *sharer) {
			ask(a, "x")
			ask(b, "y; purge")
			ask(a, "undo; rollback")
		}, 3, "3, 0 former: Ready but RequestRefused", "3, 0 former: Ready"},
		"an outage": {overlapping, func(a, _ *sharer) {
			a.intercept = failing(problem.StoreError, everything)
			a.remove(secretRef)
			ask(a, "x")
		}, 1, "1, 0 former: StoreError", "1, 0 former: Ready"},
		"an outage that ends": {nightly, func(a, _ *sharer) {
			a.intercept = failing(problem.StoreError, everything)
			pass(a, day)
			a.intercept = nil
			pass(a, time.Minute)
		}, 2, "2 after 1, 1 former: Ready", "1, 0 former: Ready"},
		"a journal that is away": {overlapping, func(a, b *sharer) {
			ask(a, "x; purge")
			b.intercept = failing(problem.StoreError, journal)
			b.refresh()
		}, 2, "2, 0 former: Ready", "1, 0 former: Stale"},
		"a journal that may not be read": {overlapping, func(a, b *sharer) {
			ask(a, "x")
			b.intercept = failing(problem.StoreDenied, journal)
			b.refresh()
		}, 2, "2 after 1, 1 former: Ready", "2 after 1, 1 former: Ready but Doubtful"},
		"a purge that shows once the right is granted": {overlapping, func(a, b *sharer) {
			ask(a, "x; purge")
			b.intercept = failing(problem.StoreDenied, journal)
			b.refresh()
			b.intercept = nil
			pass(b, time.Minute)
		}, 2, "2, 0 former: Ready", "2, 0 former: Ready"},
		"a cluster that may only read": {overlapping, func(a, b *sharer) {
			b.intercept = failing(problem.StoreDenied, writes)
			push(b, "x")
			b.want("before the other has rotated", b.shows(), "1, 0 former: StoreDenied")
			push(a, "x")
			pass(b, time.Minute)
		}, 2, "2 after 1, 1 former: Ready", "2 after 1, 1 former: Ready"},
		"a store that cannot settle races": {nightly, func(a, b *sharer) {
			a.settlesRaces, b.settlesRaces = false, false
			ask(a, "x")
			pass(b, day)
		}, 1, "1, 0 former: Ready but RequestRefused", "1, 0 former: InvalidSpec"},
	} {
		t.Run(name, func(t *testing.T) {
			clusters := newSharers(t, 2, test.rules)
			a, b := clusters[0], clusters[1]
			test.story(a, b)
			a.want("the versions", fmt.Sprint(len(a.home.Versions(app.Key))), fmt.Sprint(test.versions))
			a.want("the first cluster", a.shows(), test.wantA)
			b.want("the second cluster", b.shows(), test.wantB)
		})
	}
}

func TestARequestChangesSharedAndOwnValuesTogether(t *testing.T) {
	c := newSharers(t, 1, plan.Rotation{}, pin)[0]
	firstPin := c.key("pin")
	c.request("x")
	c.turn()
	c.crash()
	c.refresh()
	c.want("the revisions", fmt.Sprint(c.past.Revisions), "map[password:2 pin:2]")

	c.request("undo; rollback")
	c.work()
	c.want("the values after a rollback", c.key("password")+" "+c.key("pin"), firstShared+" "+firstPin)
}

func TestASlowSharedKeyIsMadeOnceForEachRotation(t *testing.T) {
	home := &storetest.InMemory{}
	home.Put(app.Key, firstShared)
	c := newSharer(t, home, plan.Rotation{})
	remote := pool.RemoteSecret{Store: app.Store, Key: "key", Connect: func(context.Context) (store.Client, error) { return home, nil }}
	pair := value.KeyPair{Key: must(value.NewKeySpec(value.RSA, 2048)), Format: value.PKCS8}
	c.setSpec(withValue(&plan.Generated{Named: "key", Generator: pair, Shared: &plan.Pull{Remote: remote}}))
	home.Put("key", `{"privateKey":"the first private key","publicKey":"the first public key"}`)
	for _, token := range []string{"", "x", "y; purge"} {
		if token != "" {
			c.request(token)
		}
		for range 2 {
			c.readings["key"] = pool.Reading{Known: true, Version: must(home.Read(t.Context(), "key", ""))}
			c.work()
		}
	}
	versions := slices.Compact(home.Versions("key"))
	c.want("the different keys", fmt.Sprint(len(versions), " ", c.status), "3 Publish => Ready")
	if !strings.Contains(versions[len(versions)-1], strings.Split(c.key("key.privateKey"), "\n")[5]) {
		t.Error("the Secret lacks the last key")
	}
}

func TestEachCauseGivesOneSharedValue(t *testing.T) {
	seeds := uint64(25)
	if testing.Short() {
		seeds = 5
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			clusters := newSharers(t, 3, plan.Rotation{Schedule: must(rotation.ParseCron("0 4 * * 1", "")), KeepPrevious: day})
			home := clusters[0].home
			for _, c := range clusters {
				c.wait(time.Duration(random.IntN(600)) * time.Minute)
			}
			purged := 0
			for round := range 5 {
				cause := []string{"schedule", "request", "request; purge"}[random.IntN(3)]
				if cause == "request; purge" {
					purged = round + 1
				}
				disturb(random, clusters, func(c *sharer) {
					if cause == "schedule" {
						c.wait(7 * day)
					} else {
						c.fromGit(fmt.Sprint(round, cause))
					}
				})
				versions := home.Versions(app.Key)
				if len(versions) != round+2 {
					t.Fatalf("after round %d (%s) there are %d versions", round, cause, len(versions))
				}
				for _, c := range clusters {
					checkSharer(c, versions, versions[:purged])
				}
			}
		})
	}
}

// disturb gives each cluster a cause at a random moment, among crashes, lost replies and the turns of other clusters. It then lets all settle.
func disturb(random *rand.Rand, clusters []*sharer, cause func(*sharer)) {
	waiting := slices.Clone(clusters)
	var idle []*sharer
	act := func() {
		i := random.IntN(len(idle))
		c := idle[i]
		idle = slices.Delete(idle, i, i+1)
		defer func() { idle = append(idle, c) }()
		switch n := random.IntN(10); {
		case n < 3 && slices.Contains(waiting, c):
			waiting = slices.DeleteFunc(waiting, func(other *sharer) bool { return other == c })
			cause(c)
		case n == 3:
			c.crash()
		case n == 4:
			c.read()
		}
		c.wait(time.Second)
		c.turn()
	}
	for _, c := range clusters {
		idle = append(idle, c)
		c.intercept = func(_ string, land func()) error {
			switch n := random.IntN(12); {
			case n < 4 && len(idle) > 0:
				act()
			case n == 4 && land != nil:
				land()
				return problem.Retry(problem.StoreError, "the reply is lost")
			case n == 5:
				return problem.Retry(problem.StoreError, "the call is lost")
			}
			return nil
		}
	}
	for range 12 {
		act()
	}
	for _, c := range waiting {
		cause(c)
	}
	for range 2 {
		for _, c := range clusters {
			c.intercept = nil
			c.wait(time.Minute)
			c.refresh()
		}
	}
}

func checkSharer(c *sharer, versions, purged []string) {
	c.Helper()
	c.want("the status", c.status, "Publish => Ready")
	if c.key("password") != versions[len(versions)-1] {
		c.Fatalf("a cluster shows %s", c.shows())
	}
	for _, object := range c.objects {
		for key, content := range object.Data {
			if slices.Contains(purged, string(content.Reveal())) {
				c.Fatalf("%s has a purged value in %s", object.Ref, key)
			}
		}
	}
	writes := c.writes
	c.crash()
	c.work()
	if c.writes != writes {
		c.Fatal("a restart has caused a write")
	}
}
