package kube

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
)

// listPage bounds how much unstripped metadata is in memory at once. Each item
// can carry 256 KiB of annotations.
const listPage = 250

// strippedListWatch lists and watches metadata, and strips each object as it
// arrives. An informer's transform would run only after the whole list is in
// memory, on servers that cannot stream it.
func strippedListWatch(client metadata.ResourceInterface, keep annotationPrefixes, failed func(error)) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// No resourceVersion: with one, the server may ignore the limit.
			options := metav1.ListOptions{Limit: listPage}
			all := &metav1.PartialObjectMetadataList{}
			for {
				page, err := client.List(ctx, options)
				if err != nil {
					failed(err)
					return nil, err
				}
				for i := range page.Items {
					keep.strip(&page.Items[i].ObjectMeta)
				}
				all.Items = append(all.Items, page.Items...)
				all.ResourceVersion = page.ResourceVersion
				options.Continue = page.Continue
				if options.Continue == "" {
					return all, nil
				}
			}
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := client.Watch(ctx, options)
			if err != nil {
				return nil, err
			}
			return MapWatch(events, func(event watch.Event) watch.Event {
				// A bookmark is not stripped, because its annotation marks the end of the initial events.
				if object, ok := event.Object.(*metav1.PartialObjectMetadata); ok && event.Type != watch.Bookmark {
					keep.strip(&object.ObjectMeta)
				}
				return event
			}), nil
		},
	}
}

// MapWatch passes each event through convert. It differs from watch.Filter in
// that its goroutine ends on Stop even when nobody takes the last event.
func MapWatch(events watch.Interface, convert func(watch.Event) watch.Event) watch.Interface {
	converted := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(converted)
	go func() {
		defer close(converted)
		defer events.Stop()
		for {
			select {
			case <-proxy.StopChan():
				return
			case event, open := <-events.ResultChan():
				if !open {
					return
				}
				select {
				case converted <- convert(event):
				case <-proxy.StopChan():
					return
				}
			}
		}
	}()
	return proxy
}

type annotationPrefixes []string

func (p annotationPrefixes) match(name string) bool {
	return slices.ContainsFunc(p, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (p annotationPrefixes) filter(annotations map[string]string) map[string]string {
	var kept map[string]string
	for name, text := range annotations {
		if p.match(name) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = text
		}
	}
	return kept
}

func (p annotationPrefixes) strip(m *metav1.ObjectMeta) {
	m.Annotations, m.ManagedFields = p.filter(m.Annotations), nil
}
