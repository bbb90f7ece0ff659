package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"keyward.dev/keyward/internal/kube"
)

const (
	// listPage bounds how many whole pods are in memory at once.
	listPage = 100
	// notEnded spares us the pods of finished Jobs, of which a cluster can have very many.
	notEnded = "status.phase!=Succeeded,status.phase!=Failed"
)

// reduced is a Pod in the shape that a reflector needs.
type reduced struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	pod *Pod
}

func (r *reduced) DeepCopyObject() runtime.Object {
	return &reduced{ObjectMeta: *r.DeepCopy(), pod: r.pod}
}

func reduce(pod *corev1.Pod, member string) *reduced {
	return &reduced{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion},
		pod:        Of(pod, member),
	}
}

// Each reads pods once, for the command line, and holds only a page of them at a time.
func Each(ctx context.Context, client corev1client.PodInterface, withEnded bool, visit func(*corev1.Pod)) error {
	selector := notEnded
	if withEnded {
		selector = ""
	}
	_, err := visitPages(ctx, client, selector, visit)
	return err
}

func listReduced(ctx context.Context, client corev1client.PodInterface, member string) (*internalversion.List, error) {
	all := &internalversion.List{}
	version, err := visitPages(ctx, client, notEnded, func(pod *corev1.Pod) { all.Items = append(all.Items, reduce(pod, member)) })
	if err != nil {
		return nil, err
	}
	all.ResourceVersion = version
	return all, nil
}

// visitPages returns the resourceVersion of the list.
func visitPages(ctx context.Context, client corev1client.PodInterface, fieldSelector string, visit func(*corev1.Pod)) (string, error) {
	// No resourceVersion: with one, the server may ignore the limit.
	options := metav1.ListOptions{Limit: listPage, FieldSelector: fieldSelector}
	for {
		page, err := client.List(ctx, options)
		if err != nil {
			return "", err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		options.Continue = page.Continue
		if options.Continue == "" {
			return page.ResourceVersion, nil
		}
	}
}

// reducedListWatch reduces each pod as it arrives.
func reducedListWatch(client corev1client.PodInterface, member string, failed func(error)) *cache.ListWatch {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list, err := listReduced(ctx, client, member)
			if err != nil {
				failed(err)
				return nil, err
			}
			return list, nil
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = notEnded
			events, err := client.Watch(ctx, options)
			if err != nil {
				return nil, err
			}
			return kube.MapWatch(events, func(event watch.Event) watch.Event {
				pod, isPod := event.Object.(*corev1.Pod)
				switch {
				case isPod && event.Type == watch.Bookmark:
					// Its annotation marks the end of the initial events.
					event.Object = &reduced{ObjectMeta: pod.ObjectMeta}
				case isPod:
					event.Object = reduce(pod, member)
				}
				return event
			}), nil
		},
	}
}
