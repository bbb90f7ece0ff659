package bench

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/store/storetest"
	"keyward.dev/keyward/test/harness"
	"keyward.dev/keyward/test/testbed"
)

// BenchmarkRecovery kills a cluster, and builds another from the same manifests and its backup store.
func BenchmarkRecovery(b *testing.B) {
	count := sized(1000, 10)
	_, missing := testbed.Server("vault")
	harness.Require(b, missing)
	server, err := testbed.StartVault(b.Context(), b.TempDir())
	must(b, err)
	b.Cleanup(server.Kill)

	build := func() (values map[string]string, vault *storetest.Proxy, took time.Duration) {
		r, vault := newRig(b), storetest.NewProxy(b, server.Address)
		must(b, r.admin[0].Create(b.Context(), secret("keyward-system", "login", []byte(server.Token), nil)))
		r.apply(fmt.Sprintf(`{apiVersion: keyward.dev/v1alpha1, kind: ClusterStore, metadata: {name: backup},
  spec: {vault: {address: %q, auth: {token: {name: login, key: %s}}}}}`, vault.URL, valueKey))
		r.flags = append(r.flags, "--backup-store=backup", "--cluster-name=prod")
		o := r.observe(v1alpha1.GroupVersion.WithResource("managedsecrets"), "")
		r.start()
		took = o.time(count, isPublished, func() {
			r.admin.each(b, count, func(ctx context.Context, c client.Client, i int) error {
				return c.Create(ctx, password(fmt.Sprint("password-", i)))
			})
		})
		r.controller.Kill()
		r.controller = nil

		var secrets corev1.SecretList
		must(b, r.admin[0].List(b.Context(), &secrets, client.InNamespace("data"), client.MatchingFields{"type": string(corev1.SecretTypeOpaque)}))
		values = map[string]string{}
		for _, published := range secrets.Items {
			values[published.Name] = string(published.Data[valueKey])
		}
		return values, vault, took
	}
	before, _, _ := build()
	after, vault, took := build()
	if len(after) != count || !maps.Equal(before, after) {
		b.Fatal("the new cluster has other values")
	}
	b.ReportMetric(took.Seconds(), "seconds")
	// The rest is for the record of the cluster's name, which is polled and claimed.
	bound(b, float64(vault.Count(storetest.Read)), "reads", float64(count), 1.02*float64(count)+15)
	bound(b, float64(vault.Count(storetest.Write)), "writes", 0, 3)
}
