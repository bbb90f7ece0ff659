package dialect

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"keyward.dev/keyward/api/v1alpha1"
	"keyward.dev/keyward/internal/kube"
	"keyward.dev/keyward/internal/kube/owned"
)

// objectView has no Secrets or ConfigMaps.
type objectView struct{ client.Reader }

func (objectView) Meta(context.Context, kube.Ref) (*kube.Meta, error) { return nil, nil }

func TestAStatusThatTheCRDDropsIsWrittenOnce(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	writes := 0
	c := fake.NewClientBuilder().WithScheme(scheme).
		WithObjects(&v1alpha1.ManagedSecret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "app"}}).
		WithInterceptorFuncs(interceptor.Funcs{SubResourceUpdate: func(context.Context, client.Client, string, client.Object, ...client.SubResourceUpdateOption) error {
			writes++
			return nil
		}}).Build()
	h := &Host{Client: c, Clock: clock.RealClock{}, StatusPaces: NewStatusPaces()}
	h.Views.Cached = objectView{c}
	var instance owned.Instance
	instance.Namespace, instance.Name = "shop", "app"
	for _, token := range []string{"one", "one", "one", "two"} {
		written, err := UpdateStatus(t.Context(), h, instance, func(managed *v1alpha1.ManagedSecret) {
			managed.Status.Refreshes = []v1alpha1.RefreshStatus{{Token: token}}
		})
		if written || err != nil {
			t.Fatalf("got %t, %v", written, err)
		}
	}
	if writes != 2 {
		t.Errorf("there were %d writes, want 2", writes)
	}
}
