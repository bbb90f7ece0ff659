package bench

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const replicator = "replicator.v1.mittwald.de/"

// sharing is one way to have the Secret data/db copied to every team.
type sharing struct {
	name  string
	share func(r *rig, teams int)
	// stamps says that each write of a copy also sets replicator's annotations.
	stamps bool
}

var sharings = []sharing{
	{name: "native", share: func(r *rig, _ int) { r.apply(delivery("db", `{namespaces: {names: ["team-*"]}}`)) }},
	{name: "replicator", stamps: true, share: func(r *rig, _ int) {
		r.kubectl("", "annotate", "--namespace=data", "secret/db", replicator+"replicate-to=team-.*")
	}},
	{name: "SecretImport", share: func(r *rig, teams int) {
		r.apply(`{apiVersion: secretgen.carvel.dev/v1alpha1, kind: SecretExport, metadata: {namespace: data, name: db}, spec: {toNamespace: "*"}}`)
		r.admin.each(r.b, teams, func(ctx context.Context, c client.Client, i int) error {
			return c.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "secretgen.carvel.dev/v1alpha1", "kind": "SecretImport",
				"metadata": map[string]any{"namespace": team(i), "name": "db"}, "spec": map[string]any{"fromNamespace": "data"},
			}})
		})
	}},
}

func delivery(name, to string) string {
	return fmt.Sprintf("apiVersion: keyward.dev/v1alpha1\nkind: SecretDelivery\nmetadata: {namespace: data, name: %s}\nspec: {source: {name: %[1]s}, to: [%s]}\n", name, to)
}

// shared returns a settled rig whose teams have their copies.
func shared(b *testing.B, how sharing, teams, size int) (*rig, *observer) {
	b.Helper()
	r := newRig(b)
	r.teams(teams)
	must(b, r.admin[0].Create(b.Context(), secret("data", "db", random(size), nil)))
	r.start()
	o := r.observe(secrets, "metadata.name=db")
	b.ReportMetric(o.time(teams, isCopy, func() { how.share(r, teams) }).Seconds(), "first-delivery-s")
	r.settle()
	return r, o
}

// change gives a source a new value of 1 KiB, and returns it as written.
func (r *rig) change(name string) (value []byte, source metav1.ObjectMeta) {
	r.b.Helper()
	changed := secret("data", name, random(kib), nil)
	must(r.b, write(r.b.Context(), r.admin[0], changed))
	return changed.Data[valueKey], changed.ObjectMeta
}

func BenchmarkFanOut(b *testing.B) {
	for _, teams := range sized([]int{1000, 10000}, []int{20}) {
		for _, how := range sharings {
			b.Run(fmt.Sprintf("%s/%d", how.name, teams), func(b *testing.B) { fanOut(b, how, teams) })
		}
	}
}

func fanOut(b *testing.B, how sharing, teams int) {
	r, o := shared(b, how, teams, kib)
	var spent cost
	keyward := func() (took time.Duration) {
		var value []byte
		spent.of(r, teams, func() { took = o.time(teams, isCopy, func() { value, _ = r.change("db") }) })
		r.verify(teams, "db", value)
		return took
	}
	plain := func() time.Duration {
		return o.time(teams, isCopy, func() {
			value, source := r.change("db")
			var stamps map[string]string
			if how.stamps {
				stamps = map[string]string{replicator + "replicated-at": time.Now().Format(time.RFC3339), replicator + "replicated-from-version": source.ResourceVersion}
			}
			r.plain.each(b, teams, func(ctx context.Context, c client.Client, i int) error {
				return write(ctx, c, secret(team(i), "db", value, maps.Clone(stamps)))
			})
		})
	}
	r.race(sized(7, 1), 1.1, keyward, plain)
	bound(b, median(spent.calls), "calls/copy", 1, sized(1.05, 2))
	b.ReportMetric(median(spent.cpu), "cpu-ms/copy")
}
