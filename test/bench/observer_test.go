package bench

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var secrets = corev1.SchemeGroupVersion.WithResource("secrets")

// observer stops the clock for Keyward and for the plain client alike, by a watch of metadata.
type observer struct {
	*site

	mu      sync.Mutex
	counts  func(*metav1.PartialObjectMetadata) bool
	counted sets.Set[string]
	want    int
	reached chan time.Time
}

func (s *site) observe(resource schema.GroupVersionResource, fields string) *observer {
	s.b.Helper()
	o := &observer{site: s}
	informer := metadatainformer.NewFilteredMetadataInformer(metadata.NewForConfigOrDie(s.Config), resource, "", 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = fields }).Informer()
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: o.saw, UpdateFunc: func(_, object any) { o.saw(object) }})
	must(s.b, err)
	go informer.RunWithContext(s.b.Context())
	<-handler.HasSyncedChecker().Done()
	return o
}

func (o *observer) saw(object any) {
	meta := object.(*metav1.PartialObjectMetadata)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts != nil && o.counts(meta) && o.counted.Insert(meta.Namespace+"/"+meta.Name).Len() == o.want {
		o.counts = nil
		o.reached <- time.Now()
	}
}

// time returns how long it is from the start of act until so many objects that count have been written.
func (o *observer) time(want int, counts func(*metav1.PartialObjectMetadata) bool, act func()) time.Duration {
	o.b.Helper()
	reached := make(chan time.Time, 1)
	o.mu.Lock()
	o.counts, o.counted, o.want, o.reached = counts, sets.New[string](), want, reached
	o.mu.Unlock()

	start := time.Now()
	act()
	select {
	case end := <-reached:
		return end.Sub(start)
	case <-time.After(patience):
		o.b.Fatalf("fewer than %d objects were written", want)
		return 0
	}
}

func anything(*metav1.PartialObjectMetadata) bool { return true }

func isCopy(meta *metav1.PartialObjectMetadata) bool { return meta.Namespace != "data" }

// verify fails unless the first teams' Secrets of that name have the value, which the observer cannot see.
func (s *site) verify(teams int, name string, value []byte) {
	s.b.Helper()
	s.admin.each(s.b, teams, func(ctx context.Context, c client.Client, i int) error {
		var found corev1.Secret
		err := c.Get(ctx, client.ObjectKey{Namespace: team(i), Name: name}, &found)
		if err == nil && !bytes.Equal(found.Data[valueKey], value) {
			return fmt.Errorf("%s/%s has another value", team(i), name)
		}
		return err
	})
}
