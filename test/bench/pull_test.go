package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	vaultapi "github.com/hashicorp/vault/api"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// pullRig has a real Vault as the Store "remote", behind a proxy that counts.
type pullRig struct {
	*rig
	vault *storetest.Proxy
}

func remoteKey(i int) string { return fmt.Sprint("key-", i) }

// newPullRig puts that many keys in Vault.
func newPullRig(b *testing.B, keys int) *pullRig {
	b.Helper()
	r := newPullRigFor(b, "all", keys)
	r.apply(fmt.Sprintf(`{apiVersion: keyward.dev/v1alpha1, kind: Store, metadata: {namespace: data, name: remote},
  spec: {vault: {address: %q, auth: {token: {name: login, key: value}}}}}`, r.vault.URL))
	return r
}

// newPullRigFor has those dialects on, and no store yet.
func newPullRigFor(b *testing.B, compat string, keys int) *pullRig {
	b.Helper()
	// testbed.NeedServer would skip the short sizes, which have to work too.
	_, missing := testbed.Server("vault")
	harness.Require(b, missing)
	server, err := testbed.StartVault(b.Context(), b.TempDir())
	must(b, err)
	b.Cleanup(server.Kill)
	root, err := vaultapi.NewClient(&vaultapi.Config{Address: server.Address})
	must(b, err)
	root.SetToken(server.Token)
	for i := range keys {
		_, err := root.KVv2("secret").Put(b.Context(), remoteKey(i), map[string]any{"value": fmt.Sprintf("%x", random(16))})
		must(b, err)
	}

	r := &pullRig{rig: newRigFor(b, "", compat), vault: storetest.NewProxy(b, server.Address)}
	must(b, r.admin[0].Create(b.Context(), secret("data", "login", []byte(server.Token), nil)))
	return r
}

// pull makes that many ManagedSecrets, and waits until they are Ready.
func (r *pullRig) pull(users int, keyOf func(user int) string, interval time.Duration) {
	r.b.Helper()
	r.admin.each(r.b, users, func(ctx context.Context, c client.Client, i int) error {
		source := &v1alpha1.StoreValue{
			StoreKey:        v1alpha1.StoreKey{Name: "remote", Key: keyOf(i)},
			RefreshInterval: v1alpha1.Duration(fmt.Sprint(int(interval.Seconds()), "s")),
		}
		return c.Create(ctx, &v1alpha1.ManagedSecret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "data", Name: fmt.Sprint("user-", i)},
			Spec:       v1alpha1.ManagedSecretSpec{Values: map[string]v1alpha1.Value{valueKey: {Store: source}}},
		})
	})
	r.await(quiet, func(ctx context.Context) error {
		var list v1alpha1.ManagedSecretList
		if err := r.admin[0].List(ctx, &list); err != nil {
			return err
		}
		for _, managed := range list.Items {
			if !meta.IsStatusConditionTrue(managed.Status.Conditions, v1alpha1.ConditionReady) {
				return fmt.Errorf("%s is not Ready", managed.Name)
			}
		}
		return nil
	})
}

func (r *pullRig) reads() float64 { return float64(r.vault.Count(storetest.Read)) }

func (r *pullRig) calls() float64 { return r.gauges().calls(r.Config) }

// BenchmarkPullOneKey has many users of one key.
func BenchmarkPullOneKey(b *testing.B) {
	users, interval, intervals := sized(200, 10), sized(5*time.Second, time.Second), sized(10, 3)
	r := newPullRig(b, 1)
	r.start()
	r.pull(users, func(int) string { return remoteKey(0) }, interval)
	r.settle()

	// What happens in a span of time is the measurement. Its ends can cut off one read, or take in one more.
	start, reads, calls := time.Now(), r.reads(), r.calls()
	time.Sleep(time.Duration(intervals) * interval)
	reads = r.reads() - reads
	elapsed := time.Since(start).Seconds() / interval.Seconds()
	bound(b, reads, "reads", math.Floor(elapsed)-1, math.Ceil(elapsed))
	b.ReportMetric(elapsed, "intervals")
	bound(b, r.calls()-calls, "calls", 0, 0)
}

// BenchmarkPullManyKeys has one user for each of many keys, at the default interval.
func BenchmarkPullManyKeys(b *testing.B) {
	keys := sized(500, 10)
	r := newPullRig(b, keys)
	r.start()
	before := r.calls()
	r.pull(keys, remoteKey, 5*time.Minute)
	r.settle()
	bound(b, r.calls()-before, "calls", 0, float64(6*keys))
}

// BenchmarkPullAfterRestart restarts a leader whose values have not changed for longer than
// their interval, and counts the reads in each tenth of the next interval.
func BenchmarkPullAfterRestart(b *testing.B) {
	keys, interval := sized(500, 10), sized(5*time.Minute, 3*time.Second)
	r := newPullRig(b, keys)
	r.flags = append(r.flags, "--leader-elect=true")
	r.launch()
	r.pull(keys, remoteKey, interval)
	time.Sleep(interval)
	r.stop()

	start, first := time.Now(), r.reads()
	r.launch()
	var tenths []float64
	counted := first
	for i := range 10 {
		time.Sleep(time.Until(start.Add(time.Duration(i+1) * interval / 10)))
		reads := r.reads()
		tenths = append(tenths, reads-counted)
		counted = reads
	}
	b.Logf("the reads in each tenth of the interval: %.0f", tenths)
	// The reads that were due around the restart are made up for, and come again at their own times.
	// At the short size the restart is most of an interval, so nothing can be said of the spread.
	bound(b, counted-first, "reads", sized(0.95, 0)*float64(keys), sized(1.15, 3)*float64(keys))
	bound(b, slices.Max(tenths), "reads-in-busiest-tenth", 0, sized(0.25, 3)*float64(keys))
}

// BenchmarkPullNothingDue restarts the controller when no read is due.
func BenchmarkPullNothingDue(b *testing.B) {
	// An interval this long makes it all but certain that no key's time falls within the benchmark.
	const interval = 10 * 365 * 24 * time.Hour
	keys := sized(500, 10)
	r := newPullRig(b, keys)
	r.start()
	r.pull(keys, remoteKey, interval)
	r.stop()
	before := r.reads()
	r.start()
	bound(b, r.reads()-before, "reads", 0, 0)
}
