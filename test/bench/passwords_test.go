package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/dialect"
)

func password(name string) *v1alpha1.ManagedSecret {
	return &v1alpha1.ManagedSecret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "data", Name: name},
		Spec:       v1alpha1.ManagedSecretSpec{Values: map[string]v1alpha1.Value{valueKey: {Password: &v1alpha1.Password{}}}},
	}
}

// isPublished is true from the controller's last write for a new ManagedSecret.
func isPublished(meta *metav1.PartialObjectMetadata) bool {
	return meta.Annotations[dialect.AnnotationPublished] != ""
}

func BenchmarkPasswords(b *testing.B) {
	count := sized(1000, 10)
	r := newRig(b)
	o := r.observe(v1alpha1.GroupVersion.WithResource("managedsecrets"), "")
	r.start()
	o.time(1, isPublished, func() { must(b, r.admin[0].Create(b.Context(), password("sample"))) })
	sample := r.sample()

	var spent cost
	create := func(then func(context.Context, client.Client, *v1alpha1.ManagedSecret) error) time.Duration {
		return o.time(count, isPublished, func() {
			r.admin.each(b, count, func(ctx context.Context, c client.Client, i int) error {
				managed := password(fmt.Sprint("password-", i))
				if err := c.Create(ctx, managed); err != nil || then == nil {
					return err
				}
				return then(ctx, r.plain[slices.Index(r.admin, c)], managed)
			})
		})
	}
	r.race(sized(5, 1), 1.5, func() (took time.Duration) {
		defer r.empty()
		spent.of(r, count, func() { took = create(nil) })
		return took
	}, func() time.Duration {
		defer r.empty()
		return create(sample.imitate)
	})
	// The renewal of a watch may fall within a run, so the count is rounded. A watch that is seconds behind adds calls too.
	target(b, math.Round(median(spent.calls)*10)/10, "calls/password", 6)
	b.ReportMetric(median(spent.cpu), "cpu-ms/password")
}

// sample is all that the controller wrote for one password.
type sample struct {
	managed        v1alpha1.ManagedSecret
	ledger, secret corev1.Secret
	events         corev1.EventList
}

func (r *rig) sample() (s sample) {
	r.b.Helper()
	r.settle()
	for name, into := range map[string][]client.Object{"sample": {&s.managed, &s.secret}, "sample.managedsecret.ledger": {&s.ledger}} {
		for _, object := range into {
			must(r.b, r.admin[0].Get(r.b.Context(), client.ObjectKey{Namespace: "data", Name: name}, object))
		}
	}
	must(r.b, r.admin[0].List(r.b.Context(), &s.events, client.InNamespace("data")))
	return s
}

// imitate makes the same writes for another, and no read.
func (s sample) imitate(ctx context.Context, c client.Client, managed *v1alpha1.ManagedSecret) error {
	objects := []client.Object{s.ledger.DeepCopy(), s.secret.DeepCopy()}
	for _, event := range s.events.Items {
		objects = append(objects, event.DeepCopy())
	}
	for _, object := range objects {
		object.SetName(strings.Replace(object.GetName(), "sample", managed.Name, 1))
		object.SetUID("")
		object.SetResourceVersion("")
		object.SetManagedFields(nil)
		if err := c.Create(ctx, object); err != nil {
			return err
		}
	}
	managed.Status = *s.managed.Status.DeepCopy()
	if err := c.Status().Update(ctx, managed); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, dialect.AnnotationPublished, s.managed.Annotations[dialect.AnnotationPublished])
	return c.Patch(ctx, managed, client.RawPatch(types.MergePatchType, patch))
}

// empty takes away what a run has made, so that each begins alike.
func (r *rig) empty() {
	r.b.Helper()
	r.stop()
	for _, kind := range []client.Object{&v1alpha1.ManagedSecret{}, &corev1.Secret{}, &corev1.Event{}} {
		must(r.b, r.admin[0].DeleteAllOf(r.b.Context(), kind, client.InNamespace("data")))
	}
}
