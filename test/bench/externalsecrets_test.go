package bench

import (
	"context"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "keyward.dev/keyward/api/compat/externalsecrets"
)

// pullExternally makes that many ExternalSecrets, and waits until they are Ready.
func (r *pullRig) pullExternally(prefix string, count int, keyOf func(user int) string) {
	r.b.Helper()
	r.admin.each(r.b, count, func(ctx context.Context, c client.Client, i int) error {
		object := &unstructured.Unstructured{}
		err := yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {namespace: data, name: %s-%d},
  spec: {secretStoreRef: {name: remote}, data: [{secretKey: value, remoteRef: {key: %s, property: value}}]}}`, prefix, i, keyOf(i)), object)
		if err != nil {
			return err
		}
		return c.Create(ctx, object)
	})
	r.await(quiet, func(ctx context.Context) error {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(api.GroupVersion.WithKind("ExternalSecretList"))
		if err := r.admin[0].List(ctx, &list); err != nil {
			return err
		}
		for _, object := range list.Items {
			// Only a refresh that has succeeded writes this.
			if synced, _, _ := unstructured.NestedString(object.Object, "status", "syncedResourceVersion"); synced == "" {
				return fmt.Errorf("%s is not Ready", object.GetName())
			}
		}
		return nil
	})
}

// BenchmarkExternalSecrets has many with a key each, and then more that share one. Its limits are
// what External Secrets Operator took on two cores, except that it made 4,000 calls and a read for each object.
func BenchmarkExternalSecrets(b *testing.B) {
	keys, sharing := sized(500, 10), sized(200, 10)
	r := newPullRigFor(b, "externalsecrets", keys+1)
	r.apply(fmt.Sprintf(`{apiVersion: external-secrets.io/v1, kind: SecretStore, metadata: {namespace: data, name: remote},
  spec: {provider: {vault: {server: %q, path: secret, auth: {tokenSecretRef: {name: login, key: value}}}}}}`, r.vault.URL))
	r.start()
	r.awaitReady("secretstore/remote", "--namespace=data")
	requests := func() float64 { return float64(len(r.vault.Calls())) }

	start, callsBefore, requestsBefore := time.Now(), r.calls(), requests()
	r.pullExternally("own", keys, remoteKey)
	target(b, time.Since(start).Seconds(), "seconds", 20)
	r.settle()
	_, peak := r.resident()
	target(b, peak, "peak-MiB", 106)
	bound(b, r.calls()-callsBefore, "calls", 0, float64(5*keys))

	readsBefore := r.reads()
	r.pullExternally("sharing", sharing, func(int) string { return remoteKey(keys) })
	r.settle()
	b.ReportMetric(r.reads()-readsBefore, "reads-of-shared-key")
	bound(b, (requests()-requestsBefore)/float64(keys+1), "requests/key", 1, 1.1)

	r.stop()
	readsBefore = r.reads()
	r.start()
	now := r.gauges()
	bound(b, now.calls(r.Config)-now.sum("rest_client_requests_total", `method="GET"`), "writes-after-restart", 0, 0)
	bound(b, r.reads()-readsBefore, "reads-after-restart", 0, 0)
}
