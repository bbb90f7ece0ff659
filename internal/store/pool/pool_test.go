package pool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"

	"keyward.dev/keyward/internal/base/problem"
	"keyward.dev/keyward/internal/cloud"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
	"keyward.dev/keyward/internal/store"
)

var (
	userAPI   = owned.API{Dialect: "test", Kind: "User"}
	otherKind = schema.GroupKind{Group: "example.test", Kind: "Store"}
	ownStore  = Store{Namespace: "shop", Name: "vault"}
)

// fakeClient is one login to a fakeServer.
type fakeClient struct {
	*fakeServer
	credentialVersions string
	closed             atomic.Bool
}

func (c *fakeClient) Close(ctx context.Context) {
	_ = c.call(ctx, "logging out", "")
	c.closed.Store(true)
}

func (c *fakeClient) LoginPause() store.LoginPause { return cloud.CredentialRefused }

// fakeDialect plays a dialect and the cluster for a running pool.
type fakeDialect struct {
	t    *testing.T
	pool *Pool
	// stop ends the pool, and returns when its Run has.
	stop    func()
	changed func(kube.Ref)

	mu          sync.Mutex
	definitions map[Store]*Definition
	versions    map[kube.Ref]string
	clients     map[Store][]*fakeClient
	reports     map[Store][]Health
	refreshed   []string
}

func startPool(t *testing.T) *fakeDialect {
	d := &fakeDialect{t: t, definitions: map[Store]*Definition{}, versions: map[kube.Ref]string{}, clients: map[Store][]*fakeClient{}, reports: map[Store][]Health{}}
	d.pool = New(Config{Cluster: d, Clock: clock.RealClock{}, Log: logr.Discard()})
	d.pool.Register(schema.GroupKind{}, d.translate)
	d.pool.Register(otherKind, d.translate)
	d.pool.RegisterUsers(userAPI, func(user owned.Owner) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.refreshed = append(d.refreshed, user.Name)
	})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { d.pool.Run(ctx) })
	d.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(d.stop)
	return d
}

func (d *fakeDialect) Subscribe(changed func(kube.Ref)) { d.changed = changed }

func (d *fakeDialect) Meta(ref kube.Ref) *kube.Meta {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.versions[ref] == "" {
		return nil
	}
	return &kube.Meta{Ref: ref, Version: d.versions[ref]}
}

func (d *fakeDialect) translate(_ context.Context, id Store) (*Definition, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.definitions[id], nil
}

func credentialOf(id Store) kube.Ref { return kube.SecretRef(id.Namespace, id.Name) }

func (d *fakeDialect) define(id Store, server *fakeServer) *Definition {
	return &Definition{
		Store: id, Spec: "uid 1", Credentials: []kube.Ref{credentialOf(id)},
		Connect: func(_ context.Context, credentialVersions string) (store.Client, error) {
			d.mu.Lock()
			defer d.mu.Unlock()
			client := &fakeClient{fakeServer: server, credentialVersions: credentialVersions}
			d.clients[id] = append(d.clients[id], client)
			return client, nil
		},
		Report: func(_ context.Context, health Health) error {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.reports[id] = append(d.reports[id], health)
			return nil
		},
	}
}

// set creates or changes a store, or with nil deletes it.
func (d *fakeDialect) set(id Store, definition *Definition) {
	d.mu.Lock()
	d.definitions[id] = definition
	d.mu.Unlock()
	d.pool.Refresh(d.t.Context(), id)
}

func (d *fakeDialect) create(id Store, server *fakeServer) *Definition {
	definition := d.define(id, server)
	d.set(id, definition)
	return definition
}

func (d *fakeDialect) editCredential(id Store, version string) {
	d.mu.Lock()
	d.versions[credentialOf(id)] = version
	d.mu.Unlock()
	d.changed(credentialOf(id))
}

func (d *fakeDialect) reportsOf(id Store) []Health {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reports[id]
}

