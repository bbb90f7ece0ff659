package bench

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"keyward.dev/keyward/api/v1alpha1"
)

// connections is how many writes the plain client has under way.
const connections = 16

// crew is a plain client: that many of them, each with a connection of its own.
type crew []client.Client

func newCrew(b *testing.B, config *rest.Config) (c crew) {
	b.Helper()
	for range connections {
		c = append(c, connect(b, config))
	}
	return c
}

// connect returns a client that speaks protobuf where the server does, and has no rate limit.
func connect(b *testing.B, config *rest.Config) client.Client {
	b.Helper()
	scheme, kinds := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, v1alpha1.AddToScheme)
	must(b, kinds.AddToScheme(scheme))
	// With a dialer of its own, it shares no connection.
	config = rest.CopyConfig(config)
	config.Dial = new(net.Dialer).DialContext
	c, err := client.New(config, client.Options{Scheme: scheme, FieldOwner: "keyward"})
	must(b, err)
	// This connects, and finds the kinds, before anything is timed.
	must(b, c.List(b.Context(), &corev1.SecretList{}, client.Limit(1)))
	_, _ = c.IsObjectNamespaced(&v1alpha1.ManagedSecret{}) // a member lacks it
	return c
}

// each does the jobs from 0 to count.
func (c crew) each(b *testing.B, count int, job func(ctx context.Context, c client.Client, i int) error) {
	b.Helper()
	group, ctx := errgroup.WithContext(b.Context())
	var taken atomic.Int64
	for _, hand := range c {
		group.Go(func() (err error) {
			for i := int(taken.Add(1)); i <= count && err == nil; i = int(taken.Add(1)) {
				err = job(ctx, hand, i-1)
			}
			return err
		})
	}
	must(b, group.Wait())
}

func team(i int) string { return fmt.Sprint("team-", i) }

// teams makes namespaces that accept deliveries from data, and waits until the cluster has finished with them.
func (s *site) teams(count int) {
	s.b.Helper()
	s.admin.each(s.b, count, func(ctx context.Context, c client.Client, i int) error {
		return c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: team(i), Annotations: map[string]string{v1alpha1.AnnotationAcceptFrom: "data"}}})
	})
	s.await(quiet, func(ctx context.Context) error {
		return s.admin[0].Get(ctx, client.ObjectKey{Namespace: team(count - 1), Name: "default"}, &corev1.ServiceAccount{})
	})
}

// valueKey is the one key of every Secret here.
const valueKey = "value"

func random(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.Read(value) // it never fails
	return value
}

func secret(namespace, name string, value []byte, annotations map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: annotations}, Data: map[string][]byte{valueKey: value}}
}

// write sets a Secret's value, and annotations, by one merge patch.
func write(ctx context.Context, c client.Client, s *corev1.Secret) error {
	patch, err := json.Marshal(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: s.Annotations}, Data: s.Data})
	if err != nil {
		return err
	}
	return c.Patch(ctx, s, client.RawPatch(types.MergePatchType, patch))
}
