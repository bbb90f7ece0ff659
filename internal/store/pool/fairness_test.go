package pool

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// promptly is the longest that a flood may delay another tenant.
const promptly = 3 * time.Second

func wantReadyPromptly(t *testing.T, pullers ...*puller) {
	t.Helper()
	time.Sleep(promptly)
	if ready := count(pullers, (*puller).isReady); ready != len(pullers) {
		t.Errorf("%d of %d are ready after %v", ready, len(pullers), promptly)
	}
}

func TestAFloodOfASharedStoreDelaysNoOtherTenant(t *testing.T) {
	for name, prefix := range map[string]string{"other keys": "own", "the same keys": "key100"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, server := startReader(t), newServer(distant)
				for i := range 1024 {
					pull(t, r, "greedy", server.secret(shared, fmt.Sprint("key", i)), time.Second)
					synctest.Wait() // So key1000 to key1009 are among the last in line.
				}
				time.Sleep(time.Second)
				wantReadyPromptly(t, pullMany(t, r, "modest", server, shared, prefix, 10, time.Hour)...)
				server.mu.Lock()
				defer server.mu.Unlock()
				if server.mostAtOnce > CallsPerStore {
					t.Errorf("the store had %d calls at once", server.mostAtOnce)
				}
			})
		})
	}
}

func TestAHangingServerOfManyNamespacesDelaysNoOtherStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, dead := startPool(t), newServer(hanging)
		for i := range 40 {
			for j := range 10 {
				id := Store{Namespace: fmt.Sprint("team", i), Name: fmt.Sprint("dead", j)}
				definition := d.create(id, dead)
				for k := range 2 {
					pull(t, d.pool.Reader, id.Namespace, d.pool.RemoteSecret(definition, fmt.Sprint("key", k)), time.Second)
				}
			}
		}
		time.Sleep(25 * time.Second)
		for _, id := range []Store{ownStore, shared} {
			definition := d.create(id, newServer(distant))
			wantReadyPromptly(t, pull(t, d.pool.Reader, "shop", d.pool.RemoteSecret(definition, "db"), time.Hour))
			if health := d.lastReport(id); health.Problem != nil {
				t.Errorf("%s: %v", id, health.Problem)
			}
		}
	})
}

func TestHangingStoresDelayNoOtherClusterStore(t *testing.T) {
	for name, namespace := range map[string]string{"the namespace's own": "shop", "cluster-wide": ""} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, dead := startPool(t), newServer(hanging)
				for i := range 2 * CallsPerTenant {
					definition := d.create(Store{Namespace: namespace, Name: fmt.Sprint("dead", i)}, dead)
					pull(t, d.pool.Reader, "shop", d.pool.RemoteSecret(definition, "db"), time.Second)
				}
				time.Sleep(time.Second)
				definition := d.create(shared, newServer(distant))
				wantReadyPromptly(t, pull(t, d.pool.Reader, "shop", d.pool.RemoteSecret(definition, "db"), time.Hour))
				if health := d.lastReport(shared); health.Problem != nil {
					t.Error(health.Problem)
				}
			})
		})
	}
}