func (d *fakeDialect) lastReport(id Store) Health {
	d.t.Helper()
	reports := d.reportsOf(id)
	if len(reports) == 0 {
		d.t.Fatalf("%s has not been checked", id)
	}
	return reports[len(reports)-1]
}

// wantRefreshed lets a second go by, and checks who has been refreshed since the last call.
func (d *fakeDialect) wantRefreshed(want ...string) {
	d.t.Helper()
	time.Sleep(time.Second)
	d.mu.Lock()
	defer d.mu.Unlock()
	slices.Sort(d.refreshed)
	if !slices.Equal(d.refreshed, want) {
		d.t.Fatalf("refreshed %q, want %q", d.refreshed, want)
	}
	d.refreshed = nil
}

// wantClosed lets a second go by, and checks which of the clients that a store has had are closed.
func (d *fakeDialect) wantClosed(id Store, want ...bool) {
	d.t.Helper()
	time.Sleep(time.Second)
	d.mu.Lock()
	defer d.mu.Unlock()
	var closed []bool
	for _, client := range d.clients[id] {
		closed = append(closed, client.closed.Load())
	}
	if !slices.Equal(closed, want) {
		d.t.Fatalf("the clients of %s are closed: %v, want %v", id, closed, want)
	}
}

func TestTheTextOfAStore(t *testing.T) {
	for want, id := range map[string]Store{
		"Store shop/vault":              ownStore,
		"ClusterStore vault":            {Name: "vault"},
		"Store.example.test shop/vault": {Kind: otherKind, Namespace: "shop", Name: "vault"},
		"Store.example.test vault":      {Kind: otherKind, Name: "vault"},
	} {
		if got := (RemoteSecret{Store: id, Key: "db"}).Ref(); got != (kube.Ref{Kind: Kind, Namespace: want, Name: "db"}) {
			t.Errorf("got %#v, want the namespace %q", got, want)
		}
	}
}

func TestExplain(t *testing.T) {
	remote := RemoteSecret{Store: ownStore, Key: "db"}
	for _, test := range []struct {
		err  error
		want *problem.Problem
	}{
		{store.ErrNotFound, problem.Retry(problem.InputMissing, "db in Store shop/vault does not exist, or lacks that version; create it")},
		{store.ErrUnreadable, problem.Retry(problem.InputMissing, "that version of db in Store shop/vault is disabled or destroyed; enable it, or add another")},
		{errors.New("odd"), problem.Retry(problem.StoreError, "Store shop/vault: odd")},
		{problem.Stall(problem.InvalidStore, "wrong"), problem.Stall(problem.InvalidStore, "Store shop/vault: wrong")},
	} {
		if got := remote.Explain(test.err); *got != *test.want {
			t.Errorf("%v: got %#v, want %#v", test.err, got, test.want)
		}
	}
}

func TestAStoreHasOneClientAndGivesEachBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, server := startPool(t), newServer(nearby)
		definition := d.create(ownStore, server)
		d.wantClosed(ownStore, false)
		first := d.pool.RemoteSecret(definition, "db")
		pull(t, d.pool.Reader, "shop", first, time.Hour)
		d.wantClosed(ownStore, false)

		d.editCredential(ownStore, "7")
		d.wantClosed(ownStore, true, false)
		second := d.pool.RemoteSecret(definition, "db")
		if second.Setup == first.Setup || second.StoreSpec != first.StoreSpec {
			t.Errorf("a new credential turned %+v into %+v", first, second)
		}
		if got := d.clients[ownStore][1].credentialVersions; got != "7" {
			t.Errorf("the client was made for the versions %q", got)
		}

		d.set(ownStore, nil)
		d.wantClosed(ownStore, true, true)
		// A job that began before the deletion leaves no login behind.
		if _, err := second.Connect(t.Context()); err != nil {
			t.Fatal(err)
		}
		d.wantClosed(ownStore, true, true, true)

		d.create(ownStore, server)
		d.wantClosed(ownStore, true, true, true, false)
		d.stop()
		d.wantClosed(ownStore, true, true, true, true)
	})
}

func TestStoresOfTwoKindsWithOneNameShareNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, namesake := startPool(t), Store{Kind: otherKind, Namespace: ownStore.Namespace, Name: ownStore.Name}
		allowed := pull(t, d.pool.Reader, "shop", d.pool.RemoteSecret(d.create(ownStore, newServer(nearby)), "db"), time.Hour)
		time.Sleep(time.Second)
		denied := pull(t, d.pool.Reader, "shop", d.pool.RemoteSecret(d.create(namesake, newServer(denying)), "db"), time.Hour)
		time.Sleep(time.Second)
		if !allowed.isReady() || !denied.hasFailed() {
			t.Errorf("the store that allows the read is ready: %t; the one that denies it has failed: %t", allowed.isReady(), denied.hasFailed())
		}
	})
}

func TestUsersAreRefreshedByWhatConcernsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, server := startPool(t), newServer(nearby)
		d.pool.AddUser(userAPI.Owner("shop", "both"), ownStore, shared)
		d.pool.AddUser(userAPI.Owner("bank", "elsewhere"), shared)
		d.create(ownStore, server)
		d.wantRefreshed("both")
		d.create(shared, server)
		d.wantRefreshed("both", "elsewhere")
		d.editCredential(ownStore, "2")
		d.wantRefreshed("both")
		d.pool.RefreshUsersIn("bank", shared)
		d.wantRefreshed("elsewhere")
		d.pool.Recheck(shared)
		d.wantRefreshed()
		if checks := len(d.reportsOf(shared)); checks != 2 {
			t.Errorf("got %d checks, want 2", checks)
		}

		d.set(ownStore, nil)
		d.wantRefreshed("both")
		d.editCredential(ownStore, "3")
		d.wantRefreshed()
		d.pool.ForgetUser(userAPI.Owner("shop", "both"))
		d.editCredential(shared, "4")
		d.wantRefreshed("elsewhere")
	})
}

func TestAStoreThatRecoversHasItsUsersReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, server := startPool(t), newServer(denying)
		d.editCredential(ownStore, "5")
		definition := d.create(ownStore, server)
		d.pool.AddUser(userAPI.Owner("shop", "app"), ownStore)
		d.wantRefreshed()
		failed, before := d.lastReport(ownStore), d.pool.RemoteSecret(definition, "db")
		if !problem.Is(failed.Problem, problem.StoreDenied) || failed.LoginPause != cloud.CredentialRefused || failed.CredentialVersions != "5" {
			t.Errorf("got %+v", failed)
		}

		server.behave(nearby)
		d.wantRefreshed("app")
		mended := d.lastReport(ownStore)
		if mended.Problem != nil || mended.LoginPause != "" || mended.Announced != failed.Announced {
			t.Errorf("got %+v", mended)
		}
		if d.pool.RemoteSecret(definition, "db").Setup == before.Setup {
			t.Error("the setup is the same, so a failed read would wait for its back-off")
		}
		d.wantClosed(ownStore, false)
	})
}

func TestHowOftenAStoreIsChecked(t *testing.T) {
	stalled := problem.Stall(problem.InvalidStore, "wrong")
	for name, test := range map[string]struct {
		edit        func(*Definition)
		wantProblem bool
	}{
		"a healthy store":   {edit: func(*Definition) {}},
		"an invalid object": {edit: func(d *Definition) { d.Validate = func() error { return stalled } }, wantProblem: true},
		"no client to be made": {edit: func(d *Definition) {
			d.Connect = func(context.Context, string) (store.Client, error) { return nil, stalled }
		}, wantProblem: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := startPool(t)
				definition := d.define(ownStore, newServer(nearby))
				test.edit(definition)
				d.set(ownStore, definition)
				time.Sleep(7 * time.Minute)
				if checks, got := len(d.reportsOf(ownStore)), d.lastReport(ownStore).Problem; checks != 2 || (got != nil) != test.wantProblem {
					t.Errorf("got %d checks and the problem %v", checks, got)
				}
			})
		})
	}
}
